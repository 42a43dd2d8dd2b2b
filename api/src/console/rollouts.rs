//! Rollouts: the list, and one rollout as it runs.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::response::Response;
use jiff::Timestamp;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{PageQuery, Role, RolloutFilter};
use kafconf_planner::{Intent, Rollout, RolloutState, Step, StepKind, StepState};
use maud::{Markup, html};

use super::page::{Page, Section};
use super::session::Visitor;
use super::widgets::{
    action, ago, badge, cluster_link, command, escape, heading, inline, more, nothing_yet, notice, proposal_url, prose,
    revision_or, rollout_url, table,
};
use super::{plan, present, scope, signals, timeline, troubles};

pub async fn list(
    visitor: Visitor,
    filter: Result<Query<RolloutFilter>, QueryRejection>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Response {
    let page = async {
        let filter = RolloutFilter { cluster: filter?.0.cluster, configuration: None };
        let query = PageQuery { limit: Some(30), ..query?.0 };
        let page = scope::conceal(&visitor.caller, visitor.engine.rollouts(&visitor.caller, &filter, &query).await?)?;
        let rows = page.items.iter().map(|rollout| {
            [
                html! { a href=(rollout_url(&rollout.id)) { (phrases::rollout_subject(rollout)) } small { code { (rollout.id) } } },
                badge(phrases::rollout_state(rollout)),
                html! { (rollout.changes.len()) },
                html! { (ago(rollout.created_at)) small { "by " (rollout.author) } },
                html! { (phrases::rollout_duration(rollout, Timestamp::now())) },
            ]
        });
        let kept = filter.cluster.as_ref().map(|cluster| format!("cluster={}&", escape(cluster))).unwrap_or_default();
        let below = html! { @if let Some(cluster) = &filter.cluster { "On " (cluster_link(cluster)) ", newest first." } @else { "Newest first." } };
        let body = html! {
            (heading("Rollouts", html! {}, below))
            section.card {
                @if page.items.is_empty() {
                    (nothing_yet(
                        "No rollouts yet",
                        "Applying a revision shows its plan and asks. Then you can watch it here, node by node.",
                        html! { a href="/configurations" { "Pick a revision to apply" } },
                    ))
                } @else {
                    (table("Rollouts", ["Rollout", "State", "Changes", "Started", "Duration"], rows))
                    (more(&kept, page.next_cursor.as_deref()))
                }
            }
        };
        Ok(Page::new("Rollouts", body).refreshed_every(Some(5)))
    };
    visitor.show(Section::Rollouts, page).await
}

pub async fn show(visitor: Visitor, id: Result<Path<String>, PathRejection>) -> Response {
    let page = async {
        let rollout = scope::conceal(&visitor.caller, visitor.engine.rollout(&visitor.caller, &id?.0).await?)?;
        let has_ended = rollout.state.is_final();
        let cluster = if has_ended { None } else { present::cluster(&visitor, &rollout.cluster).await? };
        let (now, title) = (Timestamp::now(), phrases::rollout_subject(&rollout));
        let (mood, state) = phrases::rollout_state(&rollout);
        let below = html! {
            "Rollout " code { (rollout.id) }
            @if rollout.maintenance.is_none() { " of " (revision_or(rollout.target.as_ref(), &phrases::target(None))) }
            " on " (cluster_link(&rollout.cluster)) ", started " (ago(rollout.created_at)) " by " (phrases::author(&rollout.author, rollout.claims.as_ref()))
            @if let Some(id) = &rollout.proposal { ", with " a href=(proposal_url(id)) { "approval" } }
            @if let Some(source) = &rollout.source { " from " code { (source) } }
            @if let Some(undone) = &rollout.undoes { ". It undoes " a href=(rollout_url(&undone.id)) { (undone) } }
        };
        let body = html! {
            (heading(&title, html! { span role="status" { (badge((mood, state))) } }, below))
            div.stack.tight {
                @match &cluster {
                    Some(cluster) => (troubles::urgent(&visitor, cluster, Some(&rollout))),
                    None if has_ended => {}
                    None => (notice(Mood::Warn, "The cluster's present state is unknown", html! {
                        p { "Its nodes are slow to answer, which may mean that one hangs. This page keeps asking." }
                    })),
                }
            }
            (standing(&visitor, &rollout, now))
            (timeline::card(&rollout, cluster.as_ref(), now))
            div { (signals::latest(&rollout)) }
            (plan::changes(&rollout.changes))
            div { (plan::risks(&rollout.risks, Some(&rollout.accepted))) }
            (plan::progress(&rollout))
        };
        // The offer of a rollback lapses with the cluster's next rollout.
        let refresh = if has_ended { rollout.undone_by_rollback.then_some(10) } else { Some(1) };
        Ok(Page::new(format!("{title} ({state})"), body).refreshed_every(refresh))
    };
    visitor.show(Section::Rollouts, page).await
}

/// For a cluster's page: the rollout that holds it.
pub fn holding(visitor: &Visitor, rollout: &Rollout) -> Markup {
    let (mood, state) = phrases::rollout_state(rollout);
    let body = html! {
        p {
            a href=(rollout_url(&rollout.id)) { (phrases::rollout_subject(rollout)) } ", started by " (rollout.author)
            @if let Some(step) = phrases::current_step(rollout) { ", is at " (step) } "."
        }
        (circumstances(rollout))
        (actions(visitor, rollout))
    };
    notice(mood, &format!("A rollout holds this cluster: {state}"), body)
}

/// In plain words: what it does and waits for, or how it ended and why; and what can be done.
fn standing(visitor: &Visitor, rollout: &Rollout, now: Timestamp) -> Markup {
    let is_at_work = rollout.state == RolloutState::Running && !rollout.is_holding();
    let title = match phrases::current_step(rollout) {
        Some(step) if is_at_work => format!("Now at {step}"),
        _ => phrases::verdict(rollout, now),
    };
    let commands = phrases::next_commands(rollout);
    let body = html! {
        div.stack.tight {
            (circumstances(rollout))
            (signals::harm(rollout))
            @if let Some(unverified) = phrases::unverified(rollout) { p { (unverified) } }
        }
        (actions(visitor, rollout))
        @if !commands.is_empty() {
            details.terminal {
                summary { "In a terminal" }
                div.offers { @for (purpose, line) in commands { (command(purpose, &line)) } }
            }
        }
    };
    notice(phrases::rollout_state(rollout).0, &title, body)
}

fn circumstances(rollout: &Rollout) -> Markup {
    let is_paused = rollout.state == RolloutState::Paused;
    let is_stale_wait = rollout.aborting && !rollout.steps.iter().any(is_restart_under_way);
    html! {
        // What it waited for when it paused is no news of the present.
        @if let Some(waiting) = phrases::waiting(rollout).filter(|_| !is_paused && !is_stale_wait) { p { (prose(&waiting)) } }
        @if let Some(hold) = rollout.hold.as_ref().filter(|_| rollout.state.is_under_way() && !rollout.is_holding()) {
            p { "It will hold before its next node, as " (inline(&hold.message)) }
        }
        @if let Some(emergency) = &rollout.emergency { p { b { "An emergency" } ", declared by " (emergency.by) ": " (emergency.reason) } }
        @if let Some(reason) = &rollout.reason { p.lines { "Reason: " (inline(reason)) } }
        @if let Some((since, _)) = phrases::pauses(rollout).last().filter(|_| is_paused) {
            p { "It paused " (ago(*since)) ". Until it is resumed it watches nothing, and rolls nothing back." }
        }
    }
}

/// An abort waits for nothing else.
fn is_restart_under_way(step: &Step) -> bool {
    step.state == StepState::Running && matches!(step.kind, StepKind::Restart | StepKind::Update)
}

fn actions(visitor: &Visitor, rollout: &Rollout) -> Markup {
    let url = rollout_url(&rollout.id);
    let is_paused = rollout.state == RolloutState::Paused;
    let can_turn_round = rollout.stands_still() && rollout.intent() == Intent::Apply && !rollout.reverting;
    html! {
        div.row {
            @if visitor.may(Role::Operator) && !(rollout.aborting && rollout.state.is_under_way()) {
                @if rollout.state.is_under_way() { (action(&format!("{url}/pause"), "Pause")) }
                @if is_paused { (action(&format!("{url}/resume"), "Resume")) }
                @if can_turn_round || rollout.undone_by_rollback {
                    (action(&format!("/rollback?cluster={}&undo={}", escape(&rollout.cluster), escape(&rollout.id)), "Roll back"))
                }
                @if !rollout.state.is_final() { (action(&format!("{url}/abort"), "Abort")) }
            }
        }
    }
}
