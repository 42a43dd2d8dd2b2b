//! Cordoned nodes, which kafconf leaves alone and counts as away.
//!
//! They are taken out of the observation's nodes. So no step touches one and none waits for one, while the partitions
//! and the quorum still name it, as a replica or a voter that does not answer.

use kafconf_validator::{Mode, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::{Expected, Model};
use crate::{Node, NodeId, Observation, Partition, words};

/// A key in which a node has fallen behind the applied revision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Missed {
    pub key: String,
    /// Null if the revision no longer sets it.
    pub expected: Option<String>,
    /// What the node runs, or would start with.
    pub running: Option<String>,
    /// What its file gives, if an agent tells.
    pub in_file: Option<String>,
}

impl Observation {
    /// Moves these nodes from `nodes` to `cordoned`.
    pub fn cordon(&mut self, ids: &[NodeId]) {
        self.cordoned.extend(self.nodes.extract_if(.., |node| ids.contains(&node.id)));
    }

    pub(crate) fn cordoned_ids(&self) -> Vec<NodeId> {
        self.cordoned.iter().map(|node| node.id).collect()
    }

    /// What keeps a node from being forgotten, with the way out, if anything does.
    pub fn tie_to(&self, id: NodeId) -> Option<String> {
        let whole = self.with_node_back(id);
        let is_replica = |(_, partition): &(_, &Partition)| partition.replicas.contains(&id);
        let held: Vec<_> =
            self.partitions().filter(is_replica).map(|(topic, partition)| topic.id_of(partition)).collect();
        let runs = |node: &Node| node.answers || node.fenced || (node.agent_answers && !node.is_stopped());
        let is_in_the_dark = !self.gaps.is_empty()
            || !self.hidden.is_empty()
            || !self.any_broker_answers()
            || (self.mode == Mode::Kraft && self.quorum.is_none());
        if whole.node(id).is_some_and(runs) {
            Some("it still runs. Move its replicas away and stop it".to_owned())
        } else if !held.is_empty() {
            Some(format!("it holds replicas of {}. Reassign them", words::list(held)))
        } else if self.quorum.iter().flat_map(|quorum| &quorum.voters).any(|voter| voter.id == id) {
            Some("it is a voter of the quorum. Remove it there".to_owned())
        } else if is_in_the_dark {
            Some("kafconf cannot see every partition and voter. `kafconf cluster show` says why; mend that".to_owned())
        } else {
            None
        }
    }

    /// The cluster as it would be seen if this node were not cordoned.
    pub fn with_node_back(&self, id: NodeId) -> Self {
        let mut observation = self.clone();
        observation.nodes.extend(observation.cordoned.extract_if(.., |node| node.id == id));
        observation.nodes.sort_by_key(|node| node.id);
        observation
    }
}

/// Where a node, or its file, differs from `applied`. `None` if neither the node nor an agent tells.
pub fn missed(applied: &Settings, id: NodeId, observation: &Observation) -> Option<Vec<Missed>> {
    let node = observation.node(id).filter(|node| node.config.is_some() || node.agent_answers)?;
    let model = Model::of(observation);
    let expected = Expected::of(applied, &model, observation);
    let (expected, written) = (expected.on(id), &model.node(id)?.written);
    let dropped = written.keys().filter(|key| !expected.contains_key(*key));
    let mut missed = Vec::new();
    for key in expected.keys().chain(dropped) {
        let setting = model.setting(key);
        let Some(slot) = setting.acting().find(|slot| slot.node == id) else { continue };
        let wanted = expected.get(key).map(String::as_str);
        let (running, in_file) = (setting.actual(slot), node.agent.as_ref().and(setting.file(slot)));
        if running != wanted || (slot.agent && in_file != wanted) {
            let [expected, running, in_file] = [wanted, running, in_file].map(|value| value.map(str::to_owned));
            missed.push(Missed { key: key.clone(), expected, running, in_file });
        }
    }
    Some(missed)
}
