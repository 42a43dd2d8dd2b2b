//! Findings as people and code hosts see them.

use std::path::PathBuf;

use kafconf_validator::Platform::Msk;
use kafconf_validator::{Finding, check, draw, export};

use crate::shared;

const TEXT: &[u8] = b"# Lag\n\nreplica.lag.time.max.ms=30001\n";

fn findings(version: &str) -> Vec<Finding> {
    check(TEXT, &shared(Msk, version)).findings
}

#[test]
fn a_finding_is_drawn_under_its_line() {
    let expected = "\
error[out-of-range]: `replica.lag.time.max.ms` must be 10000 to 30000 (10 seconds to 30 seconds) on MSK, not `30001`
 --> a.properties:3:25
  |
3 | replica.lag.time.max.ms=30001
  |                         ^^^^^
  |
  = help: lower it to 30000 or less, or use `--platform kafka` for a cluster of your own

";
    assert_eq!(draw("a.properties", TEXT, &findings("4.2"), false), expected);
}

#[test]
fn a_github_annotation_is_one_escaped_line() {
    let finding =
        Finding { message: "50%\n::error::".to_owned(), help: "less".to_owned(), ..findings("4.2").remove(0) };
    assert_eq!(
        export::github("a,b:c", &finding),
        "::error file=a%2Cb%3Ac,line=3,col=25,endColumn=30,title=out-of-range::50%25%0A::error::%0Ahelp: less"
    );
}

#[test]
fn sarif_is_valid_against_its_schema() {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let schema =
        std::fs::read_to_string(cache.join("kafconf/tools/sarif/schema.json")).expect("run tests/setup/sarif.sh");
    // The published pattern for a language tag has a stray bracket, which a strict reader refuses.
    let schema = serde_json::from_str(&schema.replace("{2}]?$", "{2}$")).unwrap();
    let schema = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();

    let mut log = export::sarif(&[("my dir/é.properties", &findings("3.1.1")), ("/clean", &[])]);
    schema.validate(&log).unwrap();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20dir/%C3%A9.properties");
    assert_eq!(place["region"], serde_json::json!({"startLine": 3, "startColumn": 25, "endColumn": 30}));
    log["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(!schema.is_valid(&log));
}
