//! Broker properties as they arrive in a request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kafconf_validator::{Finding, KafkaVersion, Platform, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Schema, SchemaType, Type};
use utoipa::{IntoParams, PartialSchema, ToSchema};

/// Broker properties, and whose rules they must meet.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Document {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
    /// The exact bytes of a properties file, in place of `properties`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(content_encoding = "base64")]
    pub properties_base64: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kafka_version: Option<KafkaVersion>,
    /// Why this revision was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 4096)]
    pub description: Option<String>,
}

impl Document {
    /// A document of exactly these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self { properties: Some(Properties::Text(text.to_owned())), ..Self::default() },
            Err(_) => Self { properties_base64: Some(BASE64_STANDARD.encode(bytes)), ..Self::default() },
        }
    }

    pub fn has_properties(&self) -> bool {
        self.properties.is_some() || self.properties_base64.is_some()
    }
}

/// The text of a properties file, or an object of its keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "`properties` must be the text of a properties file, or an object of its keys")]
pub enum Properties {
    Text(String),
    Object(Map<String, Value>),
}

impl ToSchema for Properties {}

impl PartialSchema for Properties {
    fn schema() -> RefOr<Schema> {
        let any_value = ObjectBuilder::new().schema_type(SchemaType::AnyValue);
        OneOfBuilder::new()
            .description(Some("The text of a properties file, or an object of its keys as `/v1/schema` describes it."))
            .item(ObjectBuilder::new().schema_type(Type::String))
            .item(ObjectBuilder::new().schema_type(Type::Object).additional_properties(Some(any_value)))
            .into()
    }
}

/// Properties to check. Without `platform`, `kafka_version` and `scope`: `msk`, the bundled release and `shared`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"properties": "replica.lag.time.max.ms=30001\n", "platform": "msk"})))]
pub struct ValidateRequest {
    #[serde(flatten)]
    pub document: Document,
    pub scope: Option<Scope>,
    /// How many brokers the cluster has.
    #[schema(minimum = 1)]
    pub brokers: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Validation {
    /// No finding is an error.
    pub valid: bool,
    pub findings: Vec<Finding>,
}

/// Whose rules the JSON Schema states.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SchemaQuery {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_version: Option<KafkaVersion>,
}
