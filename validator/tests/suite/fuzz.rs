//! A seeded fuzzer for the parser and all that stands on it. `SEED` picks the inputs and `FUZZ_CASES` their number.

use fastrand::Rng;
use kafconf_validator::Platform::{Kafka, Msk};
use kafconf_validator::{
    Parsed, Settings, catalog, check, check_cluster, draw, fix, java_properties, layer, overlay, redact, render,
    settings,
};

use crate::generate::{COMBINED, ZOOKEEPER};
use crate::{node, seed, shared};

const SAMPLES: [&str; 4] = [
    include_str!("../../../examples/msk.properties"),
    include_str!("../files/secured.properties"),
    COMBINED,
    ZOOKEEPER,
];

const PIECES: &[&str] = &[
    "\n",
    "\r",
    "\r\n",
    "\\",
    "\\\n",
    "\\u",
    "\\uD83D",
    "=",
    ":",
    " ",
    "\t",
    "#",
    " # ",
    "\"",
    "'",
    ",",
    "://",
    "@",
    "${",
    "}",
    "$",
    "${env:A}",
    "-",
    "0",
    "7d",
    "e9",
    "9223372036854775807",
    "-9223372036854775808",
    "\u{A0}",
    "＝",
    "３",
    "\u{FEFF}",
    "é",
    "😀",
    "\u{202E}",
    "\x1B[2J",
    "\0",
    "# kafconf: allow ",
    "password=",
    "listener.name.",
    "\nlog.retention.hours=",
    "\nlog.roll.ms=",
    "\nlog.retention.bytes=",
    "\nlog.cleaner.threads=",
    "\nmin.insync.replicas=",
];

fn mutated(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = rng.choice(SAMPLES).unwrap().as_bytes().to_vec();
    for _ in 0..rng.usize(1..8) {
        // Most of what matters happens at the edges of keys and values.
        let from = rng.usize(..=bytes.len());
        let edge =
            bytes[from..].iter().position(|byte| b"=\n".contains(byte)).map_or(from, |at| from + at + rng.usize(..2));
        let at = if rng.bool() { from } else { edge };
        match rng.u8(..10) {
            0 => bytes.insert(at, rng.u8(..)),
            1 => drop(bytes.drain(at..bytes.len().min(at + rng.usize(..40)))),
            2 => bytes.truncate(at),
            _ => drop(bytes.splice(
                at..at,
                (0..rng.usize(1..3)).flat_map(|_| rng.choice(PIECES).unwrap().bytes()).collect::<Vec<_>>(),
            )),
        }
    }
    if rng.u8(..20) == 0 {
        crate::files::utf16(&format!("\u{FEFF}{}", String::from_utf8_lossy(&bytes)), u16::to_le_bytes)
    } else {
        bytes
    }
}

fn exercise(bytes: &[u8], other: &[u8], rng: &mut Rng) {
    let version = rng.choice(Vec::from_iter(catalog::releases())).unwrap().to_string();
    let options = rng.choice([shared(Msk, &version), shared(Kafka, &version), node(&version)]).unwrap();
    let report = check(bytes, &options);
    assert!(report.findings.iter().all(|finding| !finding.message.is_empty() && !finding.help.is_empty()));
    let drawn = draw("file", bytes, &report.findings, false);
    assert!(!drawn.contains(|character: char| character.is_control() && character != '\n'), "{drawn}");
    redact(bytes);
    Parsed::read(bytes).check_upgrade(&options, &"4.4".parse().unwrap());
    check_cluster(&[("a", bytes), ("b", other)], &node(&version));

    let fixed = fix(bytes, &options).bytes;
    assert_eq!(fix(&fixed, &options).bytes, fixed, "a second fix changes nothing");
    assert!(
        !report.valid()
            || report.findings.iter().any(|finding| finding.rule == "wrong-case")
            || check(&fixed, &options).valid()
    );

    let meant = settings(bytes);
    assert_eq!(java_properties(render(&meant).as_bytes()), meant, "Java reads what was rendered");
    let holds = |all: Settings| meant.iter().all(|(key, value)| all.get(key) == Some(value));
    assert!(holds(java_properties(&overlay(other, &meant))), "settings lie over any base file");
    let layered = layer(&[other, bytes]).bytes;
    let is_refused = || check(&layered, &options).findings.iter().any(|finding| finding.rule == "wrong-format");
    assert!(holds(settings(&layered)) || is_refused(), "the last file lies over the others");
}

#[test]
fn no_input_panics_and_the_invariants_hold() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..std::env::var("FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap()) {
        let (bytes, other) = (mutated(rng), mutated(rng));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| exercise(&bytes, &other, rng)));
        assert!(outcome.is_ok(), "input: {}\nother: {}", bytes.escape_ascii(), other.escape_ascii());
    }
}
