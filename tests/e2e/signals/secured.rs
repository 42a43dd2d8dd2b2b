//! The signals on a cluster with TLS, SASL and ACLs, and no agents.

use super::{TOPIC, ends, rollout, signal, start};
use crate::secured::{Listener, PASSWORD, Secured, sasl};
use crate::support::wait_until;

#[test]
fn a_secured_cluster_is_probed_and_a_foreign_key_store_is_undone() {
    let cluster = Secured::start();
    cluster.grant_least_acls();
    cluster.kafka.create_topic(TOPIC, 1, 1, &[]);
    cluster.kafka.commit("billing", TOPIC, 0, 0);
    cluster.add(&cluster.address(Listener::Sasl), &sasl("SCRAM-SHA-512", "least", PASSWORD)).ok();
    cluster.service.run(&["cluster", "set", "c", "--probe", "on", "--bake", "3s"]).ok();
    the_probe_waits_for_its_rights(&cluster);
    a_key_store_from_another_authority_is_undone(&cluster);
}

fn the_probe_waits_for_its_rights(cluster: &Secured) {
    let service = &cluster.service;
    let id = start(service, "c", "compression.type=lz4");
    wait_until("the probe names the ACLs to grant", || {
        rollout(service, &id)["signals"].to_string().contains("with the prefix `__kafconf_probe`")
    });
    let waiting = rollout(service, &id);
    assert_eq!((&waiting["state"], &signal(&waiting, "probe")["state"]), (&"running".into(), &"unknown".into()));

    for (operation, kind) in [("CREATE", "TOPIC"), ("WRITE", "TOPIC"), ("READ", "TOPIC"), ("READ", "GROUP")] {
        cluster.kafka.acl("User:least", true, operation, kind, "__kafconf_probe*");
    }
    let done = ends(service, &id, "succeeded", &[]);
    assert_eq!((&done["options"]["bake_seconds"], &signal(&done, "probe")["state"]), (&3.into(), &"well".into()));
    service.run(&["rollout", "show", &id]).ok().says("joined a group and committed");
}

fn a_key_store_from_another_authority_is_undone(cluster: &Secured) {
    let service = &cluster.service;
    // Kafka takes a new key store only for the same name, so the second one is made where the first is out of the way.
    service.sandbox.shell("mv broker-store.pem ours.pem");
    service.sandbox.certificate("broker", Some("stranger"));
    service.sandbox.shell("mv broker-store.pem foreign.pem && mv ours.pem broker-store.pem");
    let foreign = service.sandbox.path().join("foreign.pem");
    let text = format!("compression.type=lz4\nlistener.name.sasl.ssl.keystore.location={}", foreign.display());
    ends(service, &start(service, "c", &text), "rolled_back", &["fresh connection", "is not trusted"]);
    assert_eq!(service.get("/v1/clusters/c").json()["nodes"][0]["ready"], true);
}
