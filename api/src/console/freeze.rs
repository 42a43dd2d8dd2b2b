//! Freezing a cluster and ending that, and the rules that its changes are under.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use kafconf_engine::{Error, quote};
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{ClusterInfo, FreezeRequest, Policy, Role};
use maud::{Markup, html};

use super::clusters;
use super::fields::{Fields, Sent};
use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{action, card, cluster_link, cluster_url, confirmation, heading, hidden, notice, prose};

type Name = Result<Path<String>, PathRejection>;

const STILL_WORKS: &str = "An automatic rollback, undoing the last change and starting a node that is down still work.";

/// For a cluster's page.
pub fn standing(visitor: &Visitor, info: &ClusterInfo) -> Markup {
    let Some(freeze) = info.policy.freeze_at(Timestamp::now()) else { return html! {} };
    let body = html! {
        p { "It is " (phrases::freeze(freeze)) }
        p { "No change starts, and a running rollout holds after its node. " (STILL_WORKS) }
        @if visitor.may(Role::Admin) { div.row { (action(&format!("{}/unfreeze", cluster_url(&info.name)), "End the freeze")) } }
    };
    notice(Mood::Warn, "Frozen", body)
}

/// The rules that stay: approvals, a soak and windows.
pub fn rules(policy: &Policy) -> Markup {
    let rules = phrases::policy(&Policy { freeze: None, ..policy.clone() }, Timestamp::now());
    let list = html! { dl.terms.pad { @for (name, rule) in &rules { dt { (name) } dd { (prose(rule)) } } } };
    html! { @if !rules.is_empty() { (card("Rules for changes", list)) } }
}

pub async fn ask(visitor: Visitor, name: Name) -> Response {
    let page = async { freeze_page(&visitor, &name?.0, &Fields::default(), None).await };
    visitor.show(Section::Clusters, page).await
}

pub async fn freeze(visitor: Visitor, name: Name, sent: Sent) -> Response {
    let page = async {
        let (Path(name), fields) = (name?, sent?.0);
        let frozen = async {
            let request = FreezeRequest { reason: fields.given("reason").unwrap_or_default(), until: end(&fields)? };
            // Freezing again would move its start, and tell everybody a second time.
            let present = policy(&visitor, &name).await.ok().and_then(|policy| policy.freeze);
            let asked = (visitor.caller.name(), &request.reason, request.until);
            if present.as_ref().is_some_and(|it| (&*it.by, &it.reason, it.until) == asked) {
                return Ok(());
            }
            if present.is_some_and(|it| it.since.to_string() != fields.text("since")) {
                return Err(Trouble::new(StatusCode::CONFLICT, "it has been frozen since you looked; read why first"));
            }
            visitor.engine.freeze(&visitor.caller, &name, request).await?;
            Ok::<_, Trouble>(())
        };
        match frozen.await {
            Ok(()) => Ok(Page::redirect(cluster_url(&name))),
            Err(refusal) => freeze_page(&visitor, &name, &fields, Some(refusal)).await,
        }
    };
    visitor.show(Section::Clusters, page).await
}

pub async fn ask_to_end(visitor: Visitor, name: Name) -> Response {
    let page = async { unfreeze_page(&visitor, &name?.0, None).await };
    visitor.show(Section::Clusters, page).await
}

pub async fn unfreeze(visitor: Visitor, name: Name, sent: Sent) -> Response {
    let page = async {
        let (Path(name), fields) = (name?, sent?.0);
        let freeze = policy(&visitor, &name).await.ok().and_then(|policy| policy.freeze);
        if freeze.is_some_and(|freeze| freeze.since.to_string() != fields.text("since")) {
            let news = Trouble::new(StatusCode::CONFLICT, "it has been frozen anew since you looked; read why first");
            return unfreeze_page(&visitor, &name, Some(news)).await;
        }
        visitor.engine.unfreeze(&visitor.caller, &name).await?;
        Ok(Page::redirect(cluster_url(&name)))
    };
    visitor.show(Section::Clusters, page).await
}

/// From the list, which takes no look: a cluster in trouble must be quick to freeze.
async fn policy(visitor: &Visitor, name: &str) -> Result<Policy, Trouble> {
    visitor.caller.require_on(Role::Admin, name)?;
    let found = clusters::last_seen(visitor, name).await?;
    Ok(found.ok_or_else(|| Error::UnknownCluster(name.to_owned()))?.info.policy)
}

fn end(fields: &Fields) -> Result<Option<Timestamp>, Trouble> {
    let Some(clock) = fields.parsed::<DateTime>("until")? else { return Ok(None) };
    let wrong = |message: String| Trouble::new(StatusCode::BAD_REQUEST, message);
    let zone = fields.text("zone");
    let zone = TimeZone::get(zone.trim())
        .map_err(|_| wrong(format!("{} is no time zone; name one such as Europe/Berlin or UTC", quote(&zone))))?;
    let moment = zone.to_ambiguous_timestamp(clock).unambiguous();
    moment.map(Some).map_err(|_| wrong("that time comes twice or never in that zone; give it in UTC".to_owned()))
}

async fn freeze_page(
    visitor: &Visitor,
    name: &str,
    fields: &Fields,
    refusal: Option<Trouble>,
) -> Result<Page, Trouble> {
    let policy = policy(visitor, name).await?;
    let form = html! {
        p { "No change starts on " (cluster_link(name)) " until the freeze ends. A running rollout finishes its node, holds, and goes on by itself afterwards." }
        p { (STILL_WORKS) }
        @if let Some(freeze) = &policy.freeze { p { b { "This replaces the present freeze. " } "It is " (phrases::freeze(freeze)) } (hidden("since", freeze.since)) }
        label.field { span { "Reason, which whoever is refused reads" } input name="reason" value=(fields.text("reason")) maxlength="1024" required; }
        div.fields {
            label.field { span { "Until; if empty, until an admin ends it" } input type="datetime-local" name="until" value=(fields.text("until")); }
            label.field { span { "Time zone" } input name="zone" value=(fields.given("zone").as_deref().unwrap_or("UTC")); }
        }
    };
    Ok(page(name, &format!("Freeze {name}"), form, refusal))
}

async fn unfreeze_page(visitor: &Visitor, name: &str, refusal: Option<Trouble>) -> Result<Page, Trouble> {
    let Some(freeze) = policy(visitor, name).await?.freeze else { return Ok(Page::redirect(cluster_url(name))) };
    let form = html! {
        p { (cluster_link(name)) " is " (phrases::freeze(&freeze)) }
        p { "Changes can start again, and a rollout that is holding goes on at once, unless a window is closed." }
        (hidden("since", freeze.since))
    };
    Ok(page(name, &format!("End the freeze of {name}"), form, refusal))
}

fn page(cluster: &str, title: &str, form: Markup, refusal: Option<Trouble>) -> Page {
    let body = html! {
        (heading(&format!("{title}?"), html! {}, html! {}))
        @if let Some(refusal) = &refusal { (refusal.notice("Nothing was done")) }
        (confirmation(title, &cluster_url(cluster), form))
    };
    Page::new(title, body).refused(refusal.as_ref())
}
