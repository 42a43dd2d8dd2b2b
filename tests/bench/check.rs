//! `kafconf check` against Kafka's own `KafkaConfig`, each as a whole process, and its growth with a document's size.
//!
//! The JVM is compiled beforehand, tuned for a quick start, and handed the files' bytes, while we read them from disk.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use kafconf_validator::BUNDLED_KAFKA;

use crate::measure::{Goal, in_turns, report, time};
use crate::support::{Output, Sandbox};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../validator/tools");
/// What `cargo install` installs as `kafconf`.
const FULL: &str = env!("CARGO_BIN_EXE_kafconf");
const BROKER: &str = include_str!("../../validator/tests/files/broker.properties");
const SETTINGS: &str = include_str!("../../examples/msk.properties");

pub fn run() {
    let sandbox = Sandbox::new();
    // What a release installs as `kafconf`.
    let small = std::env::var("KAFCONF_BENCH_SMALL").expect("run this through tests/bench/run, which builds it");
    let (small, full) = (&install(&sandbox, &small), &install(&sandbox, FULL));
    let libs = Output::of(Command::new(format!("{TOOLS}/kafka-libs")).arg(BUNDLED_KAFKA)).ok().stdout;
    let class_path = format!("{}/*:{}", libs.trim(), sandbox.path().display());
    Output::of(
        Command::new("javac").args(["-cp", &class_path, "-d"]).arg(sandbox.path()).arg(format!("{TOOLS}/Judge.java")),
    )
    .ok();

    for (work, count, rounds, goal) in
        [("`check` of one file", 1, 21, 300.0), ("`check` of 5,000 files", 5000, 9, 25.0)]
    {
        let texts: Vec<String> = (0..count).map(|number| format!("{SETTINGS}{}", broker(number))).collect();
        let files: Vec<String> = texts
            .iter()
            .enumerate()
            .map(|(number, text)| sandbox.write(&format!("{number}.properties"), text))
            .collect();
        sandbox.write(
            "hex",
            texts
                .iter()
                .map(|text| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n")
                .collect::<String>(),
        );
        let kafka = |_| {
            let mut java = Command::new("java");
            java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"]);
            java.args(["-cp", &class_path, "Judge", "config"]).stdin(File::open(sandbox.path().join("hex")).unwrap());
            time(|| assert_eq!(java.output().unwrap().stdout, b"accepts\n".repeat(count)))
        };
        for (built, program, goal) in
            [("from a release", small, Goal::Faster(goal)), ("from `cargo install`", full, Goal::None)]
        {
            let samples = in_turns(rounds, "ms", |_| check(&sandbox, program, &files), kafka);
            report(&format!("{work}, {built}"), "`KafkaConfig` in one JVM", &samples, goal);
        }
    }

    // Unknown keys cost the most, as each is held against every known name.
    let document = |entries: usize| {
        let text: String = (0..entries).map(|number| format!("log.retention.tier{number}.ms=1\n")).collect();
        [sandbox.write(&format!("{entries}-entries"), text)]
    };
    let (large, usual) = (document(10_000), document(1000));
    let samples = in_turns(5, "ms", |_| check(&sandbox, small, &large), |_| check(&sandbox, small, &usual));
    report("`check` of 10,000 unknown keys", "1,000 of them", &samples, Goal::AtMost(10.0));
}

/// Users run a copy, and the file as the linker wrote it takes a tenth longer to start.
fn install(sandbox: &Sandbox, program: &str) -> String {
    let copy = sandbox.path().join(Path::new(program).file_name().unwrap());
    fs::copy(program, &copy).unwrap();
    copy.to_str().unwrap().to_owned()
}

/// A broker's own lines, without those that the shared settings have too.
fn broker(number: usize) -> String {
    let own = BROKER.lines().filter(|line| !SETTINGS.contains(line.split('=').next().unwrap()));
    own.map(|line| line.replace("11", &(11 + number).to_string()) + "\n").collect()
}

/// The milliseconds that it takes to check valid files and print their findings as JSON.
fn check(sandbox: &Sandbox, program: &str, files: &[String]) -> f64 {
    let mut command = sandbox.command_of(program, &["check", "--platform", "kafka", "--format", "json"]);
    command.args(files).stdout(Stdio::null()).stderr(Stdio::inherit());
    time(|| assert!(command.status().unwrap().success()))
}
