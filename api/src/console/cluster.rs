//! One cluster: its health, its nodes, and what each of them runs.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::response::Response;
use kafconf_engine::Error;
use kafconf_openapi::Cluster;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_planner::{ClusterStatus, NodeStatus};
use maud::{Markup, html};

use super::grid::{self, Filter};
use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{badge, card, command, escape, facts, heading, notice, prose, revision_or, rollout_url, table};

/// With more nodes than this, those that are ready are folded away.
const LISTED_NODES: usize = 8;

pub async fn show(
    visitor: Visitor,
    name: Result<Path<String>, PathRejection>,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let (Path(name), Query(filter)) = (name?, filter?);
        let (cluster, values) = tokio::join!(engine.cluster(caller, &name), engine.values(caller, &name));
        let cluster = cluster?;
        let values = match values {
            Ok(values) => grid::card(&values, &filter),
            // The overview has said why.
            Err(Error::ClusterUnreachable(_)) if !cluster.status.problems.is_empty() => html! {},
            Err(error) => card("Values", html! { p.pad.soft { (prose(&Trouble::from(error).message)) } }),
        };
        let body = html! { (overview(&cluster)) (values) (nodes(&cluster.status.nodes)) };
        Ok(Page::new(name, body).refreshed_every(Some(10)))
    };
    visitor.show(Section::Clusters, Box::pin(page)).await
}

fn overview(cluster: &Cluster) -> Markup {
    let Cluster { info, status, applied, .. } = cluster;
    let unknown = || html! { span.soft { "unknown" } };
    let ready = status.nodes.iter().filter(|node| node.ready).count();
    let quorum = status.quorum.as_ref().map(|quorum| {
        let margin = phrases::quorum_margin(quorum);
        ("Quorum", html! { (quorum.caught_up) " of " (quorum.voters) " voters" small { (margin) } })
    });
    let partitions = status.partitions.as_ref().map_or_else(unknown, |partitions| {
        html! { (partitions.total) small { (partitions.under_replicated.len()) " under-replicated" } }
    });
    let known = [
        (
            "Applied",
            html! { (revision_or(applied.as_ref(), "none")) @if applied.is_some() { small { (phrases::convergence(cluster).1) } } },
        ),
        ("Kafka", phrases::release(status).map_or_else(unknown, |release| html! { (release) })),
        ("Nodes", html! { (ready) " of " (status.nodes.len()) " ready" }),
        ("Partitions", partitions),
    ];
    let name = escape(&info.name).to_string();
    let below = html! {
        (info.kind.as_str())
        @if let Some(id) = &status.cluster_id { " · " code { (id) } }
        " · " a href=(format!("/rollouts?cluster={name}")) { "Rollouts" }
        " · " a href=(format!("/audit?cluster={name}")) { "Audit log" }
    };
    html! {
        (heading(&info.name, badge(phrases::health(status)), below))
        div.stack.tight { (troubles(status)) (next_start(status)) (course(cluster)) }
        @if applied.is_some() || !status.nodes.is_empty() { section.card { (facts(known.into_iter().chain(quorum))) } }
    }
}

/// How the cluster stands to its revision, and what to do about it.
fn course(cluster: &Cluster) -> Markup {
    let name = &cluster.info.name;
    match (&cluster.rollout, &cluster.applied) {
        (Some(id), _) => {
            notice(Mood::Busy, "A rollout holds this cluster", html! { a href=(rollout_url(id)) { "Watch it" } })
        }
        (None, Some(applied)) if !cluster.status.converged => {
            let in_files = phrases::nodes_with_drifted_files(&cluster.status.next_start);
            let title = match cluster.status.drifted {
                // The notice about the files has each one's way out.
                0 if in_files.is_some() => return html! {},
                0 => format!("Not every node is known to run {applied}"),
                drifted => format!("{} drifted from {applied}", phrases::count(drifted as usize, "value")),
            };
            let body = html! {
                p { "kafconf repairs nothing unasked. Applying the revision again shows a plan, then puts it right." }
                @if let Some(limit) = phrases::beyond_repair(cluster.info.kind) { p { (limit) } }
                (command(&format!("kafconf apply {name} {applied}")))
            };
            notice(Mood::Warn, &title, body)
        }
        (None, None) if cluster.status.nodes.iter().any(|node| node.ready) => {
            let body = html! {
                p { "You can start from what the cluster runs now:" }
                (command(&format!("kafconf cluster import {name} {name}")))
            };
            notice(Mood::Quiet, "No revision is applied yet", body)
        }
        (None, _) => html! {},
    }
}

fn next_start(status: &ClusterStatus) -> Markup {
    let waiting = phrases::next_starts(&status.next_start);
    let Some((worst, _)) = waiting.first() else { return html! {} };
    let title = match phrases::nodes_with_drifted_files(&status.next_start) {
        Some(nodes) => format!("Drift in the files of {nodes}, at the next restart"),
        None => "Edits wait for the next restart".to_owned(),
    };
    notice(*worst, &title, html! { @for (_, sentence) in &waiting { p { (prose(sentence)) } } })
}

fn troubles(status: &ClusterStatus) -> Markup {
    html! {
        @for (mood, trouble, names) in status.partitions.iter().flat_map(phrases::partition_troubles) {
            (notice(mood, &format!("Partitions: {trouble}"), html! { p { code { (names) } } }))
        }
        @if !status.problems.is_empty() {
            (notice(Mood::Warn, "kafconf cannot see all of this cluster", html! {
                @for problem in &status.problems { p { (prose(problem)) } }
            }))
        }
    }
}

fn nodes(nodes: &[NodeStatus]) -> Markup {
    let list = |label, nodes: Vec<&NodeStatus>| {
        table(label, ["Node", "State", "Roles", "Address", "Rack", "Process"], nodes.into_iter().map(node))
    };
    let (folded, shown): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|node| phrases::node_state(node).0 == Mood::Good && nodes.len() > LISTED_NODES);
    let body = html! {
        @if nodes.is_empty() { p.pad.soft { "No node is known yet." } }
        @if !shown.is_empty() { (list("Nodes", shown)) }
        @if !folded.is_empty() {
            details { summary.pad { (phrases::count(folded.len(), "ready node")) } (list("Ready nodes", folded)) }
        }
    };
    card("Nodes", body)
}

fn node(node: &NodeStatus) -> [Markup; 6] {
    [
        html! { "Node " (node.id) },
        html! {
            (badge(phrases::node_state(node)))
            @if let Some(reason) = &node.reason { small { (prose(reason)) } }
        },
        html! { (phrases::roles(node)) },
        html! { @if let Some(address) = &node.address { code { (address) } } },
        html! { @if let Some(rack) = &node.rack { (rack) } @else { span.soft { "none" } } },
        html! { (phrases::process(node)) },
    ]
}
