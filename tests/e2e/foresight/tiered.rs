//! Tiered storage, with the plugin of Kafka's own tests and a separate controller.

use super::{DAY_MS, apply, blockers, plan, risk};
use crate::support::{Fleet, Shape, Spec, installed, wait_until};

const RECORDS: u64 = 2000;

#[test]
#[ignore = "long: waits for Kafka to tier segments"]
fn plans_count_tiered_records_and_do_not_hide_them() {
    let fleet = Fleet::with_agents(Spec { nodes: 1, shape: Shape::Separate, kafka_version: None, ..Spec::default() });
    let on = format!(
        "remote.log.storage.system.enable=true\n\
         remote.log.storage.manager.class.name=org.apache.kafka.server.log.remote.storage.LocalTieredStorage\n\
         remote.log.storage.manager.class.path={}\nrsm.config.dir={}\n\
         remote.log.metadata.manager.listener.name=PLAINTEXT\n\
         rlmm.config.remote.log.metadata.topic.replication.factor=1\n\
         rlmm.config.remote.log.metadata.topic.num.partitions=1\n\
         remote.log.manager.task.interval.ms=500\nlog.retention.check.interval.ms=500\nlog.initial.task.delay.ms=500\n",
        installed("tiered/kafka-storage-4.2.2-test.jar").display(),
        fleet.sandbox.path().join("remote").display(),
    );
    // A plugin's keys go to every node. Without them, the switch alone must still reach the controller.
    let switch = plan(&fleet, "remote.log.storage.system.enable=true");
    assert_eq!(switch["changes"][0]["nodes"], serde_json::json!(fleet.nodes()));
    apply(&fleet, &on);

    let kafka = fleet.kafka();
    kafka.create_topic("archive", 1, 1, &[("remote.storage.enable", "true"), ("local.retention.ms", "1000")]);
    kafka.produce("archive", RECORDS as u32, 3 * DAY_MS);
    let first_segment = fleet.directory(1).join("data/archive-0/00000000000000000000.log");
    wait_until("the records to be in tiered storage alone", || !first_segment.exists());
    assert_eq!(kafka.count("archive"), RECORDS);

    // The broker's own disk now holds less than this limit, and tiered storage more.
    let by_size = format!("{on}log.retention.bytes=1000");
    for shorter in [&by_size, &format!("{on}log.retention.hours=24")] {
        let plan = plan(&fleet, shorter);
        let exposure = risk(&plan, "retention-shortened")["exposure"].as_array().unwrap();
        let archive = exposure.iter().find(|topic| topic["topic"] == "archive");
        assert_eq!(archive.map(|topic| &topic["records"]), Some(&RECORDS.into()), "{plan:#}");
    }

    for off in ["", &on.replace("system.enable=true", "system.enable=false")] {
        let plan = plan(&fleet, off);
        assert_eq!(blockers(&plan), ["tiered-topics"]);
        assert!(plan["blockers"][0]["message"].as_str().unwrap().contains("in archive"), "{plan:#}");
    }
    assert_eq!(kafka.count("archive"), RECORDS);
}
