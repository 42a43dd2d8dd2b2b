//! The checker: paste properties, see the findings on their lines and, for a cluster, the plan. Nothing is stored.

use std::sync::Arc;

use axum::response::Response;
use kafconf_engine::Revision;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{Cluster, PlanRequest, Role};
use kafconf_planner::{Plan, WarningCode};
use kafconf_validator::Scope;
use maud::{Markup, html};

use super::draft::Draft;
use super::fields::{Fields, Sent};
use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{action, apply_url, command, heading, hidden, notice, prose, revision_link, select};
use super::{clusters, plan, scope, source};

struct Check {
    draft: Draft,
    /// The stored revision that the text started from, so that a check or a plan of it has a URL.
    origin: Option<Arc<Revision>>,
    fields: Fields,
}

pub async fn open(visitor: Visitor, sent: Sent) -> Response {
    let page = async {
        let fields = sent?.0;
        let origin = origin(&visitor, &fields).await?;
        let draft = origin.as_deref().map(Draft::of).unwrap_or_default();
        let is_wanted = origin.is_some();
        page(&visitor, &Check { draft, origin, fields }, is_wanted).await
    };
    visitor.show(Section::Checker, page).await
}

pub async fn check(visitor: Visitor, sent: Sent) -> Response {
    let page = async {
        let fields = sent?.0;
        // The text is worth checking even if its origin has been deleted since.
        let origin = origin(&visitor, &fields).await.unwrap_or_default();
        page(&visitor, &Check { draft: Draft::sent(&fields), origin, fields }, true).await
    };
    visitor.show(Section::Checker, page).await
}

async fn origin(visitor: &Visitor, fields: &Fields) -> Result<Option<Arc<Revision>>, Trouble> {
    let Some(name) = fields.given("configuration") else { return Ok(None) };
    Ok(Some(visitor.engine.revision(&visitor.caller, &name, fields.parsed("revision")?).await?))
}

/// The form comes back as it was, whatever goes wrong, so that nothing that was typed is lost.
async fn page(visitor: &Visitor, check: &Check, with_result: bool) -> Result<Page, Trouble> {
    let Check { draft, origin, fields } = check;
    let clusters = clusters::all(visitor).await?;
    let result = if with_result { result(visitor, check, &clusters).await } else { Ok(html! {}) };
    let names = std::iter::once("").chain(clusters.iter().map(|cluster| cluster.info.name.as_str()));
    let below = html! {
        "Find mistakes before they reach a broker. Nothing is stored. "
        @if let Some(origin) = origin { "The text started as " (revision_link(&origin.info.name, origin.info.revision)) ". " }
        a href="/reference" { "Rules, risks and keys" }
    };
    let body = html! {
        (heading("Checker", html! {}, below))
        @if let Some(origin) = origin { (source::encoding_hint(origin)) }
        form.card.pad.stack.tight method="post" action="/checker#result" data-draft {
            (hidden("configuration", origin.as_ref().map_or("", |origin| &origin.info.name)))
            (hidden("revision", origin.as_ref().map(|origin| origin.info.revision.to_string()).unwrap_or_default()))
            (draft.text_area(10))
            div.fields {
                (draft.menus())
                (select("Scope", "scope", Scope::ALL, &fields.text("scope")))
                (select("Plan for cluster", "cluster", names, &fields.text("cluster")))
                button { "Check" }
                @if visitor.may(Role::Editor) { button.plain formaction="/editor" { "Take it to the editor" } }
            }
        }
        div #result .stack aria-live="polite" {
            @match &result { Ok(result) => (result), Err(trouble) => (trouble.notice("Not checked")) }
        }
    };
    Ok(Page::new("Checker", body).refused(result.as_ref().err()))
}

async fn result(visitor: &Visitor, check: &Check, clusters: &[Cluster]) -> Result<Markup, Trouble> {
    let (bytes, scope) = (check.draft.text.as_bytes(), check.fields.parsed("scope")?);
    let checked = check.draft.check(visitor, scope).await?;
    let cluster = match check.fields.given("cluster") {
        Some(cluster) if checked.valid => cluster,
        _ => return Ok(source::findings(bytes, &checked.findings)),
    };
    let stored = check.origin.as_deref().filter(|origin| check.draft.is(origin));
    let plan = match scope {
        Some(Scope::Node) => Err("a plan takes settings for the whole cluster; pick the scope `shared`".to_owned()),
        _ => plan(visitor, check, stored, &cluster, clusters).await.map_err(|trouble| trouble.message),
    };
    Ok(match plan {
        Ok(plan) => html! {
            (source::findings(bytes, &plan.findings))
            @if plan.valid { (summary(visitor, &cluster, &plan, stored)) (plan::prerequisites(&plan)) (plan::proposal(&plan)) }
        },
        Err(why) => html! {
            (source::findings(bytes, &checked.findings))
            (notice(Mood::Warn, "No plan", html! { p { (prose(&why)) } }))
        },
    })
}

async fn plan(
    visitor: &Visitor,
    check: &Check,
    stored: Option<&Revision>,
    cluster: &str,
    clusters: &[Cluster],
) -> Result<Plan, Trouble> {
    let applied = clusters.iter().find(|known| known.info.name == cluster).and_then(|known| known.applied.as_ref());
    let configuration = match (&check.origin, applied) {
        (Some(origin), _) => origin.info.name.clone(),
        (None, Some(applied)) if applied.configuration != scope::ANOTHER => applied.configuration.clone(),
        (None, _) => visitor.caller.token().configurations.first().map_or("checker", String::as_str).to_owned(),
    };
    let request = match stored {
        Some(stored) => PlanRequest { configuration, revision: Some(stored.info.revision), ..PlanRequest::default() },
        None => PlanRequest { configuration, document: check.draft.document(None)?, ..PlanRequest::default() },
    };
    let mut plan = Box::pin(visitor.engine.plan(&visitor.caller, cluster, request)).await?;
    if check.origin.is_none() {
        // Pasted text belongs to no configuration yet, so it cannot be the wrong one.
        plan.warnings.retain(|warning| warning.code != WarningCode::OtherConfiguration);
    }
    Ok(scope::conceal(&visitor.caller, plan)?)
}

/// Only a stored revision has a command: none could hold text that exists in this page alone.
fn summary(visitor: &Visitor, cluster: &str, plan: &Plan, stored: Option<&Revision>) -> Markup {
    let body = html! {
        p { (phrases::plan_summary(plan)) "." }
        @match stored {
            _ if !plan.blockers.is_empty() => {}
            Some(Revision { info, .. }) => div.offers {
                @if visitor.may(Role::Operator) { (action(&apply_url(cluster, &info.name, info.revision), "Go on to apply it")) }
                (command("Apply it from a terminal", &format!("kafconf apply {cluster} {}@{}", info.name, info.revision)))
            },
            None => p { "This text is not stored. To be applied, it has to be saved as a revision first." },
        }
    };
    notice(Mood::Busy, &format!("Plan for {cluster}"), body)
}
