//! What is wrong with a cluster now, each with its way out. It heads the cluster's page, and that of its rollout.

use jiff::{SignedDuration, Timestamp};
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{Cluster, ClusterKind, Role};
use kafconf_planner::words::NAMED;
use kafconf_planner::{NodeId, NodeStatus, Process, Rollout, RolloutState, Stage};
use maud::{Markup, html};

use super::session::Visitor;
use super::widgets::{action, command, escape, notice, prose, rollout_url, with_commas};

/// A look takes time, so it may still show a node as away that the rollout has just seen come back.
const LOOK_TAKES: SignedDuration = SignedDuration::from_secs(3);

/// Nodes that are not ready, partitions in trouble, and what cannot be seen. `holder` is the unfinished rollout.
pub fn urgent(visitor: &Visitor, cluster: &Cluster, holder: Option<&Rollout>) -> Markup {
    let status = &cluster.status;
    let unready = unready_nodes(cluster, holder);
    let is_restart_alone =
        unready.is_empty() && status.nodes.iter().any(|node| is_restarting(cluster, holder, node.id));
    let partitions = status.partitions.iter().flat_map(phrases::partition_troubles);
    // A restart leaves partitions short of a replica for a while. It must not take any offline.
    let partitions = partitions.filter(|(mood, ..)| *mood == Mood::Bad || (*mood == Mood::Warn && !is_restart_alone));
    html! {
        @if !unready.is_empty() { (unready_notice(visitor, cluster, holder, &unready)) }
        @for (mood, trouble, names) in partitions {
            (notice(mood, &format!("Partitions: {trouble}"), html! { p { code { (names) } } }))
        }
        @if !status.problems.is_empty() {
            (notice(Mood::Warn, "kafconf cannot see all of this cluster", html! {
                @for problem in &status.problems { p { (prose(problem)) } }
            }))
        }
    }
}

/// The nodes that are not ready, but for those that are cordoned or that the rollout is restarting.
pub fn unready_nodes<'a>(cluster: &'a Cluster, holder: Option<&Rollout>) -> Vec<&'a NodeStatus> {
    let nodes = cluster.status.nodes.iter();
    nodes.filter(|node| !node.ready && !node.cordoned && !is_restarting(cluster, holder, node.id)).collect()
}

fn is_restarting(cluster: &Cluster, holder: Option<&Rollout>, node: NodeId) -> bool {
    let Some(rollout) = holder.filter(|rollout| rollout.state.is_under_way()) else { return false };
    let is_away = |stage| matches!(stage, Stage::Stop | Stage::Start | Stage::CatchUp);
    let events = || rollout.events.iter().filter(|event| event.stage != Stage::Note && event.nodes.contains(&node));
    let look_began = cluster.status.checked_at.unwrap_or_else(Timestamp::now) - LOOK_TAKES;
    let at_the_look = events().rfind(|event| event.at <= look_began);
    let since = events().filter(|event| event.at > look_began);
    let has_failed = events().next_back().is_some_and(|event| event.stage == Stage::Failed);
    !has_failed && at_the_look.into_iter().chain(since).any(|event| is_away(event.stage))
}

fn unready_notice(visitor: &Visitor, cluster: &Cluster, holder: Option<&Rollout>, unready: &[&NodeStatus]) -> Markup {
    let ids: Vec<NodeId> = unready.iter().map(|node| node.id).collect();
    let stopped: Vec<NodeId> =
        unready.iter().filter(|node| node.process == Some(Process::Stopped)).map(|node| node.id).collect();
    let state = if stopped == ids { "Down" } else { "Not ready" };
    let body = html! {
        @for node in unready.iter().take(NAMED) {
            p { b { "Node " (node.id) } @if let Some(reason) = &node.reason { ": " (reason) "." } }
        }
        @if stopped.is_empty() {
            p { (advice(cluster.info.kind, unready)) }
        } @else {
            (way_to_start(visitor, &cluster.info.name, holder, &stopped))
        }
    };
    notice(Mood::Bad, &format!("{state}: {}", phrases::nodes(&ids)), body)
}

/// For nodes that kafconf cannot simply start.
fn advice(kind: ClusterKind, unready: &[&NodeStatus]) -> &'static str {
    if kind == ClusterKind::Msk {
        "MSK repairs its brokers itself. If this lasts, look at the cluster in AWS."
    } else if unready.iter().any(|node| node.process.is_none()) {
        "No agent answers there, so kafconf cannot start it. Check the host, and start Kafka on it."
    } else {
        "Kafka's process runs, so it may be on its way back. If this lasts, read Kafka's log on that host."
    }
}

fn way_to_start(visitor: &Visitor, cluster: &str, holder: Option<&Rollout>, stopped: &[NodeId]) -> Markup {
    let may_act = visitor.may(Role::Operator);
    match holder {
        Some(rollout) if rollout.state == RolloutState::Paused => html! {
            p { "A paused rollout starts no node. Once it is resumed, it first starts those that are down." }
            @if may_act { div.row { (action(&format!("{}/resume", rollout_url(&rollout.id)), "Resume the rollout")) } }
        },
        Some(rollout) if rollout.aborting => {
            html! { p { "It can be started from here once the rollout has aborted." } }
        }
        Some(rollout) if rollout.is_holding() => html! { p { "The rollout that is holding starts it." } },
        Some(_) => html! {
            p { "Start Kafka on its host. Or pause the rollout and resume it: it then first starts the nodes that are down." }
        },
        None => {
            let ids = with_commas(stopped);
            let label = format!("Start {}", phrases::nodes(stopped));
            html! {
                div.offers {
                    @if may_act { (action(&format!("/restart?cluster={}&nodes={ids}", escape(cluster)), &label)) }
                    (command(&label, &format!("kafconf restart {cluster} --node {ids}")))
                }
            }
        }
    }
}

/// What will be trouble if it is left: certificates near their end, cordons, and files that wait for a restart.
pub fn looming(visitor: &Visitor, cluster: &Cluster) -> Markup {
    html! { (certificates(cluster)) (cordons(cluster)) (next_start(visitor, cluster)) }
}

/// The worst of a cluster's certificates, if any is near its end or past it.
pub fn certificate_mood(cluster: &Cluster) -> Option<Mood> {
    let certificates = cluster.status.nodes.iter().flat_map(|node| &node.certificates);
    certificates.map(|it| phrases::expiry(it, Timestamp::now()).0).filter(|mood| *mood <= Mood::Warn).min()
}

fn certificates(cluster: &Cluster) -> Markup {
    let Some(worst) = certificate_mood(cluster) else { return html! {} };
    let mut all: Vec<_> =
        cluster.status.nodes.iter().flat_map(|node| node.certificates.iter().map(|it| (node.id, it))).collect();
    all.sort_by_key(|(_, certificate)| certificate.expires_at);
    let body = html! {
        @for (node, certificate) in all.into_iter().take(NAMED) {
            @let (mood, end) = phrases::expiry(certificate, Timestamp::now());
            @if mood <= Mood::Warn { p { b { "Node " (node) } ", listener " (certificate.listener) ": " (end) "." } }
        }
        @if cluster.info.kind != ClusterKind::Msk {
            (command("Once the key stores are renewed, have the brokers read them", &format!("kafconf reload-certs {}", cluster.info.name)))
        }
    };
    notice(worst, "Certificates at or near their end", body)
}

fn cordons(cluster: &Cluster) -> Markup {
    let (name, cordoned) = (&cluster.info.name, &cluster.info.cordoned);
    let body = html! {
        p { "No rollout changes or starts a cordoned node, and its values are not checked for drift." }
        div.offers {
            @for node in cordoned.iter().take(NAMED) {
                (command(&format!("Take node {node} back in"), &format!("kafconf node uncordon {name} {node}")))
            }
        }
    };
    html! { @if !cordoned.is_empty() { (notice(Mood::Warn, &format!("Cordoned: {}", phrases::nodes(cordoned)), body)) } }
}

fn next_start(visitor: &Visitor, cluster: &Cluster) -> Markup {
    let (name, status) = (&cluster.info.name, &cluster.status);
    let waiting = phrases::next_starts(&status.next_start);
    // A rollout makes nodes stale on its way, and no restart could start beside it.
    let is_stale = |node: &&NodeStatus| node.stale && !node.cordoned && cluster.rollout.is_none();
    let stale: Vec<NodeId> = status.nodes.iter().filter(is_stale).map(|node| node.id).collect();
    if waiting.is_empty() && stale.is_empty() {
        return html! {};
    }
    let title = match phrases::nodes_with_drifted_files(&status.next_start) {
        Some(nodes) => format!("Drift in the files of {nodes}, at the next restart"),
        None => "Edits wait for the next restart".to_owned(),
    };
    let body = html! {
        @for (_, sentence) in &waiting { p { (prose(sentence)) } }
        @if !stale.is_empty() {
            p { "Stale, with a file that has changed since Kafka started: " (phrases::nodes(&stale)) "." }
            div.offers {
                @if visitor.may(Role::Operator) {
                    (action(&format!("/restart?cluster={}&stale=on", escape(name)), "Restart the stale nodes"))
                }
                (command("See what restarting them would do", &format!("kafconf restart {name} --stale --dry-run")))
            }
        }
    };
    notice(waiting.first().map_or(Mood::Quiet, |(worst, _)| *worst), &title, body)
}

#[cfg(test)]
mod tests {
    use kafconf_planner::{Plan, RolloutOptions};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_node_that_is_away_is_trouble_unless_a_running_rollout_is_restarting_it() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let cluster: Cluster = serde_json::from_value(json!({
            "name": "prod", "uid": "u", "kind": "fleet", "bootstrap": [], "accepted_risks": [], "created_at": at(0),
            "has_credentials": false, "converged": false, "drifted": 0, "problems": [], "checked_at": at(100),
            "nodes": [NodeStatus { id: 1, ..NodeStatus::default() }],
        }))
        .unwrap();
        let is_trouble = |events: &[(i64, Stage)], state| {
            let mut rollout =
                Rollout::new("r".into(), "prod".into(), Plan::default(), RolloutOptions::default(), at(0));
            events.iter().for_each(|&(second, stage)| rollout.record(at(second), &[1], stage, String::new()));
            rollout.state = state;
            !unready_nodes(&cluster, Some(&rollout)).is_empty()
        };
        assert!(!is_trouble(&[(50, Stage::Start)], RolloutState::Running));
        assert!(
            !is_trouble(&[(50, Stage::Start), (101, Stage::Done)], RolloutState::Running),
            "it is back since the look"
        );
        assert!(is_trouble(&[], RolloutState::Running));
        assert!(is_trouble(&[(50, Stage::Start)], RolloutState::Paused));
        assert!(is_trouble(&[(50, Stage::Start), (60, Stage::Done)], RolloutState::Running));
        assert!(is_trouble(&[(50, Stage::Start), (99, Stage::Failed)], RolloutState::Running));
    }
}
