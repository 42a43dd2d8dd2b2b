//! Rollouts: the list, and one rollout as it runs.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::response::Response;
use jiff::Timestamp;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{PageQuery, RolloutFilter};
use kafconf_planner::{Rollout, RolloutState};
use maud::{Markup, html};

use super::page::{Page, Section};
use super::session::Visitor;
use super::widgets::{
    ago, badge, cluster_link, command, escape, heading, inline, more, nothing_yet, notice, prose, revision_or,
    rollout_url, table,
};
use super::{plan, signals, timeline};

pub async fn list(
    visitor: Visitor,
    filter: Result<Query<RolloutFilter>, QueryRejection>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Response {
    let page = async {
        let filter = RolloutFilter { cluster: filter?.0.cluster, configuration: None };
        let query = PageQuery { limit: Some(30), ..query?.0 };
        let page = visitor.engine.rollouts(&visitor.caller, &filter, &query).await?;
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
                        "kafconf apply CLUSTER main --file my.properties",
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
        let rollout = visitor.engine.rollout(&visitor.caller, &id?.0).await?;
        let (now, title) = (Timestamp::now(), phrases::rollout_subject(&rollout));
        let (mood, state) = phrases::rollout_state(&rollout);
        let below = html! {
            "Rollout " code { (rollout.id) }
            @if rollout.maintenance.is_none() { " of " (revision_or(rollout.target.as_ref(), &phrases::target(None))) }
            " on " (cluster_link(&rollout.cluster)) ", started " (ago(rollout.created_at)) " by " (rollout.author)
            @if let Some(source) = &rollout.source { " from " code { (source) } }
            @if let Some(undone) = &rollout.undoes { ". It undoes " a href=(rollout_url(&undone.id)) { (undone) } }
        };
        let body = html! {
            (heading(&title, html! { span role="status" { (badge((mood, state))) } }, below))
            (standing(&rollout, mood, now))
            (timeline::card(&rollout, now))
            div { (signals::latest(&rollout.signals)) }
            (plan::changes(&rollout.changes))
            div { (plan::risks(&rollout.risks, Some(&rollout.accepted))) }
            (plan::progress(&rollout.steps))
        };
        let refresh = (!rollout.state.is_final()).then_some(1);
        Ok(Page::new(format!("{title} ({state})"), body).refreshed_every(refresh))
    };
    visitor.show(Section::Rollouts, page).await
}

/// In plain words: what it does and waits for, or how it ended and why; and what can be done.
fn standing(rollout: &Rollout, mood: Mood, now: Timestamp) -> Markup {
    let step = phrases::current_step(rollout).filter(|_| rollout.state == RolloutState::Running);
    let title = step.map_or_else(|| phrases::verdict(rollout, now), |step| format!("Now at {step}"));
    let body = html! {
        @if let Some(waiting) = phrases::waiting(rollout) { p { (prose(&waiting)) } }
        @if let Some(reason) = &rollout.reason { p.lines { "Reason: " (inline(reason)) } }
        @if let Some(unverified) = phrases::unverified(rollout) { p { (unverified) } }
        div.row { @for (_, line) in phrases::next_commands(rollout) { (command(&line)) } }
    };
    notice(mood, &title, body)
}
