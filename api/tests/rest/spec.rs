use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Service, send};

const CHECKED_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../openapi/openapi.json");

#[test]
fn the_checked_in_spec_is_current() {
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(CHECKED_IN, kafconf_api::spec()).unwrap();
    }
    assert!(
        std::fs::read_to_string(CHECKED_IN).is_ok_and(|checked_in| checked_in == kafconf_api::spec()),
        "openapi/openapi.json is stale; run `UPDATE_OPENAPI=1 cargo test -p kafconf-api --test rest spec`"
    );
}

#[test]
fn the_spec_has_what_a_generator_needs() {
    let spec: Value = serde_json::from_str(kafconf_api::spec()).unwrap();
    for reference in kafconf_api::spec().split(r##""$ref": "#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(spec.pointer(pointer).is_some(), "{pointer} is not defined");
    }
    let mut ids = BTreeSet::new();
    for operation in spec["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values()) {
        let id = operation["operationId"].as_str().unwrap();
        assert!(ids.insert(id) && operation["summary"].is_string(), "{id}");
        let listed = operation["parameters"].as_array().map_or(&[][..], Vec::as_slice);
        let parameters: BTreeSet<_> = listed.iter().map(|parameter| parameter["name"].as_str().unwrap()).collect();
        assert_eq!(parameters.len(), listed.len(), "{id} has a parameter twice");
        assert_eq!(id.starts_with("list_"), parameters.contains("cursor") && parameters.contains("limit"), "{id}");
    }
}

#[tokio::test]
async fn the_spec_and_its_browser_need_no_token_and_no_other_host() {
    let service = Service::start().await;
    assert_eq!(send(service.request("GET /openapi.json")).await.text(), kafconf_api::spec());
    let page = send(service.request("GET /docs")).await.text();
    let settings = send(service.request("GET /docs/swagger-initializer.js")).await.text();
    assert!(page.contains("swagger-ui-bundle.js") && !page.contains("://"), "{page}");
    assert!(settings.contains(r#""/openapi.json""#) && settings.contains(r#""validatorUrl": "none""#), "{settings}");
}
