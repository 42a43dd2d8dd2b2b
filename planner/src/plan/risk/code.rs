//! The risks, by the codes under which they are accepted.

use std::str::FromStr;

use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumMessage};
use utoipa::ToSchema;

use crate::Exposure;

/// Harm that a person may accept by its code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Risk {
    pub code: RiskCode,
    pub message: String,
    #[serde(default)]
    pub topics: Vec<String>,
    /// As `topic-3`, where the risk concerns only some partitions of a topic.
    #[serde(default)]
    pub partitions: Vec<String>,
    /// For `retention-shortened`: the topics that lose records now.
    #[serde(default)]
    pub exposure: Vec<Exposure>,
    /// The groups that it concerns, where Kafka can tell.
    #[serde(default)]
    pub groups: Vec<String>,
}

vocabulary! {
    #[derive(EnumMessage)]
    pub enum RiskCode in "kebab-case" or Unrecognized {
        #[strum(message = "Without controlled shutdown, a broker stops while it still leads partitions. They can be \
                           neither read nor written until the controller misses it, which takes the broker's session \
                           time-out. Set `controlled.shutdown.enable=true`; the restart that brings that in is the \
                           last abrupt one.")]
        AbruptStop,
        #[strum(message = "Clients that are let in today may be denied: what has no ACL is closed, a super user is \
                           dropped, or clients get other names than their ACLs know. Give each application its ACLs \
                           first, under the old name and the new.")]
        AccessNarrowed,
        #[strum(message = "A signal that would watch the rollout is bad, or cannot be read, before anything has \
                           changed, so it could not tell whether the change does harm. Mend what it names. If the \
                           change is the cure, accept the risk: that signal then counts only once it has been well. \
                           It is also raised for keeping values that may be refusing clients, after their rollout was \
                           aborted or failed: no signal sees a client that is refused already.")]
        AlreadyUnhealthy,
        #[strum(message = "A broker was asked to read its stores again, and a handshake shows no new certificate. Its key \
                           store has not been replaced, or Kafka has refused the new one, which it only logs: it must have \
                           the same names, and between brokers an authority that they trust. Accept this where only the \
                           trust store or the key store of another listener is new, or the broker has its certificate \
                           already.")]
        CertificateUnchanged,
        #[strum(message = "Adding `compact` to the cleanup policy removes older records of each key and refuses \
                           records without one. Adding `delete` removes records past their retention. Neither can \
                           be undone. Give each topic that must not change a `cleanup.policy` of its own first.")]
        CleanupPolicyChanged,
        #[strum(message = "The change tightens what clients may do: sizes, timestamps, sessions, time-outs, \
                           connections, mechanisms or protocols. Kafka stays healthy while it refuses those that go \
                           beyond the new limit. Check the clients that the plan names, or give topics a limit of \
                           their own first. Accepting this leaves the signals on, so harm that they see still fails \
                           the rollout.")]
        ClientsRefused,
        #[strum(message = "Some partitions have fewer replicas, or fewer in sync, than the new \
                           `min.insync.replicas`. They refuse `acks=all` writes, or on newer releases take them \
                           without the durability that the setting promises. Add replicas, or give those topics a \
                           `min.insync.replicas` of their own first.")]
        MinIsrAboveReplicas,
        #[strum(message = "With a lower `min.insync.replicas`, an `acks=all` write is acknowledged with fewer \
                           copies, so fewer failures can lose it. Give topics that need the old guarantee a value \
                           of their own first.")]
        MinIsrLowered,
        #[strum(message = "Where the replication factor is not above `min.insync.replicas`, no replica can be \
                           spared. While one broker restarts or is down, `acks=all` writes fail, offset commits \
                           stall and `acks=1` records stay hidden from consumers. Keep one more replica than writes \
                           need.")]
        NoIsrHeadroom,
        #[strum(message = "Kafka takes the value, and nodes may then exit, be fenced, fall out of sync or run out of \
                           memory, files or disk; or nodes with the old and the new value cannot work together. Check \
                           the unit and the keys that go with it, or split the change as the plan says.")]
        NodesDisrupted,
        #[strum(message = "Consumer groups that have been empty for longer than the new `offsets.retention.minutes` \
                           lose their committed offsets for good, and start again from their `auto.offset.reset`. \
                           Check for idle groups first.")]
        OffsetsRetentionShortened,
        #[strum(message = "Kafka deletes what falls outside the new retention at its next check, on every broker, \
                           so no canary protects and no rollback brings it back. Let lagging groups catch up, or \
                           give topics that must keep their records a retention of their own first.")]
        RetentionShortened,
        #[strum(message = "A partition with one replica can be neither read nor written while its broker restarts. \
                           Raise its replication factor first, or accept the outage.")]
        SingleReplicaOffline,
        #[strum(message = "A quorum of one or two controllers has no majority while one restarts. Meanwhile no \
                           leader is elected and no metadata changes. Run three controllers, or accept the outage.")]
        SmallQuorum,
        #[strum(message = "Kafka forgets something that clients rely on, such as idle producers and transactional \
                           ids, or stamps records otherwise. Putting the old value back does not undo that, so the \
                           change goes last. Check the clients that pause for long, or that search by time.")]
        StateLost,
        #[strum(message = "Strimzi's operator takes back every dynamic setting that its `Kafka` resource lacks, within two \
                           minutes. A rollout would succeed and then be undone, and undoing a longer retention deletes \
                           records. Make the change in that resource, or pause its reconciliation first.")]
        StrimziReverts,
        #[strum(message = "With unclean leader election, a replica that is behind may become leader when no in-sync \
                           one is left. The records that it lacks are then lost, acknowledged or not. Turn it on \
                           only for the topics that prefer availability to their data.")]
        UncleanElection,
        #[strum(message = "MSK needs no broker's answer to attach an earlier configuration, so a rollback can go ahead \
                           while kafconf is shut out, a broker is down or replicas are out of sync. MSK then restarts \
                           the brokers without kafconf's gate, and a partition whose last replica in sync restarts is \
                           offline meanwhile. Accept it where the change that you undo is the cause.")]
        UngatedRestart,
    }
}

impl Risk {
    pub fn new(code: RiskCode, message: String) -> Self {
        Self { code, message, topics: Vec::new(), partitions: Vec::new(), exposure: Vec::new(), groups: Vec::new() }
    }
}

impl RiskCode {
    pub const ALL: [Self; Self::COUNT] = Self::KNOWN;

    /// The stable name by which it is accepted.
    pub fn code(self) -> &'static str {
        self.as_str()
    }

    /// What happens, and how to avoid it.
    pub fn explanation(self) -> &'static str {
        self.get_message().unwrap_or("A newer kafconf has added this risk. Its message in the plan says more.")
    }
}

impl FromStr for RiskCode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_word(text)
            .ok_or_else(|| format!("{text:?} is not a risk; the risks are {}", Self::ALL.map(Self::code).join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_risk_has_an_explanation() {
        for code in RiskCode::ALL {
            assert!(code.get_message().is_some(), "{code} needs `#[strum(message = ...)]`");
        }
    }
}
