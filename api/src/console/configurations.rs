//! Configurations: the list, a history, one revision, and the difference between two.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::response::Response;
use kafconf_engine::Order;
use kafconf_openapi::{Configuration, DiffQuery, PageQuery, RevisionDiff, RevisionInfo, phrases};
use maud::{Markup, html};

use super::page::{Page, Section};
use super::session::Visitor;
use super::widgets::{
    ago, card, cluster_link, command, empty, escape, facts, heading, key, more, nothing_yet, revision_link,
    rollout_url, table, value,
};
use super::{plan, source};

pub async fn list(visitor: Visitor, query: Result<Query<PageQuery>, QueryRejection>) -> Response {
    let page = async {
        let page = visitor.engine.configurations(&visitor.caller, &query?.0).await?;
        let rows = page.items.iter().map(|configuration @ Configuration { name, latest, .. }| {
            [
                html! { a href=(url(name)) { (name) } small { (latest.platform) " · Kafka " (latest.kafka_version) } },
                revision_link(name, latest.revision),
                description(latest),
                html! { (ago(latest.created_at)) small { "by " (latest.author) } },
                runs_on(configuration, None),
            ]
        });
        let body = html! {
            (heading("Configurations", html! {}, html! { "Every revision is kept, and never changes." }))
            section.card {
                @if page.items.is_empty() {
                    (nothing_yet(
                        "No configurations yet",
                        "Store a properties file as the first revision. It is checked, and no cluster changes.",
                        "kafconf config put main my.properties",
                    ))
                } @else {
                    (table("Configurations", ["Name", "Latest", "Description", "Stored", "Runs on"], rows))
                    (more("", page.next_cursor.as_deref()))
                }
            }
        };
        Ok(Page::new("Configurations", body))
    };
    visitor.show(Section::Configurations, page).await
}

pub async fn history(
    visitor: Visitor,
    name: Result<Path<String>, PathRejection>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let Path(name) = name?;
        let configuration = engine.configuration(caller, &name).await?;
        let page = engine.revisions(caller, &name, Order::NewestFirst, &query?.0).await?;
        let rows = page.items.iter().map(|info| {
            [
                revision_link(&name, info.revision),
                description(info),
                html! { (ago(info.created_at)) small { "by " (info.author) } },
                html! {
                    (runs_on(&configuration, Some(info.revision)))
                    @for setback in &info.setbacks {
                        small { a href=(rollout_url(&setback.rollout)) { (setback.summary()) } }
                    }
                },
                html! { a href=(format!("{}/diff?to={}", url(&name), info.revision)) { "What changed" } },
            ]
        });
        let latest = configuration.latest.revision;
        let body = html! {
            (heading(&name, html! {}, html! { (phrases::count(latest as usize, "revision")) }))
            section.card {
                header.row.apart { h2 { "History" } @if latest > 1 { (compare(&name, Some(latest - 1), latest, latest)) } }
                (table("Revisions", ["Revision", "Description", "Stored", "Runs on", "Changes"], rows))
                (more("", page.next_cursor.as_deref()))
            }
        };
        Ok(Page::new(name, body))
    };
    visitor.show(Section::Configurations, page).await
}

pub async fn revision(visitor: Visitor, path: Result<Path<(String, u64)>, PathRejection>) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let Path((name, number)) = path?;
        let configuration = engine.configuration(caller, &name).await?;
        let revision = engine.revision(caller, &name, Some(number)).await?;
        let (info, title) = (&revision.info, format!("{name}@{number}"));
        let links = html! {
            a href=(url(&name)) { "History" }
            " · " a href=(format!("{}/diff?to={number}", url(&name))) { "What changed" }
            " · " a href=(format!("/checker?configuration={}&revision={number}", escape(&name))) { "Check or plan it" }
        };
        let body = html! {
            (heading(&title, html! {}, links))
            section.card {
                @if let Some(description) = &info.description { header { p.reading { (description) } } }
                (facts([
                    ("Stored", html! { (ago(info.created_at)) small { "by " (info.author) } }),
                    ("Checked for", html! { (info.platform) small { "Kafka " (info.kafka_version) } }),
                    ("Runs on", runs_on(&configuration, Some(number))),
                    ("SHA-256", html! { code title=(info.hash) { (info.hash.get(..12).unwrap_or_default()) } }),
                ]))
            }
            section.card {
                header.row.apart { h2 { "Properties" } (command(&format!("kafconf config show {title}"))) }
                (source::lines(&revision.text, &[]))
            }
        };
        Ok(Page::new(title, body))
    };
    visitor.show(Section::Configurations, page).await
}

pub async fn diff(
    visitor: Visitor,
    name: Result<Path<String>, PathRejection>,
    query: Result<Query<DiffQuery>, QueryRejection>,
) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let Path(name) = name?;
        let latest = engine.configuration(caller, &name).await?.latest.revision;
        let RevisionDiff { from, to, changes } = engine.diff(caller, &name, &query?.0).await?;
        let rows = changes.iter().map(|change| {
            [
                key(&change.key),
                value(&change.key, change.from.as_deref()),
                value(&change.key, change.to.as_deref()),
                plan::method(phrases::method_of(change.method)),
            ]
        });
        let between = html! {
            "From " @if let Some(from) = &from { (revision_link(&from.name, from.revision)) } @else { "nothing" }
            " to " (revision_link(&name, to.revision)) " · " a href=(url(&name)) { "History" }
        };
        let title = format!("Changes in {name}");
        let body = html! {
            (heading(&title, html! {}, between))
            section.card {
                header.row.apart {
                    h2 { (phrases::count(changes.len(), "change")) }
                    (compare(&name, from.as_ref().map(|from| from.revision), to.revision, latest))
                }
                @if changes.is_empty() {
                    (empty(html! { h3 { "They mean the same" } }, html! { p.soft { "Order, spacing, comments and units do not count." } }))
                } @else {
                    (table("Changes", ["Key", "From", "To", "Takes effect"], rows))
                }
            }
            (card("On a cluster", html! { div.pad.stack.tight {
                p.soft { "A plan compares with what the nodes really run, and names the risks." }
                (command(&format!("kafconf plan CLUSTER {name}@{}", to.revision)))
            } }))
        };
        Ok(Page::new(title, body))
    };
    visitor.show(Section::Configurations, page).await
}

fn url(name: &str) -> String {
    format!("/configurations/{}", escape(name))
}

fn description(info: &RevisionInfo) -> Markup {
    html! { @if let Some(description) = &info.description { div.prose { (description) } } }
}

/// The clusters that run one revision, or any.
fn runs_on(configuration: &Configuration, revision: Option<u64>) -> Markup {
    let places = configuration.clusters.iter().filter(|place| revision.is_none_or(|number| number == place.revision));
    let places: Vec<_> = places.collect();
    html! {
        @if places.is_empty() { span.soft { "no cluster" } }
        @for place in places {
            div {
                (cluster_link(&place.cluster))
                @if revision.is_none() { span.soft { " at revision " (place.revision) } }
                @if let Some(id) = &place.rollout { " (" a href=(rollout_url(id)) { "rolling out" } ")" }
            }
        }
    }
}

fn compare(name: &str, from: Option<u64>, to: u64, latest: u64) -> Markup {
    html! {
        form.fields action=(format!("{}/diff", url(name))) {
            label.tick { "From" input type="number" name="from" min="1" max=(latest) value=[from] required; }
            label.tick { "to" input type="number" name="to" min="1" max=(latest) value=(to) required; }
            button { "Compare" }
        }
    }
}
