//! The front page: every cluster at a glance, trouble first.

use axum::response::Response;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{Cluster, PageQuery};
use kafconf_planner::Rollout;
use maud::{Markup, html};

use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::troubles;
use super::widgets::{ago, badge, cluster_link, command, heading, nothing_yet, revision_or, rollout_url, table};
use super::{proposals, scope};

/// A cluster, and the rollout that holds it.
struct Row {
    cluster: Cluster,
    rollout: Option<Rollout>,
}

pub async fn list(visitor: Visitor) -> Response {
    let page = async {
        let mut rows = Vec::new();
        for cluster in all(&visitor).await? {
            let rollout = match &cluster.rollout {
                Some(id) => Some(scope::conceal(&visitor.caller, visitor.engine.rollout(&visitor.caller, id).await?)?),
                None => None,
            };
            rows.push(Row { cluster, rollout });
        }
        rows.sort_by_key(Row::mood);
        Ok(Page::new("Clusters", body(&rows, proposals::reminder(&visitor, None).await?)).refreshed_every(Some(3)))
    };
    visitor.show(Section::Clusters, page).await
}

/// Every cluster that the visitor may see, by name. Trouble on a later page of the list must not stay hidden.
pub async fn all(visitor: &Visitor) -> Result<Vec<Cluster>, Trouble> {
    let (mut clusters, mut query) = (Vec::new(), PageQuery::first(PageQuery::MAX_LIMIT));
    loop {
        let page = visitor.engine.clusters(&visitor.caller, &query).await?;
        clusters.extend(scope::conceal(&visitor.caller, page.items)?);
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return Ok(clusters);
        }
    }
}

/// One cluster as the list has it, which takes no look.
pub async fn last_seen(visitor: &Visitor, name: &str) -> Result<Option<Cluster>, Trouble> {
    Ok(all(visitor).await?.into_iter().find(|cluster| cluster.info.name == name))
}

impl Row {
    fn mood(&self) -> Mood {
        let rollout = self.rollout.as_ref().map_or(Mood::Quiet, |rollout| phrases::rollout_state(rollout).0);
        let certificates = troubles::certificate_mood(&self.cluster).unwrap_or(Mood::Quiet);
        phrases::health(&self.cluster.status)
            .0
            .min(phrases::convergence(&self.cluster).0)
            .min(rollout)
            .min(certificates)
    }

    fn cells(&self) -> [Markup; 6] {
        let Cluster { info, status, applied, .. } = &self.cluster;
        let ready = status.nodes.iter().filter(|node| node.ready).count();
        [
            html! {
                (cluster_link(&info.name))
                small { (info.kind.as_str()) @if let Some(release) = phrases::release(status) { " · Kafka " (release) } }
            },
            html! {
                (badge(phrases::health(status)))
                @if !status.nodes.is_empty() { small { (ready) " of " (phrases::count(status.nodes.len(), "node")) " ready" } }
                @if status.nodes.iter().any(|node| node.stale) && self.rollout.is_none() { small { "stale nodes" } }
                @if troubles::certificate_mood(&self.cluster).is_some() { small { b { "a certificate is at or near its end" } } }
            },
            revision_or(applied.as_ref(), "none"),
            badge(phrases::convergence(&self.cluster)),
            html! {
                @if let Some(rollout) = &self.rollout {
                    (badge(phrases::rollout_state(rollout))) " "
                    a href=(rollout_url(&rollout.id)) { (phrases::rollout_aim(rollout)) }
                    small { (phrases::current_step(rollout).unwrap_or_default()) }
                } @else {
                    span.soft { "none running" }
                }
                @if info.policy.freeze_at(jiff::Timestamp::now()).is_some() { small { (badge((Mood::Warn, "frozen"))) } }
            },
            html! { @if let Some(at) = status.checked_at { span.soft { (ago(at)) } } },
        ]
    }
}

fn body(rows: &[Row], reminder: Markup) -> Markup {
    let summary = match rows.iter().filter(|row| row.mood() <= Mood::Warn).count() {
        0 => "What each cluster runs, and how it is doing.".to_owned(),
        1 => "1 cluster needs attention.".to_owned(),
        troubled => format!("{troubled} clusters need attention."),
    };
    html! {
        (heading("Clusters", html! {}, html! { (summary) }))
        div { (reminder) }
        section.card {
            @if rows.is_empty() {
                (nothing_yet(
                    "No clusters yet",
                    "Register a Kafka cluster to see what its nodes run. Nothing on it changes.",
                    command("How an admin registers one", "kafconf cluster add --help"),
                ))
            } @else {
                (table("Clusters", ["Cluster", "Health", "Applied", "Drift", "Rollout", "Checked"], rows.iter().map(Row::cells)))
            }
        }
    }
}
