//! What the OpenAPI document says once for all operations.

use kafconf_openapi::{Notification, Problem};
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "kafconf",
        description = "Checks, stores and safely rolls out Apache Kafka broker configuration.\n\n\
            Errors are RFC 9457 problems with a stable `code`. Lists are `{items, next_cursor}`. Replies may gain \
            fields, and enums values. Amazon MSK's own protocol is served under `/msk`, and is not described here.",
        license(name = "Apache-2.0", identifier = "Apache-2.0"),
    ),
    tags(
        (name = "configurations", description = "Check properties, and keep every revision."),
        (name = "clusters", description = "Register clusters, and see what they run."),
        (name = "rollouts", description = "Plan a change, and carry it out."),
        (name = "governance", description = "Approve, promote and freeze changes, and hear of them."),
        (name = "access", description = "Tokens and the audit log."),
        (name = "operations", description = "Health, metrics and backups."),
    ),
    components(schemas(Problem, Notification))
)]
struct Outline;

/// The errors that any operation with a token can give.
const COMMON_ERRORS: [(&str, &str); 6] = [
    ("400", "`invalid-request`: a parameter or the body is malformed."),
    ("401", "`unauthenticated`: the token is missing, wrong, expired or revoked."),
    ("403", "`forbidden`: the token's role or scope does not allow it."),
    ("500", "`internal`: the service's log has the cause under the `request_id`."),
    ("503", "`database-unavailable`, `too-many-connections` or `stopping`: try again."),
    ("507", "`disk-full`: nothing was stored."),
];
const BODY_ERRORS: [(&str, &str); 2] =
    [("408", "`too-slow`: the body did not arrive in time."), ("413", "`too-large`: the problem names the limit.")];

pub(super) fn outline() -> utoipa::openapi::OpenApi {
    Outline::openapi()
}

pub(super) fn finish(spec: utoipa::openapi::OpenApi) -> Value {
    let mut spec = json!(spec);
    spec["components"]["securitySchemes"] = json!({"token": {
        "type": "http",
        "scheme": "bearer",
        "description": "From `kafconf token create`. Each operation names the least role that it needs.",
    }});
    for operation in members(&mut spec["paths"]).flat_map(|(_, path)| members(path)).map(|(_, operation)| operation) {
        add_errors(operation);
    }
    let originals = spec["components"]["schemas"].clone();
    for (name, schema) in members(&mut spec["components"]["schemas"]) {
        merge_parts(schema, &originals);
        // utoipa copies the item's schema into each page, and generators would make a second type of it.
        if let Some(item) = name.strip_prefix("Page_") {
            schema["properties"]["items"]["items"] = reference(item);
        }
    }
    tidy(&mut spec, &originals);
    let text = spec.to_string();
    if let Some(schemas) = spec["components"]["schemas"].as_object_mut() {
        schemas.retain(|name, _| text.contains(&reference(name)["$ref"].to_string()));
    }
    spec
}

/// Spells out what utoipa names after a Rust type alias, and gives raw bodies a schema.
fn tidy(value: &mut Value, schemas: &Value) {
    let alias = ["i32", "BTreeMap"].into_iter().find(|alias| value.get("$ref") == reference(alias).get("$ref"));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, schemas)),
        Value::Object(fields) => {
            if let Some(meaning) = alias.and_then(|alias| schemas[alias].as_object()) {
                fields.shift_remove("$ref");
                fields.extend(meaning.clone());
            }
            if let Some(raw) = fields.get_mut("application/octet-stream") {
                raw["schema"] = json!({"type": "string", "format": "binary"});
            }
            fields.values_mut().for_each(|field| tidy(field, schemas));
        }
        _ => {}
    }
}

fn add_errors(operation: &mut Value) {
    let mut errors: Vec<(&str, &str)> = Vec::new();
    if operation.get("security").is_some() {
        errors.extend(COMMON_ERRORS);
    }
    if operation.get("requestBody").is_some() {
        errors.extend(BODY_ERRORS);
    }
    let Some(responses) = operation["responses"].as_object_mut() else { return };
    for (status, description) in errors {
        responses.entry(status).or_insert(json!({"description": description}));
    }
    responses.sort_keys();
    for (_, response) in responses.iter_mut().filter(|(status, _)| status.as_str() >= "400") {
        response["content"] = json!({Problem::CONTENT_TYPE: {"schema": reference("Problem")}});
    }
}

/// Turns the `allOf` that utoipa makes of a flattened struct into one object, which generators handle better.
fn merge_parts(schema: &mut Value, all: &Value) {
    let Some(Value::Array(parts)) = schema.as_object_mut().and_then(|schema| schema.shift_remove("allOf")) else {
        return;
    };
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for part in &parts {
        let name = part["$ref"].as_str().and_then(|path| path.rsplit('/').next());
        let part = name.map_or(part, |name| &all[name]);
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        required.extend(part["required"].as_array().cloned().unwrap_or_default());
        // Only requests hold a document. They refuse unknown fields, which utoipa cannot say of an `allOf`.
        if name == Some("Document") {
            schema["additionalProperties"] = false.into();
        }
    }
    schema["type"] = "object".into();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["properties"] = properties.into();
}

fn members(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

fn reference(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}
