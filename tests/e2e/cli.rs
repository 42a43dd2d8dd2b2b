//! The commands that go through a service, as far as they need no Kafka.

use std::fs::File;
use std::io;

use serde_json::json;

use crate::support::{Output, Sandbox, Service, free_ports};

#[test]
fn a_local_service_is_found_only_while_it_is_the_one_that_runs() {
    let sandbox = Sandbox::new();
    sandbox.run(&["config", "list"]).exits(2).says("no kafconf service is running").says("kafconf up");

    let mut first = Service::start(&sandbox, &["serve"], &[]);
    sandbox.run(&["config", "list"]).ok().says("No configurations yet");

    let token = [("KAFCONF_ADMIN_TOKEN", "a-token-that-is-long-enough-for-the-second")];
    let second = Service::start(&sandbox, &["serve", "--data-dir", "second"], &token);
    sandbox.run(&["config", "list"]).exits(2).says(&first.url).says(&second.url).says("set KAFCONF_URL");
    Output::of(sandbox.command(&["config", "list"]).env("KAFCONF_URL", format!("{}/", second.url))).ok();

    first.process.kill();
    sandbox.run(&["config", "list"]).ok();
    first.run(&["config", "list"]).exits(2).says("cannot reach").says(&first.url);
    Output::of(sandbox.command(&["config", "list"]).env("KAFCONF_URL", &first.url))
        .exits(2)
        .says("KAFCONF_TOKEN is not");
    Output::of(second.command(&["config", "list"]).env("KAFCONF_URL", "nonsense")).exits(2).says("http://HOST:PORT");
    Output::of(second.command(&["config", "list"]).env("KAFCONF_URL", second.url.replace("http", "https")))
        .exits(2)
        .says("write http://");
    Output::of(second.command(&["config", "list"]).env("KAFCONF_TOKEN", "wrong")).exits(1).says("check KAFCONF_TOKEN");
}

#[test]
fn wrong_usage_is_explained_before_any_service_is_needed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.properties", "num.partitions=3\n");
    for (line, words) in [
        ("config put main absent.properties", "cannot read absent.properties: there is no such file"),
        ("config put main .", "it is a directory"),
        ("config show main@0", "a number from 1"),
        ("plan local main@1 --file a.properties", "exclude each other"),
        ("plan local a.properties", "local main --file a.properties"),
        ("token create ci --role viewer --expires 30", "12h or 30d"),
        ("plan local main --platform kafka", "need --file"),
        ("plan local main --max-parallel 0", "--max-parallel"),
        ("apply local main --accept everything", "no-isr-headroom"),
        ("apply local main --bake soon", "such as 0s, 30s or 5m"),
        ("apply local main --file -", "--yes"),
        ("cluster add prod", "--bootstrap"),
        ("cluster add prod --fleet --command-config absent", "cannot read absent"),
        ("token create ci", "--role"),
        ("token create ci --agent prod", "CLUSTER/NODE"),
    ] {
        sandbox.run(&line.split(' ').collect::<Vec<_>>()).exits(2).says(words);
    }
    sandbox.run(&["config", "put", "main", "/dev/zero"]).exits(1).says("1 MiB");
}

#[test]
fn revisions_are_stored_compared_and_given_back_byte_for_byte() {
    let service = Service::serve(&[]);
    let latin1 = b"# gr\xf6\xdfe\r\nlog.retention.hours = 24\r\nnum.partitions=3";
    let base = service.sandbox.write("base.properties", latin1);
    service.sandbox.write("over.properties", "log.retention.ms=172800000\n");
    service.sandbox.write("bad.properties", "\n\nreplica.lag.time.max.ms=1\n");

    service.run(&["config", "put", "main", "base.properties"]).ok().says("Stored main@1");
    let mut from_stdin = service.command(&["config", "put", "main", "-"]);
    Output::of(from_stdin.stdin(File::open(base).unwrap())).ok().says("already main@1");
    assert_eq!(service.command(&["config", "show", "main"]).output().unwrap().stdout, latin1);

    service.run(&["config", "put", "main", "base.properties", "bad.properties"]).exits(1).says("bad.properties:3:25");
    let bad = File::open(service.sandbox.path().join("bad.properties")).unwrap();
    Output::of(from_stdin.stdin(bad)).exits(1).says("standard input:3:25");
    let refused = service.run(&["config", "put", "main", "bad.properties", "--format", "json"]).exits(1).json();
    assert_eq!(refused["findings"][0]["rule"], "out-of-range");
    let layered = ["config", "put", "main", "base.properties", "over.properties", "--expected-revision"];
    service.run(&[&layered[..], &["0"]].concat()).exits(1).says("is at revision 1");
    service.run(&[&layered[..], &["1"]].concat()).ok().says("Stored main@2");

    let change = "live log.retention.ms 86400000 (1 day) → 172800000 (2 days)";
    assert!(!service.run(&["config", "diff", "main@1", "main@2"]).ok().says(change).stdout.contains("partitions"));
    service.run(&["config", "diff", "main"]).ok().says(change);
    service.run(&["config", "diff", "main", "main@2"]).ok().says("No setting differs");
    let history = service.run(&["config", "history", "main", "--limit", "1", "--format", "json"]).ok().json();
    assert_eq!((history["items"].as_array().unwrap().len(), &history["items"][0]["revision"]), (1, &json!(2)));

    service.run(&["config", "delete", "main"]).ok();
    service.run(&["config", "show", "main"]).exits(1).says("no configuration `main`");
}

#[test]
fn output_is_safe_for_terminals_and_pipes() {
    let service = Service::serve(&[]);
    service.sandbox.write("a.properties", "num.partitions=3\n");
    let description = "clear\x1b[2J the screen,\nthen say something that is much too long for a narrow terminal";
    service.run(&["config", "put", "main", "a.properties", "-m", description]).ok();
    let history = || service.command(&["config", "history", "main"]);

    let plain = Output::of(history().env_remove("COLUMNS").env_remove("CLICOLOR_FORCE"))
        .ok()
        .says(r"clear\u{1b}[2J the screen,\nthen");
    assert!(!plain.stdout.contains('\x1b') && plain.stdout.lines().count() == 2, "{}", plain.stdout);
    let coloured = Output::of(history().env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).ok().stdout;
    assert!(coloured.contains("\x1b[") && !coloured.contains("\x1b[2J"), "{coloured:?}");
    assert!(!Output::of(history().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")).ok().stdout.contains('\x1b'));
    for columns in [40, 80] {
        let narrow = Output::of(history().env("COLUMNS", columns.to_string())).ok().says("a narrow terminal").stdout;
        assert!(narrow.lines().all(|line| line.chars().count() <= columns), "{narrow}");
    }

    let (reader, closed) = io::pipe().unwrap();
    drop(reader);
    let output = history().stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
    let full = history().stdout(File::options().write(true).open("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&full.stderr).contains("cannot write the output"));
}

#[test]
fn a_token_is_shown_once_and_its_refusals_are_audited() {
    let service = Service::serve(&[]);
    service.sandbox.write("a.properties", "num.partitions=3\n");
    let secret = service.run(&["token", "create", "ci", "--role", "viewer", "--expires", "30d"]).ok().stdout;
    let as_ci = |args: &[&str]| Output::of(service.command(args).env("KAFCONF_TOKEN", secret.trim()));
    as_ci(&["config", "list"]).ok();
    as_ci(&["config", "put", "main", "a.properties"]).exits(1).says("editor");

    let listed = service.run(&["token", "list"]).ok().says("ci viewer all clusters");
    let audited = service.run(&["audit", "--actor", "ci"]).ok().says("ci revision.create main, refused");
    assert!(!(listed.text() + &audited.text()).contains(secret.trim()));
    service.run(&["token", "revoke", "ci"]).ok();
    as_ci(&["config", "list"]).exits(1).says("revoked");

    let aws = service.run(&["token", "create", "tf", "--role", "operator", "--aws", "--format", "json"]).ok().json();
    assert!(["token", "access_key_id", "secret_access_key"].iter().all(|field| aws[field].is_string()), "{aws}");
}

#[test]
fn clusters_are_registered_changed_and_removed() {
    let service = Service::serve(&[]);
    let nobody = format!("127.0.0.1:{}", free_ports(1));
    service.run(&["cluster", "add", "gone", "--bootstrap", &nobody]).ok().says(&format!("cannot connect to {nobody}"));
    let http = service.url.trim_start_matches("http://");
    service.run(&["cluster", "add", "web", "--bootstrap", http]).exits(2).says("it speaks HTTP");
    service.run(&["drift", "gone"]).exits(2);
    service.run(&["cluster", "import", "gone", "main"]).exits(2);
    service.run(&["cluster", "add", "prod", "--fleet"]).ok().says("--agent prod/1");
    service.run(&["cluster", "show", "prod"]).ok().says("no node answers");

    let accepted = || service.get("/v1/clusters/prod").json()["accepted_risks"].take();
    service.run(&["cluster", "set", "prod", "--accept", "small-quorum"]).ok();
    assert_eq!(accepted(), json!(["small-quorum"]));
    service.run(&["cluster", "set", "prod", "--fleet"]).ok();
    assert_eq!(accepted(), json!(["small-quorum"]));
    service.run(&["cluster", "set", "prod"]).ok().says("accept no risk");
    assert_eq!(accepted(), json!([]));

    service.run(&["cluster", "list"]).ok().says("prod fleet");
    service.run(&["cluster", "remove", "prod"]).ok();
    service.run(&["drift", "prod"]).exits(1).says("no cluster `prod`");
    service.run(&["rollout", "watch", "nothing"]).exits(1).says("no rollout `nothing`");
}
