//! `/v1/validate`, `/v1/schema` and `/v1/configurations`.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use kafconf_engine::{Engine, Order, quote};
use kafconf_openapi::{
    Configuration, DiffQuery, Document, NewRevision, Page, PageQuery, RevisionBody, RevisionDiff, RevisionInfo,
    SchemaQuery, StoredRevision, ValidateRequest, Validation,
};
use kafconf_validator::{KafkaVersion, Platform, Scope};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Auth, Json, JsonOrFile, Paging, Path, Query, text_header};
use super::operation::{Operation, operations};
use crate::problem::{Failure, Reply};

const EXACT_BYTES: &str = "application/octet-stream";

pub(super) fn routes() -> Vec<Operation> {
    operations![
        validate,
        get_schema,
        list_configurations,
        get_configuration,
        delete_configuration,
        list_revisions,
        create_revision,
        get_revision,
        diff_revisions
    ]
}

/// A configuration's name in a path.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Name {
    #[param(pattern = "^[0-9A-Za-z][0-9A-Za-z-]*$", max_length = 128, example = "main")]
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct ValidateQuery {
    /// For a `text/plain` body, like each of these. A field of a JSON body overrides its parameter.
    platform: Option<Platform>,
    kafka_version: Option<KafkaVersion>,
    scope: Option<Scope>,
    #[param(minimum = 1)]
    brokers: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct RevisionQuery {
    /// For a `text/plain` body, like each of these. A field of a JSON body overrides its parameter.
    platform: Option<Platform>,
    kafka_version: Option<KafkaVersion>,
    description: Option<String>,
    expected_revision: Option<u64>,
}

/// Check properties without storing them.
#[utoipa::path(post, path = "/v1/validate", tag = "configurations", security(("token" = ["viewer"])),
    params(ValidateQuery), request_body(content((ValidateRequest = "application/json"), (String = "text/plain"))),
    responses((status = 200, description = "The verdict, valid or not.", body = Validation)))]
async fn validate(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Query(query): Query<ValidateQuery>,
    body: JsonOrFile<ValidateRequest>,
) -> Reply<Json<Validation>> {
    let request = match body {
        JsonOrFile::Json(request) => request,
        JsonOrFile::File(document) => ValidateRequest { document, ..ValidateRequest::default() },
    };
    let request = ValidateRequest {
        document: with_defaults(request.document, query.platform, query.kafka_version),
        scope: request.scope.or(query.scope),
        brokers: request.brokers.or(query.brokers),
    };
    Ok(Json(engine.validate(&caller, request).await?))
}

/// Get the JSON Schema of the object form of `properties`.
#[utoipa::path(get, path = "/v1/schema", tag = "configurations", security(("token" = ["viewer"])), params(SchemaQuery),
    responses((status = 200, description = "A JSON Schema.", body = Object)))]
async fn get_schema(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Query(query): Query<SchemaQuery>,
) -> Reply<Json<serde_json::Value>> {
    Ok(Json(engine.schema(&caller, query)?))
}

/// List the configurations, by name.
#[utoipa::path(get, path = "/v1/configurations", tag = "configurations", security(("token" = ["viewer"])),
    params(PageQuery), responses((status = 200, description = "One page.", body = Page<Configuration>)))]
async fn list_configurations(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Paging(page): Paging,
) -> Reply<Json<Page<Configuration>>> {
    Ok(Json(engine.configurations(&caller, &page).await?))
}

/// Get a configuration, its latest revision and where it runs.
#[utoipa::path(get, path = "/v1/configurations/{name}", tag = "configurations", security(("token" = ["viewer"])),
    params(Name), responses((status = 200, description = "The configuration.", body = Configuration),
        (status = 404, description = "`unknown-configuration`")))]
async fn get_configuration(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<Configuration>> {
    Ok(Json(engine.configuration(&caller, &name).await?))
}

/// Delete a configuration and all its revisions.
#[utoipa::path(delete, path = "/v1/configurations/{name}", tag = "configurations", security(("token" = ["editor"])),
    params(Name), responses((status = 204, description = "It is gone."),
        (status = 404, description = "`unknown-configuration`"),
        (status = 409, description = "`configuration-in-use`: it is applied or rolling out on the `clusters` named.")))]
async fn delete_configuration(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<StatusCode> {
    engine.delete_configuration(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a configuration's revisions, newest first.
#[utoipa::path(get, path = "/v1/configurations/{name}/revisions", tag = "configurations",
    security(("token" = ["viewer"])), params(Name, PageQuery),
    responses((status = 200, description = "One page.", body = Page<RevisionInfo>),
        (status = 404, description = "`unknown-configuration`")))]
async fn list_revisions(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Paging(page): Paging,
) -> Reply<Json<Page<RevisionInfo>>> {
    Ok(Json(engine.revisions(&caller, &name, Order::NewestFirst, &page).await?))
}

/// Check properties and store them as the next revision.
///
/// The first revision creates the configuration. A write that changes nothing stores nothing, so it is safe to repeat.
#[utoipa::path(post, path = "/v1/configurations/{name}/revisions", tag = "configurations",
    security(("token" = ["editor"])), params(Name, RevisionQuery),
    request_body(content((NewRevision = "application/json"), (String = "text/plain"))),
    responses((status = 201, description = "It is stored.", body = StoredRevision),
        (status = 200, description = "The latest revision already holds it.", body = StoredRevision),
        (status = 409, description = "`stale-revision`: `expected_revision` is not the `latest_revision`."),
        (status = 422, description = "`invalid-configuration`: see its `findings`.")))]
async fn create_revision(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Query(query): Query<RevisionQuery>,
    body: JsonOrFile<NewRevision>,
) -> Reply<Response> {
    let (mut document, expected_revision) = match body {
        JsonOrFile::Json(request) => (request.document, request.expected_revision),
        JsonOrFile::File(document) => (document, None),
    };
    document.description = document.description.or(query.description);
    let request = NewRevision {
        document: with_defaults(document, query.platform, query.kafka_version),
        expected_revision: expected_revision.or(query.expected_revision),
    };
    let stored = engine.revise(&caller, &name, request).await?;
    let status = if stored.created { StatusCode::CREATED } else { StatusCode::OK };
    let location = format!("/v1/configurations/{name}/revisions/{}", stored.info.revision);
    Ok((status, [(header::LOCATION, location)], Json(stored)).into_response())
}

/// Get a revision with its text.
///
/// With `Accept: application/octet-stream`, the reply is the bytes exactly as they were submitted.
#[utoipa::path(get, path = "/v1/configurations/{name}/revisions/{revision}", tag = "configurations",
    security(("token" = ["viewer"])),
    params(("name" = String, Path, example = "main"),
        ("revision" = String, Path, description = "A number, or `latest`.", pattern = "^([0-9]+|latest)$", example = "latest"),
        ("If-None-Match" = Option<String>, Header, nullable = false, description = "An `ETag` from an earlier reply.")),
    responses((status = 200, description = "The revision.", headers(("ETag" = String)),
            content((RevisionBody = "application/json"), ("application/octet-stream"))),
        (status = 304, description = "It is still the one with that `ETag`."),
        (status = 404, description = "`unknown-configuration` or `unknown-revision`")))]
async fn get_revision(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path((name, number)): Path<(String, String)>,
    headers: HeaderMap,
) -> Reply<Response> {
    let not_a_number =
        |_| Failure::bad_request(format!("{} is not a revision; give a number or `latest`", quote(&number)));
    let number = (number != "latest").then(|| number.parse()).transpose().map_err(not_a_number)?;
    let revision = engine.revision(&caller, &name, number).await?;

    let exact = text_header(&headers, header::ACCEPT).is_some_and(|accept| accept.starts_with(EXACT_BYTES));
    let info = &revision.info;
    // The time tells it from the same number in a configuration that was deleted and made anew.
    let etag =
        format!("\"{}-{:x}{}\"", info.revision, info.created_at.as_microsecond(), if exact { "-bytes" } else { "" });
    let known = text_header(&headers, header::IF_NONE_MATCH).unwrap_or_default();
    let response = if known.split(',').map(str::trim).any(|tag| tag == "*" || tag.trim_start_matches("W/") == etag) {
        StatusCode::NOT_MODIFIED.into_response()
    } else if exact {
        revision.text.clone().into_response()
    } else {
        Json(RevisionBody::new(info.clone(), &revision.text)).into_response()
    };
    Ok(([(header::ETAG, etag)], [(header::VARY, "accept")], response).into_response())
}

/// Compare two revisions.
#[utoipa::path(get, path = "/v1/configurations/{name}/diff", tag = "configurations", security(("token" = ["viewer"])),
    params(Name, DiffQuery), responses((status = 200, description = "What differs.", body = RevisionDiff),
        (status = 404, description = "`unknown-configuration` or `unknown-revision`")))]
async fn diff_revisions(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Query(query): Query<DiffQuery>,
) -> Reply<Json<RevisionDiff>> {
    Ok(Json(engine.diff(&caller, &name, &query).await?))
}

fn with_defaults(document: Document, platform: Option<Platform>, kafka_version: Option<KafkaVersion>) -> Document {
    Document {
        platform: document.platform.or(platform),
        kafka_version: document.kafka_version.or(kafka_version),
        ..document
    }
}
