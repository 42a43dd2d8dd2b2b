//! What `kafconf serve` has acknowledged survives kills, a full disk, a move to PostgreSQL and later releases.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::postgres::Postgres;
use crate::support::{Reply, Request, Sandbox, Service, repository, wait_until};

const REVISIONS: &str = "/v1/configurations/main/revisions";

fn store(service: &Service, text: &str) -> Reply {
    service.post(REVISIONS, json!({"properties": text}))
}

fn text_of(service: &Service, revision: u64) -> Value {
    service.get(&format!("{REVISIONS}/{revision}")).has_status(200).json()["properties"].take()
}

fn latest(service: &Service) -> u64 {
    service.get(&format!("{REVISIONS}/latest")).has_status(200).json()["revision"].as_u64().unwrap()
}

#[test]
fn eight_writers_lose_nothing_to_sigkill_on_sqlite() {
    write_under_kills(Service::serve(&[]));
}

#[test]
fn eight_writers_lose_nothing_to_sigkill_on_postgres() {
    let postgres = Postgres::launch();
    write_under_kills(Service::serve(&["--database-url", &postgres.create_database()]));
}

fn write_under_kills(mut service: Service) {
    /// Ends the writers, on a panic too.
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (url, token) = (format!("{}{REVISIONS}", service.url), service.token.clone());
    let (acknowledged, done) = (Mutex::new(BTreeMap::new()), AtomicBool::new(false));
    let write = |writer| {
        for attempt in (0..100_000).take_while(|_| !done.load(Ordering::Relaxed)) {
            let text = format!("# writer {writer}, attempt {attempt}\n");
            let Ok(reply) = Request::new("POST", &url).token(&token).json(&json!({"properties": text})).try_send()
            else {
                std::thread::sleep(std::time::Duration::from_millis(10));
                continue;
            };
            let number = reply.has_status(201).json()["revision"].as_u64().unwrap();
            assert_eq!(
                acknowledged.lock().unwrap().insert(number, text),
                None,
                "revision {number} was given out twice"
            );
        }
    };
    std::thread::scope(|scope| {
        let _done = Done(&done);
        for writer in 0..8 {
            scope.spawn(move || write(writer));
        }
        for kill in 0..8 {
            let enough = acknowledged.lock().unwrap().len() + 5 + 3 * kill;
            wait_until("more writes are acknowledged", || acknowledged.lock().unwrap().len() >= enough);
            service.restart();
        }
    });

    let mut acknowledged = acknowledged.into_inner().unwrap();
    for number in 1..=latest(&service) {
        let stored = text_of(&service, number);
        assert!(acknowledged.remove(&number).is_none_or(|text| stored == text), "revision {number} has changed");
    }
    assert_eq!(acknowledged, BTreeMap::new(), "acknowledged revisions are gone");
}

/// A limit on the size of its files stands in for the disk, since making a small one takes privileges.
#[test]
fn a_full_disk_refuses_writes_and_damages_nothing() {
    let mut service = Service::serve(&[]);
    let pid = Pid::from_raw(service.process.pid());
    let limit_files = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    let text = |number: u64| format!("#{number} {}", "x".repeat(100_000));

    limit_files(Some(1 << 20));
    let (number, refusal) =
        (1..100).map(|n| (n, store(&service, &text(n)))).find(|(_, reply)| reply.status != 201).unwrap();
    let problem = refusal.has_status(507).json();
    assert!(number > 1 && problem["detail"].as_str().unwrap().contains("free some space"), "{problem}");
    assert_eq!(latest(&service), number - 1);

    limit_files(None);
    assert_eq!(store(&service, &text(number)).has_status(201).json()["revision"], number);
    service.restart();
    assert!((1..=number).all(|number| text_of(&service, number) == text(number)));
}

#[test]
fn a_backup_moves_sqlite_to_postgres() {
    let old = Service::serve(&[]);
    store(&old, "# café\nnum.partitions=3").has_status(201);
    store(&old, "num.partitions=4").has_status(201);
    let credentials = json!({"properties": "security.protocol=PLAINTEXT"});
    old.post("/v1/clusters", json!({"name": "prod", "fleet": true, "credentials": credentials})).has_status(201);
    let viewer = old.post("/v1/tokens", json!({"name": "vi", "role": "viewer"})).has_status(201).json();
    let file = old.sandbox.write("kafconf.backup", "an older backup");
    old.run(&["backup", &file]).ok().says("key file");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    old.run(&["backup", "missing/kafconf.backup"]).exits(2).says("cannot write");

    let postgres = Postgres::launch();
    let key = old.sandbox.data_dir().join("key");
    let new = Service::serve(&["--database-url", &postgres.create_database(), "--key-file", key.to_str().unwrap()]);
    new.run(&["restore", key.to_str().unwrap()]).exits(1).says("not a usable kafconf backup");
    let restored = new.run(&["restore", &file, "--format", "json"]).ok().json();
    let only_warning = "this service keeps its own token `admin`; the backup's is not valid here";
    assert_eq!((&restored["revisions"], &restored["warnings"]), (&json!(2), &json!([only_warning])));
    new.anonymous("GET", REVISIONS).token(viewer["token"].as_str().unwrap()).send().has_status(200);
    for path in [REVISIONS, &format!("{REVISIONS}/1"), "/v1/configurations"] {
        assert_eq!(new.get(path).has_status(200).json(), old.get(path).json());
    }
    assert_eq!(new.get("/v1/clusters/prod").has_status(200).json()["has_credentials"], true);
    new.run(&["restore", &file]).exits(1).says("--replace");
    assert_eq!(store(&new, "num.partitions=5").has_status(201).json()["revision"], 3);
}

/// Each folder of `tests/fixtures/stored` is what one release left behind. See the README there.
#[test]
fn what_earlier_releases_stored_still_opens() {
    let releases = repository("tests/fixtures/stored");
    let releases: Vec<_> =
        fs::read_dir(releases).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    let postgres = Postgres::launch();
    for release in releases {
        let sandbox = Sandbox::new();
        for file in ["registry.db", "key", "admin-token"] {
            sandbox.write(&format!("kafconf/{file}"), fs::read(release.join(file)).unwrap());
        }
        let upgraded = Service::start(&sandbox, &["serve"], &[]);
        let key = release.join("key");
        let restored =
            Service::serve(&["--database-url", &postgres.create_database(), "--key-file", key.to_str().unwrap()]);
        let outcome = restored.run(&["restore", release.join("backup").to_str().unwrap()]).ok();
        assert!(!outcome.text().contains("key"), "{}", outcome.text());

        let replies: BTreeMap<String, Value> =
            serde_json::from_slice(&fs::read(release.join("replies.json")).unwrap()).unwrap();
        for service in [upgraded, restored] {
            for (path, expected) in &replies {
                assert_includes(&service.get(path).has_status(200).json(), expected, path);
            }
            for path in ["/v1/configurations", "/v1/clusters", "/v1/rollouts", "/v1/tokens", "/v1/audit"] {
                assert_ne!(service.get(path).has_status(200).json()["items"], json!([]), "{path}");
            }
            let next = latest(&service) + 1;
            assert_eq!(store(&service, "# after the upgrade").has_status(201).json()["revision"], next);
            assert!(!service.process.output().text().contains("encrypted with a key"));
        }
    }
}

/// A reply may have gained fields since, but none may have gone or changed.
fn assert_includes(actual: &Value, expected: &Value, at: &str) {
    match (actual, expected) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, field)| assert_includes(&actual[name], field, &format!("{at}.{name}")));
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            actual.iter().zip(expected).for_each(|(actual, expected)| assert_includes(actual, expected, at));
        }
        _ => assert_eq!(actual, expected, "at {at}"),
    }
}
