//! Files as people save them.

use kafconf_validator::Platform::{Kafka, Msk};
use kafconf_validator::{MAX_BYTES, MAX_ENTRIES, Parsed, check, draw, redact, settings};

use crate::generate::BROKER;
use crate::{assert_found, brief, node, problems, shared};

const EXAMPLE: &str = include_str!("../../../examples/msk.properties");

pub fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn shared_settings_mean_the_same_however_they_are_saved() {
    let clean = format!("{EXAMPLE}log.roll.ms=0\n");
    let marked = format!("\u{FEFF}{clean}");
    let saved: [Vec<u8>; 12] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('=', ": ").into(),
        clean.replace('=', " = ").replace('\n', " \t\n    ").into(),
        clean.replace('=', "=\\\n  ").into(),
        clean.trim_end().into(),
        [b"# \xBA\xEA\xB7\xCE\xC4\xBF \x85 C:\\users \\\n", clean.as_bytes()].concat(),
        format!("# 브로커 설정\n{clean}").into(),
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked.replace('\n', "\r\n"), u16::to_be_bytes),
        utf16(&clean, u16::to_le_bytes),
    ];
    let findings = |bytes: &[u8]| check(bytes, &shared(Msk, "4.2")).findings.iter().map(brief).collect::<Vec<_>>();
    assert_eq!(settings(clean.as_bytes()).len(), 17);
    for bytes in saved {
        assert_eq!(settings(&bytes), settings(clean.as_bytes()), "{}", bytes.escape_ascii());
        assert_eq!(findings(&bytes), findings(clean.as_bytes()), "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_node_file_is_read_as_kafka_reads_it() {
    let options = node("4.2");
    let marked = format!("\u{FEFF}{BROKER}");
    assert!(Parsed::read(marked.as_bytes()).is_node_file());
    assert_found(&problems(&marked, &options), "error[wrong-encoding] process.roles...byte order mark");
    assert_found(&problems(utf16(&marked, u16::to_le_bytes), &options), "error[wrong-encoding]...UTF-16");
    assert_eq!(problems(format!("\u{FEFF}# A broker\n{BROKER}"), &options), []);
    assert_found(&problems(format!("{BROKER}broker.rack=zürich"), &options), "warning[wrong-encoding] broker.rack");
    assert_eq!(problems([BROKER.as_bytes(), b"broker.rack=z\xFCrich"].concat(), &options), []);
}

#[test]
fn each_wrong_form_gets_one_message_that_names_the_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"{\n  \"num.partitions\": 3,\n  \"num.io.threads\": 8\n}", "error[wrong-format]...JSON"),
        (b"config:\n  num.partitions: 3\n  num.io.threads: 8\n", "error[wrong-format]...YAML"),
        (b"---\nnum.partitions: 3\n", "error[wrong-format]...YAML"),
        (b"server.properties: |\n  num.partitions=3\n", "error[wrong-format]...YAML"),
        (b"bnVtLnBhcnRpdGlvbnM9Mwpu\ndW0uaW8udGhyZWFkcz04Cg==\n", "error[wrong-format]...base64"),
        (b"KAFKA_NUM_PARTITIONS=3\nexport KAFKA_NUM_IO_THREADS=8\n", "error[wrong-format]...environment variables"),
        (b"<?xml version=\"1.0\"?>\n<properties/>", "error[wrong-format]...XML"),
        (b"\x1F\x8B\x08\0\0\0\0\0\n\x03\xCB+\xCD", "error[wrong-format]...not text"),
        (b"Production settings\nnum.partitions=3\n", "[stray-line]...begin a title"),
        (b"Settings:\n  num.partitions=3\n", "[stray-line]"),
        (b"[kafka]\nnum.partitions=3\n", "[stray-line]"),
        (b"// num.io.threads=8\nnum.partitions=3\n", "[stray-line]"),
        (b"NUM.PARTITIONS=3\n", "[wrong-case]...case-sensitive"),
        ("num.partitions\u{A0}= 3\n".as_bytes(), "error[lookalike-character] num.partitions...non-breaking space"),
        (b"num.partitions=\xA03\n", "error[lookalike-character] num.partitions...non-breaking space"),
        (
            "replica.selector.class ＝ a.B\n".as_bytes(),
            "error[lookalike-character] replica.selector.class...full-width `=`",
        ),
        ("num.partitions ＝ 3\n".as_bytes(), "error[lookalike-character] num.partitions...full-width `=`"),
        ("num.io.threads=8\n\u{FEFF}num.partitions=3\n".as_bytes(), "error[lookalike-character]...byte order mark"),
    ];
    for (bytes, expected) in cases {
        for platform in [Msk, Kafka] {
            let found = check(bytes, &shared(platform, "4.2")).findings;
            assert_found(&found, expected);
            assert_eq!(found.len(), 1, "{found:#?}");
        }
    }
}

#[test]
fn the_limits_are_named() {
    let options = shared(Kafka, "4.2");
    assert_eq!(problems(vec![b'#'; MAX_BYTES], &options), []);
    assert_found(&problems(vec![b'#'; MAX_BYTES + 1], &options), "error[too-large]...1 MiB");
    let entries = |count: usize| (0..count).map(|number| format!("confluent.key{number}=1\n")).collect::<String>();
    assert_eq!(problems(entries(MAX_ENTRIES), &options), []);
    assert_found(&problems(entries(MAX_ENTRIES + 1), &options), "error[too-large]...10,000 entries");
}

#[test]
fn a_secret_is_refused_in_shared_settings_and_never_shown() {
    let jaas = "listener.name.a.plain.sasl.jaas.config=a.Module required";
    for text in [
        "ssl.key.password=hunter2".to_owned(),
        "ssl.key.password=hunter2\nssl.key.password=${env:KEY}".to_owned(),
        "ssl.key.password=${env:KEY}hunter2".to_owned(),
        "ssl.key.password=\\\n  hunter2\\u".to_owned(),
        "SSL.KEY.PASSWORD=hunter2".to_owned(),
        "ssl.key.pasword=hunter2".to_owned(),
        "ssl.key.password＝hunter2".to_owned(),
        "ssl.key.password\u{A0}hunter2".to_owned(),
        "rsm.config.aws.secret.access.key=hunter2".to_owned(),
        "num.partitions=1 \\\nssl.key.password=hunter2".to_owned(),
        format!("{jaas} username=\"${{env:USER}}\" password=\"hunter2\";"),
        format!("{jaas}\n  username=\"a\" password=\"hunter2\"\n  user_a=\"hunter2\";"),
    ] {
        for options in [shared(Kafka, "4.2"), shared(Msk, "3.6.0"), node("4.2")] {
            let report = check(text.as_bytes(), &options);
            let shown =
                format!("{report:?}{}{}", draw("a", text.as_bytes(), &report.findings, false), redact(text.as_bytes()));
            assert!(!shown.contains("hunter2"), "{shown}");
            assert_eq!(
                report.findings.iter().any(|finding| finding.rule == "inline-secret"),
                options != node("4.2"),
                "{text}"
            );
        }
    }
    let references =
        format!("ssl.key.password=${{file:/a:b}}\n{jaas} username=\"a\" password=\"${{env:P}}\";\nmy.use.token=true");
    assert_eq!(problems(&references, &shared(Kafka, "4.2")), []);
    assert_eq!(redact(references.as_bytes()), references);
}
