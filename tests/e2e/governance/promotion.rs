//! A revision goes from one cluster to the next, and a token learns nothing of those beyond its scope.

use serde_json::json;

use crate::msk_stand_in::Trouble;
use crate::support::{Service, wait_until};

#[test]
fn a_revision_is_promoted_once_it_has_soaked_and_the_first_failure_stops_the_rest() {
    let service = Service::serve(&[]);
    let [staging, eu, us] = ["staging", "eu", "us"].map(|name| service.add_stand_in(name));
    let promote = || service.run(&["promote", "staging", "eu", "us", "--yes"]);
    promote().exits(1).says("no revision is applied on `staging`");
    service.run(&["cluster", "set", "eu", "--after", "staging", "--soak", "1h"]).ok();
    service.run(&["cluster", "set", "staging", "--after", "eu"]).exits(1).says("would then wait for itself");
    service.apply_text("eu", "num.partitions=9", &[]).exits(1).says("has not run there");

    service.apply_text("staging", "num.partitions=2\n%cluster-eu.num.io.threads=12\n", &[]).ok();
    promote()
        .exits(1)
        .says("Lines that staging never ran %cluster-eu.num.io.threads=12")
        .says("for 1 h, and this one will");
    service.run(&["promote", "staging", "us", "eü", "--yes"]).exits(1).says("no cluster `eü`");
    service.run(&["cluster", "set", "eu", "--soak", "1s"]).ok();
    let plan = || service.run(&["plan", "eu", "main", "--format", "json"]).ok().json();
    wait_until("it has soaked", || plan()["prerequisites"].is_null());
    let diff = service.run(&["cluster", "diff", "staging", "eu", "--format", "json"]).ok().json();
    assert!(diff["differences"].as_array().unwrap().iter().any(|it| it["key"] == "num.partitions"), "{diff}");

    eu.world().troubles.push(("CreateConfiguration", Trouble::Error(400, "BadRequestException", "No.")));
    promote().exits(1).says("Stopped at eu. Left as it was: us.");
    assert!(us.world().updates().is_empty());
    promote().ok();
    assert_eq!(service.get("/v1/clusters/us").json()["applied"], json!({"configuration": "main", "revision": 1}));
    service.run(&["cluster", "diff", "staging", "us"]).ok().says("0 keys differ");

    // A repeat finds its rollout, whatever has become of the source.
    let keyed = |from: &str| {
        let request = service.request("POST", "/v1/clusters/us/promote").header("idempotency-key", "once");
        request.json(&json!({"from": from})).send().has_status(202).json()["id"].take()
    };
    assert_eq!(keyed("staging"), keyed("removed-since"));

    // The time in which staging has drifted does not count.
    service.run(&["cluster", "set", "eu", "--soak", "1h"]).ok();
    service.apply_text("staging", "num.partitions=4", &[]).ok();
    let soaked_at = || plan()["prerequisites"][0]["until"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let (first_promise, ours) = (soaked_at(), staging.world().attached.clone());
    let by_hand = staging.world().put("theirs", "", "num.partitions=9\n");
    staging.world().attached = Some(by_hand);
    service.run(&["plan", "eu", "main"]).ok().says("has drifted from it");
    staging.world().attached = ours;
    assert!(soaked_at() > first_promise);

    service.run(&["cluster", "set", "eu", "--soak", "0s"]).ok();
    service.apply_text("staging", "num.partitions=3", &[]).ok();
    service.run(&["rollback", "staging", "--yes"]).ok();
    service.run(&["apply", "eu", "main@3", "--yes"]).exits(1).says("was taken back there");
}

#[test]
fn a_scoped_token_learns_no_other_name_and_cannot_slip_a_revision_in() {
    let service = Service::serve(&[]);
    let _clusters = ["mine", "zurich"].map(|name| service.add_stand_in(name));
    let mine = service.new_token("team", &["--role", "admin", "--cluster", "mine"]);
    let theirs = service.new_token("others", &["--role", "operator", "--cluster", "zurich"]);
    let narrow = service.new_token("narrow", &["--role", "admin", "--configuration", "side"]);

    service.run(&["cluster", "import", "zurich", "first"]).ok();
    let their_rollout =
        service.apply_text("zurich", "num.partitions=2", &["--format", "json"]).ok().json()["id"].take();
    service.run(&["promote", "zurich", "mine", "--yes"]).ok();
    service.run(&["cluster", "set", "mine", "--after", "zurich", "--soak", "1h"]).ok();
    service.apply_text("mine", "num.partitions=3", &[]).exits(1).says("`zurich`");
    service.run(&["config", "delete", "main", "--yes"]).exits(1).says("zurich");
    service.run(&["webhook", "add", "h", "--url", &service.url, "--cluster", "zurich", "--on", "failed"]).ok();
    service.run(&["cluster", "set", "zurich", "--require-approvals", "1"]).ok();
    let their_proposal =
        service.apply_text("zurich", "num.partitions=4", &["--format", "json"]).exits(1).json()["proposal"].take();
    service.run_as(&theirs, &["apply", "mine", "main", "--yes"]).exits(1);
    service.anonymous("POST", "/v1/clusters/mine/restart").token(&theirs).send().has_status(403);

    let (their_rollout, their_proposal) = (their_rollout.as_str().unwrap(), their_proposal.as_str().unwrap());
    for args in [
        &["audit", "--all"][..],
        &["cluster", "list"],
        &["cluster", "show", "mine"],
        &["config", "list"],
        &["config", "history", "first"],
        &["config", "history", "main"],
        &["log", "mine"],
        &["plan", "mine", "main", "--file", "main.properties"],
        &["apply", "mine", "main", "--file", "main.properties", "--yes"],
        &["freeze", "mine", "--reason", "sale"],
        &["rollout", "list"],
        &["rollout", "show", their_rollout],
        &["rollout", "abort", their_rollout],
        &["proposal", "list"],
        &["proposal", "show", their_proposal],
        &["proposal", "approve", their_proposal],
        &["webhook", "list"],
        &["token", "list"],
        &["audit", "--all"],
    ] {
        let output = service.run_as(&mine, &[args, &["--format", "json"]].concat());
        assert!(output.code <= 1 && !output.text().contains("zurich"), "{args:?}: {}", output.text());
    }

    service.run_as(&narrow, &["config", "put", "main", "main.properties"]).exits(1).says("configurations side");
    service.run_as(&narrow, &["apply", "mine", "main@1", "--yes"]).exits(1).says("configurations side");
    service.run_as(&narrow, &["token", "create", "wide", "--role", "admin"]).exits(1).says("every configuration");
    service.run_as(&narrow, &["config", "put", "side", "main.properties"]).ok();
    assert_eq!(
        service.run_as(&narrow, &["config", "list", "--format", "json"]).ok().json()["items"].as_array().unwrap().len(),
        1
    );

    service.run_as(&theirs, &["config", "put", "main", "main.properties"]).ok();
    service.run(&["plan", "mine", "main"]).ok().says("author-not-entitled").says("stored by `others`");
    service
        .run(&["apply", "mine", "main", "--yes", "--deny-warnings"])
        .exits(1)
        .says("has warnings (author-not-entitled");
    assert!(!service.run(&["plan", "zurich", "main"]).ok().stdout.contains("author-not-entitled"));

    service.run(&["cluster", "remove", "zurich"]).ok();
    assert!(!service.run_as(&mine, &["audit", "--all"]).ok().stdout.contains("zurich"));
}
