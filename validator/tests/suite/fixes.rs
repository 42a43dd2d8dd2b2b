//! `--fix`.

use kafconf_validator::Platform::Kafka;
use kafconf_validator::{Options, fix, java_properties};

use crate::files::utf16;
use crate::generate::BROKER;
use crate::{node, problems, shared};

#[track_caller]
fn assert_fixed(options: &Options, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) {
    let fixed = fix(before.as_ref(), options);
    assert_eq!(fixed.bytes.escape_ascii().to_string(), after.as_ref().escape_ascii().to_string());
    assert!(!fixed.findings.is_empty());
    assert_eq!(problems(&fixed.bytes, options), []);
}

#[test]
fn what_has_one_reading_is_rewritten() {
    for (before, after) in [
        ("log.retention.ms = 7d  \n", "log.retention.ms = 604800000  \n"),
        ("log.retention.hours: \"3 days\"", "log.retention.hours: 72"),
        ("log.segment.bytes=512MiB", "log.segment.bytes=536870912"),
        ("message.max.bytes=1.048576e+07", "message.max.bytes=10485760"),
        ("message.max.bytes=10,485,760", "message.max.bytes=10485760"),
        ("delete.topic.enable=yes", "delete.topic.enable=true"),
        ("compression.type=ZSTD", "compression.type=zstd"),
        ("log.cleanup.policy=delete,", "log.cleanup.policy=delete"),
        ("Num.Partitions=3", "num.partitions=3"),
        ("num.partitions＝３", "num.partitions=3"),
        ("num.partitions ＝ 3", "num.partitions = 3"),
        ("\u{A0}num.partitions\u{A0}=\u{A0}3", " num.partitions =3"),
        ("# a\r\n  num.partitions='3' # 세 개\r\n", "# a\r\n  # 세 개\r\n  num.partitions=3\r\n"),
        ("# a\nnum.partitions=3\n# b\nnum.partitions=3\n", "# a\n# b\nnum.partitions=3\n"),
    ] {
        assert_fixed(&shared(Kafka, "4.2"), before, after);
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_left() {
    for text in [
        "log.segment.bytes=1GB",
        "log.retention.ms=1m",
        "log.retention.hours=90min",
        "message.max.bytes=1.000",
        "log.segment.bytes=1.07E+09",
        "log.retention.byte=1",
        "num.partitions=3\nnum.partitions=4",
        "num.partitions=3\nNUM.PARTITIONS=4",
        "Num.partitions=3\nNUM.PARTITIONS=4",
        "ssl.keystore.location=/a # b",
        "ssl.key.password=\"a\"",
        "replica.lag.time.max.ms=1",
        "# kafconf: allow wrong-case\nNUM.PARTITIONS=4",
    ] {
        assert_eq!(fix(text.as_bytes(), &shared(Kafka, "4.2")).bytes, text.as_bytes(), "{text}");
    }
}

#[test]
fn the_encoding_stays_unless_kafka_cannot_read_it() {
    let options = shared(Kafka, "4.2");
    assert_fixed(
        &options,
        b"# \xBC\xB3\xC1\xA4\nnum.partitions=3 # \xBC\xBC\n",
        b"# \xBC\xB3\xC1\xA4\n# \xBC\xBC\nnum.partitions=3\n",
    );
    assert_fixed(&options, "\u{FEFF}num.partitions='3'", "\u{FEFF}num.partitions=3");
    let saved = |text| utf16(text, u16::to_be_bytes);
    assert_fixed(&options, saved("\u{FEFF}# é\nnum.partitions='3'"), saved("\u{FEFF}# é\nnum.partitions=3"));

    assert_fixed(&node("4.2"), saved(&format!("\u{FEFF}{BROKER}")), BROKER);
    let fixed = fix(format!("\u{FEFF}{BROKER}broker.rack=zürich").as_bytes(), &node("4.2"));
    assert_eq!(java_properties(&fixed.bytes)["broker.rack"], "zürich");
    assert_eq!(java_properties(&fixed.bytes)["process.roles"], "broker");
}
