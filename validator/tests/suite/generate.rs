//! Node files from a seed: a sound file with a few lines after it, which win over its own.

use fastrand::Rng;
use kafconf_validator::Release;

pub const BROKER: &str = include_str!("../files/broker.properties");
pub const CONTROLLER: &str = include_str!("../files/controller.properties");
pub const COMBINED: &str = include_str!("../files/combined.properties");
pub const ZOOKEEPER: &str = include_str!("../files/zookeeper.properties");

/// A generated file, and the part of it that is worth showing.
pub struct Case {
    pub file: String,
    pub change: String,
}

/// A row of the catalog, read from its file rather than through the code under test.
struct Row {
    name: String,
    kind: String,
    default: String,
    accepts: String,
}

pub fn cases(release: Release, seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let rows = rows(release);
    let mut changes: Vec<String> =
        rows.iter().flat_map(|row| values(row).into_iter().map(|value| format!("{}={value}\n", row.name))).collect();
    changes.extend((0..1500).map(|_| pair(rng, &rows)));
    let mut cases: Vec<Case> = changes.into_iter().map(|change| on_base(rng, release, &change, &[])).collect();
    cases.extend((0..2500).map(|_| shape(rng, release)));
    cases
}

fn rows(release: Release) -> Vec<Row> {
    let path = format!("{}/catalog/kafka-{release}.tsv", env!("CARGO_MANIFEST_DIR"));
    let row = |line: &str| {
        let cells: Vec<&str> = line.split('\t').collect();
        Row { name: cells[0].into(), kind: cells[1].into(), default: cells[2].into(), accepts: cells[4].into() }
    };
    std::fs::read_to_string(path).unwrap().lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

/// Values at and past a key's edges, and of the wrong type.
fn values(row: &Row) -> Vec<String> {
    let fixed: &[&str] = match row.kind.as_str() {
        "BOOLEAN" => &["true", "FALSE ", "yes", ""],
        "SHORT" => &["-32769", "-2", "-1", "0", "1", "32767", "32768", "1.0", ""],
        "INT" => &["-2147483648", "-2", "-1", "0", "+1", "2147483647", "2147483648", "1e3", ""],
        "LONG" => &["-2", "-1", "0", "1", "9223372036854775807", "9223372036854775808", "7d", ""],
        "DOUBLE" => &["-0.1", "0", ".5f", "1", "1.1", "1e400", "NaN", "inf", "half", ""],
        "CLASS" => &["", "not a class", "com.example.Missing"],
        _ => &["", "word", "a,,b", "a,a", "a:1", "\"quoted\"", "-1"],
    };
    let mut values: Vec<String> = fixed.iter().map(|value| value.to_string()).collect();
    if !row.default.starts_with('(') {
        values.push(row.default.clone());
    }
    let mut parts = row.accepts.split(' ');
    match parts.next().unwrap() {
        "range" => {
            let edges = parts.filter_map(|edge| edge.parse::<f64>().ok());
            values.extend(edges.flat_map(|edge| [edge - 1.0, edge, edge + 1.0]).map(|number| number.to_string()));
        }
        "one-of" | "one-of-any-case" | "list" | "protocol-version" => {
            for word in parts.next().unwrap().split(',') {
                let short = word.split('-').next().unwrap();
                values.extend([
                    word.into(),
                    word.to_lowercase(),
                    word.to_uppercase(),
                    format!("{word},{word}"),
                    format!("{short}.1"),
                ]);
            }
        }
        _ => {}
    }
    values.sort();
    values.dedup();
    values
}

/// A number set at or next to the default of a related one, and often that one too.
fn pair(rng: &mut Rng, rows: &[Row]) -> String {
    let numbers: Vec<(&str, i64)> =
        rows.iter().filter_map(|row| Some((row.name.as_str(), row.default.parse().ok()?))).collect();
    let (first, _) = *rng.choice(&numbers).unwrap();
    let shared = |name: &str| name.split('.').filter(|word| first.split('.').any(|own| own == *word)).count();
    let mut related: Vec<_> = numbers.iter().filter(|(name, _)| *name != first).collect();
    related.sort_by_cached_key(|(name, _)| std::cmp::Reverse(shared(name)));
    let (second, default) = *related[rng.usize(..5)];
    let mut near = || default.saturating_add(rng.i64(-1..=1));
    let (one, other) = (near(), near());
    if rng.bool() { format!("{first}={one}\n") } else { format!("{first}={one}\n{second}={other}\n") }
}

/// Settings that say who a node is and where it listens, each with values that are right for some role or for none.
const SHAPES: &[(&str, &[&str])] = &[
    ("process.roles", &["broker", "controller", "broker,controller", "controller, broker", "broker,broker", ""]),
    ("node.id", &["1", "11", "-1", "0", "1001"]),
    ("broker.id", &["1", "11", "-1", "-2", "1001"]),
    ("broker.id.generation.enable", &["false"]),
    ("zookeeper.connect", &["zk:2181", ""]),
    ("zookeeper.metadata.migration.enable", &["true"]),
    (
        "controller.quorum.voters",
        &[
            "1@a:9093",
            "11@a:9093,2@b:9093",
            "1@[::1]:9093",
            "1@0.0.0.0:0",
            "1@a",
            "a:9093",
            "x@a:1",
            "1@a:70000",
            "1@a:1,",
            "1@a:1 2@b:1",
            "1@PLAINTEXT://a:1",
            "",
        ],
    ),
    ("controller.quorum.bootstrap.servers", &["a:9093", "a:9093,b:9093", "1@a:9093", "a", "a:70000"]),
    ("controller.quorum.auto.join.enable", &["true"]),
    (
        "controller.listener.names",
        &[
            "CONTROLLER",
            "controller",
            "CONTROLLER,OTHER",
            "CONTROLLER, OTHER",
            "OTHER,CONTROLLER",
            "CONTROLLER,",
            "CONTROLLER,CONTROLLER",
            "SSL",
            "PLAINTEXT",
            "INTERNAL",
            "",
        ],
    ),
    (
        "listener.security.protocol.map",
        &[
            "INTERNAL:PLAINTEXT",
            "internal:ssl,controller:plaintext,other:ssl,plaintext:plaintext",
            "INTERNAL:SASL_SSL,CONTROLLER:SSL,OTHER:SSL,",
            "INTERNAL:SSL,internal:SSL,CONTROLLER:SSL",
            "INTERNAL:SSL,INTERNAL:SSL,CONTROLLER:SSL",
            "INTERNAL:TLS,CONTROLLER:SSL",
            "INTERNAL=SSL",
        ],
    ),
    ("inter.broker.listener.name", &["INTERNAL", "internal", "CONTROLLER", "PLAINTEXT", "OTHER", "NONE"]),
    ("security.inter.broker.protocol", &["PLAINTEXT", "SSL", "SASL_SSL", "ssl"]),
    ("control.plane.listener.name", &["OTHER", "INTERNAL", "CONTROLLER"]),
    ("early.start.listeners", &["CONTROLLER", "INTERNAL", "internal", "OTHER"]),
    ("sasl.enabled.mechanisms", &["PLAIN", "GSSAPI,PLAIN", ""]),
    ("listener.name.internal.sasl.enabled.mechanisms", &["PLAIN", "GSSAPI"]),
    ("sasl.mechanism.inter.broker.protocol", &["PLAIN", "plain"]),
    ("inter.broker.protocol.version", &["0.10.0-IV0", "0.11.0", "2.8", "3.0", "3.3", "3.4", "3.7-IV1"]),
    ("log.message.format.version", &["0.9.0", "0.10.2", "2.8"]),
    ("offsets.topic.compression.codec", &["4"]),
    ("log.dirs", &["/a,/b", "/a,/a", ",", "/a,"]),
    ("cordoned.log.dirs", &["*", "/a", "*,/a", "/var/lib/kafka"]),
    ("remote.log.storage.system.enable", &["true"]),
    ("max.connections.per.ip", &["0"]),
    ("max.connections.per.ip.overrides", &["a:1", "a:b", "a/8:1", "::1:5", "a:1,,b:1"]),
    ("group.coordinator.rebalance.protocols", &["classic,consumer", "consumer", "classic,share"]),
    ("group.consumer.assignors", &["range", "range,range", "range,uniform,range", "sticky"]),
    ("group.share.assignors", &["simple,simple"]),
];

fn shape(rng: &mut Rng, release: Release) -> Case {
    let mut change = String::new();
    let mut dropped = Vec::new();
    for _ in 0..rng.usize(1..=4) {
        let (key, values) = *rng.choice(SHAPES).unwrap();
        match rng.u8(..10) {
            0 => change += &format!("listeners={}\n", listeners(rng)),
            1 => change += &format!("advertised.listeners={}\n", listeners(rng)),
            2 => dropped.push(key),
            3 => dropped.push(
                *rng.choice(&[
                    "listeners",
                    "advertised.listeners",
                    "listener.security.protocol.map",
                    "inter.broker.listener.name",
                ])
                .unwrap(),
            ),
            _ => change += &format!("{key}={}\n", rng.choice(values).unwrap()),
        }
    }
    on_base(rng, release, &change, &dropped)
}

fn listeners(rng: &mut Rng) -> String {
    let mut names = vec!["INTERNAL", "CONTROLLER", "OTHER", "PLAINTEXT", "SSL", "internal", "INTERNAL", "CONTROLLER"];
    if rng.bool() {
        rng.shuffle(&mut names);
    } else if rng.bool() {
        names.remove(0);
    }
    names.truncate(rng.usize(1..=3));
    let listener = |(place, name)| {
        let host = rng.choice(["", "", "host", "host", "0.0.0.0", "127.0.0.1", "[::1]"]).unwrap();
        match rng.u8(..40) {
            0 => format!("{host}:9092"),
            1 => format!("{name}://{host}"),
            2 => format!("{name}://a b:9092"),
            3 => format!("{name}://{host}:99999999999"),
            4 => format!("{name}://{host}:0"),
            5..=9 => format!("{name}://{host}:9092"),
            _ => format!("{name}://{host}:{}", 9092 + place),
        }
    };
    names.into_iter().enumerate().map(listener).collect::<Vec<_>>().join(",")
}

fn on_base(rng: &mut Rng, release: Release, change: &str, dropped: &[&str]) -> Case {
    let bases = [("zookeeper", ZOOKEEPER), ("broker", BROKER), ("controller", CONTROLLER), ("combined", COMBINED)];
    let (name, base) = bases[rng.usize(usize::from(release.major >= 4)..bases.len())];
    let kept = base.lines().filter(|line| !dropped.contains(&line.split('=').next().unwrap()));
    Case {
        file: kept.map(|line| format!("{line}\n")).collect::<String>() + change,
        change: format!("{name} without {dropped:?}: {}", change.replace('\n', " | ")),
    }
}
