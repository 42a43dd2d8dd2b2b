//! Configurations and their revisions.

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use kafconf_engine::{Error, MskTerms, Order};
use kafconf_openapi::{Configuration, Document, NewRevision, RevisionInfo, ValidateRequest, limits};
use kafconf_validator::{KafkaVersion, Platform, msk};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arn;
use super::error::{MskError, Reply};
use super::request::{Call, merged, reply, reply_page, time};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Create {
    name: String,
    kafka_versions: Option<Vec<String>>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Content {
    server_properties: String,
    description: Option<String>,
}

pub async fn create(call: Call) -> Reply {
    let Create { name, kafka_versions, content } = call.body()?;
    check_name(&name)?;
    let bytes = content.bytes()?;
    let mut versions = parse_versions(kafka_versions.as_deref().unwrap_or_default())?;
    let document = |kafka_version| Document {
        platform: Some(Platform::Msk),
        kafka_version,
        description: content.description.clone(),
        ..Document::from_bytes(&bytes)
    };
    // A revision has one version: it is stored under the newest, and must be valid on the others too.
    let newest = versions.pop();
    for version in versions {
        let request = ValidateRequest { document: document(Some(version)), ..ValidateRequest::default() };
        let validation = call.engine.validate(&call.caller, request).await?;
        if !validation.valid {
            return Err(MskError::refused_document(&validation.findings, &bytes));
        }
    }

    let revision = NewRevision { document: document(newest), expected_revision: Some(0) };
    match call.engine.revise_on_terms(&call.caller, &name, revision, MskTerms { kafka_versions, uid: None }).await {
        Ok(stored) if stored.created => {
            let configuration = call.engine.configuration(&call.caller, &name).await?;
            reply(json!({
                "arn": arn_of(&call, &configuration),
                "creationTime": time(configuration.created_at),
                "latestRevision": revision_json(&stored.info),
                "name": name,
                "state": "ACTIVE",
            }))
        }
        Ok(_) | Err(Error::StaleRevision { .. }) => {
            let message = "A resource with this name already exists.";
            Err(MskError::new(StatusCode::CONFLICT, "ConflictException", message).about("name"))
        }
        Err(Error::Invalid(findings)) => Err(MskError::refused_document(&findings, &bytes)),
        Err(error) => Err(error.into()),
    }
}

pub async fn update(call: Call) -> Reply {
    let content: Content = call.body()?;
    let bytes = content.bytes()?;
    let configuration = find(&call, call.path("arn")).await?;
    let latest = call.engine.revision(&call.caller, &configuration.name, None).await?;
    // Terraform removes a description by sending the same bytes without one, which alone would store nothing.
    let removes_description = latest.text == bytes && latest.info.description.is_some();
    let description = content.description.or(removes_description.then(String::new));

    let revision =
        NewRevision { document: Document { description, ..Document::from_bytes(&bytes) }, ..Default::default() };
    let terms = MskTerms { kafka_versions: None, uid: Some(configuration.uid.clone()) };
    match call.engine.revise_on_terms(&call.caller, &configuration.name, revision, terms).await {
        Ok(stored) => {
            reply(json!({"arn": arn_of(&call, &configuration), "latestRevision": revision_json(&stored.info)}))
        }
        Err(Error::StaleRevision { .. }) => Err(MskError::no_configuration()),
        Err(Error::Invalid(findings)) => Err(MskError::refused_document(&findings, &bytes)),
        Err(error) => Err(error.into()),
    }
}

pub async fn delete(call: Call) -> Reply {
    let configuration = find(&call, call.path("arn")).await?;
    call.engine.delete_configuration(&call.caller, &configuration.name).await?;
    reply(json!({"arn": arn_of(&call, &configuration), "state": "DELETING"}))
}

pub async fn describe(call: Call) -> Reply {
    reply(configuration_json(&call, find(&call, call.path("arn")).await?))
}

pub async fn list(call: Call) -> Reply {
    const MEMBER: &str = "configurations";
    let page = call.engine.configurations(&call.caller, &call.page(MEMBER)?).await?;
    reply_page(MEMBER, page.map(|configuration| configuration_json(&call, configuration)))
}

pub async fn list_revisions(call: Call) -> Reply {
    const MEMBER: &str = "revisions";
    let (page, configuration) = (call.page(MEMBER)?, find(&call, call.path("arn")).await?);
    let page = call.engine.revisions(&call.caller, &configuration.name, Order::OldestFirst, &page).await?;
    reply_page(MEMBER, page.map(|info| revision_json(&info)))
}

pub async fn describe_revision(call: Call) -> Reply {
    let number: i64 = call.path("revision").parse().map_err(|_| MskError::invalid("revision"))?;
    let configuration = find(&call, call.path("arn")).await?;
    let revision =
        call.engine.revision(&call.caller, &configuration.name, Some(number.try_into().unwrap_or(0))).await?;
    let more =
        json!({"arn": arn_of(&call, &configuration), "serverProperties": BASE64_STANDARD.encode(&revision.text)});
    reply(merged(revision_json(&revision.info), more))
}

async fn find(call: &Call, arn: &str) -> Result<Configuration, MskError> {
    let named = arn::configuration(arn).ok_or(MskError::invalid("arn"))?;
    let configuration = call.engine.configuration(&call.caller, named.name).await?;
    if configuration.uid == named.uid { Ok(configuration) } else { Err(MskError::no_configuration()) }
}

impl Content {
    fn bytes(&self) -> Result<Vec<u8>, MskError> {
        let invalid = |_| MskError::bad_request("serverProperties must be base64.").about("serverProperties");
        BASE64_STANDARD.decode(&self.server_properties).map_err(invalid)
    }
}

fn check_name(name: &str) -> Result<(), MskError> {
    let message = if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
        "The resource name contains too many or too few characters"
    } else if name.starts_with('-') || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        "The parameter value contains one or more characters that are not valid."
    } else {
        return Ok(());
    };
    Err(MskError::bad_request(message).about("name"))
}

/// Oldest first, and each once.
fn parse_versions(names: &[String]) -> Result<Vec<KafkaVersion>, MskError> {
    let listed = || msk::versions().map(|(version, _)| version);
    if let Some(unknown) = names.iter().find(|name| msk::status(name).is_none()) {
        let (unknown, valid) = (unknown.chars().take(64).collect::<String>(), Vec::from_iter(listed()).join(", "));
        let message = format!("Unsupported KafkaVersion [{unknown}]. Valid values: [{valid}]");
        return Err(MskError::bad_request(message).about("kafkaVersions"));
    }
    if names.len() > listed().count() {
        return Err(MskError::invalid("kafkaVersions"));
    }
    let named = listed().filter(|version| names.iter().any(|name| name == version));
    let mut versions: Vec<KafkaVersion> = named.filter_map(|version| version.parse().ok()).collect();
    versions.sort_by_key(KafkaVersion::release);
    Ok(versions)
}

fn arn_of(call: &Call, configuration: &Configuration) -> String {
    call.region.configuration(&configuration.name, &configuration.uid)
}

/// `kafkaVersions` is as it was sent: a default there would make Terraform replace the configuration at every plan.
fn configuration_json(call: &Call, configuration: Configuration) -> Value {
    json!({
        "arn": arn_of(call, &configuration),
        "creationTime": time(configuration.created_at),
        "description": configuration.description,
        "kafkaVersions": configuration.msk_kafka_versions.unwrap_or_default(),
        "latestRevision": revision_json(&configuration.latest),
        "name": configuration.name,
        "state": "ACTIVE",
    })
}

fn revision_json(info: &RevisionInfo) -> Value {
    json!({"creationTime": time(info.created_at), "description": info.description, "revision": info.revision})
}
