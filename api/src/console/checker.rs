//! The checker: paste properties, see the findings on their lines and, for a cluster, the plan. Nothing is stored.

use std::str::FromStr;

use axum::Form;
use axum::extract::Query;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::Response;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{Document, PlanRequest, ValidateRequest};
use kafconf_planner::Plan;
use kafconf_validator::{Finding, KafkaVersion, Platform, Scope, Severity, catalog, msk};
use maud::{Markup, html};
use serde::Deserialize;

use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{badge, command, heading, notice, prose, select};
use super::{clusters, plan, source};

/// The form's fields. An empty one has its default.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    properties: String,
    platform: String,
    kafka_version: String,
    scope: String,
    cluster: String,
}

/// A stored revision to start from, so that a check or a plan of it has a URL.
#[derive(Deserialize)]
pub struct Start {
    configuration: Option<String>,
    revision: Option<u64>,
    #[serde(default)]
    cluster: String,
}

pub async fn open(visitor: Visitor, start: Result<Query<Start>, QueryRejection>) -> Response {
    let page = async {
        let Start { configuration, revision, cluster } = start?.0;
        let Some(name) = configuration else {
            return page(&visitor, &Input { cluster, ..Input::default() }, html! {}).await;
        };
        let revision = visitor.engine.revision(&visitor.caller, &name, revision).await?;
        let input = Input {
            properties: kafconf_validator::text(&revision.text),
            platform: revision.info.platform.to_string(),
            kafka_version: revision.info.kafka_version.to_string(),
            scope: String::new(),
            cluster,
        };
        page(&visitor, &input, result(&visitor, &input).await?).await
    };
    visitor.show(Section::Checker, Box::pin(page)).await
}

pub async fn check(visitor: Visitor, form: Result<Form<Input>, FormRejection>) -> Response {
    let page = async {
        let Form(mut input) = form?;
        // A browser sends every line break as CR LF, whatever was pasted.
        input.properties = input.properties.replace("\r\n", "\n");
        match result(&visitor, &input).await {
            Ok(result) => page(&visitor, &input, result).await,
            // The form comes back as it was, so that nothing that was typed is lost.
            Err(Trouble { status, message }) => {
                let trouble = notice(Mood::Bad, "Not checked", html! { p { (prose(&message)) } });
                Ok(page(&visitor, &input, trouble).await?.with_status(status))
            }
        }
    };
    visitor.show(Section::Checker, Box::pin(page)).await
}

async fn page(visitor: &Visitor, input: &Input, result: Markup) -> Result<Page, Trouble> {
    let clusters = clusters::all(visitor).await?.into_iter().map(|cluster| cluster.info.name);
    let version = match input.kafka_version.as_str() {
        "" => KafkaVersion::default().to_string(),
        version => version.to_owned(),
    };
    let releases = catalog::releases().rev().map(|release| release.to_string());
    let mut versions: Vec<_> = releases.chain(msk::versions().map(|(version, _)| version.to_owned())).collect();
    versions.extend((!versions.contains(&version)).then(|| version.clone()));
    let below = html! { "Find mistakes before they reach a broker. Nothing is stored. " a href="/reference" { "Rules, risks and keys" } };
    let body = html! {
        (heading("Checker", html! {}, below))
        form.card.pad.stack.tight method="post" action="/checker#result" {
            label.field {
                span { "Properties" }
                // A browser drops the first line break, which must not be the document's.
                textarea name="properties" rows="10" spellcheck="false" autocapitalize="off" required
                    placeholder="log.retention.hours=72\nmin.insync.replicas=2" {
                    "\n" (kafconf_validator::redact(input.properties.as_bytes()))
                }
            }
            div.fields {
                (select("Platform", "platform", Platform::ALL, &input.platform))
                (select("Kafka version", "kafka_version", versions, &version))
                (select("Scope", "scope", Scope::ALL, &input.scope))
                (select("Plan for cluster", "cluster", std::iter::once(String::new()).chain(clusters), &input.cluster))
                button { "Check" }
            }
        }
        div #result .stack { (result) }
    };
    Ok(Page::new("Checker", body))
}

async fn result(Visitor { engine, caller }: &Visitor, input: &Input) -> Result<Markup, Trouble> {
    let bytes = input.properties.as_bytes();
    let (platform, kafka_version, scope) =
        (field(&input.platform)?, field(&input.kafka_version)?, field(&input.scope)?);
    let document = Document { platform, kafka_version, ..Document::from_bytes(bytes) };
    let checked = engine.validate(caller, ValidateRequest { document: document.clone(), scope, brokers: None }).await?;
    if input.cluster.is_empty() || !checked.valid {
        return Ok(findings(bytes, &checked.findings));
    }
    let plan = match scope {
        Some(Scope::Node) => Err("a plan takes settings for the whole cluster; pick the scope `shared`".to_owned()),
        _ => {
            let request = PlanRequest { configuration: "checker".to_owned(), document, ..PlanRequest::default() };
            engine.plan(caller, &input.cluster, request).await.map_err(|error| Trouble::from(error).message)
        }
    };
    Ok(match plan {
        Ok(plan) => html! { (findings(bytes, &plan.findings)) @if plan.valid { (proposal(&input.cluster, &plan)) } },
        Err(why) => {
            html! { (findings(bytes, &checked.findings)) (notice(Mood::Warn, "No plan", html! { p { (prose(&why)) } })) }
        }
    })
}

fn field<T: FromStr<Err: ToString>>(text: &str) -> Result<Option<T>, Trouble> {
    (!text.is_empty()).then(|| text.parse()).transpose().map_err(|error| Trouble::new(StatusCode::BAD_REQUEST, error))
}

fn findings(bytes: &[u8], findings: &[Finding]) -> Markup {
    let number = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    html! {
        section.card {
            header.row {
                h2 { "Findings" }
                @if number(Severity::Error) == 0 { (badge((Mood::Good, "no errors"))) }
                @for &severity in Severity::ALL.iter().filter(|&&severity| number(severity) > 0) {
                    (badge((phrases::severity_mood(severity), phrases::count(number(severity), severity.as_str()))))
                }
            }
            (source::lines(bytes, findings))
        }
    }
}

fn proposal(cluster: &str, plan: &Plan) -> Markup {
    let body = html! {
        p { (phrases::plan_summary(plan)) "." }
        @if plan.blockers.is_empty() { (command(&format!("kafconf apply {cluster} NAME --file my.properties"))) }
    };
    html! { (notice(Mood::Busy, &format!("Plan for {cluster}"), body)) (plan::proposal(plan)) }
}
