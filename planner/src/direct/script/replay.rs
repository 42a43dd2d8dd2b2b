//! Plays steps through on the nodes' whole files and overrides, to see the states that they pass.

use std::collections::BTreeMap;

use kafconf_validator::Settings;

use crate::settings::{Files, Model};
use crate::{NodeId, Observation, Step, StepKind};

/// The cluster after the steps so far.
pub struct Replay<'a> {
    model: &'a Model,
    observation: &'a Observation,
    cluster: Settings,
    /// Only what a step has needed, since a gate asks about one node of many.
    files: BTreeMap<NodeId, Option<Files>>,
    own: BTreeMap<NodeId, Settings>,
    /// The files that restarted nodes have read.
    started: BTreeMap<NodeId, Settings>,
}

static NOTHING: Settings = Settings::new();

impl<'a> Replay<'a> {
    pub fn new(model: &'a Model, observation: &'a Observation) -> Self {
        let (files, own, started) = Default::default();
        Self { model, observation, cluster: model.cluster.clone(), files, own, started }
    }

    /// Makes a step's edits. A node that it restarts has not read them until [`Self::restart`].
    pub fn edit(&mut self, step: &Step) {
        match step.kind {
            StepKind::Write | StepKind::Restart => {
                for &node in &step.nodes {
                    let Some(files) = self.load(node) else { continue };
                    for edit in step.edits.iter().filter(|edit| edit.node == Some(node)) {
                        edit.apply_to(&mut files.written);
                    }
                }
            }
            StepKind::Alter => {
                for edit in &step.edits {
                    let Some(node) = edit.node else {
                        edit.apply_to(&mut self.cluster);
                        continue;
                    };
                    let present = || self.model.node(node).map(|node| node.own.clone()).unwrap_or_default();
                    edit.apply_to(self.own.entry(node).or_insert_with(present));
                }
            }
            _ => {}
        }
    }

    pub fn restart(&mut self, node: NodeId) {
        let Some(files) = self.load(node) else { return };
        files.restart();
        let file = files.next();
        self.started.insert(node, file);
    }

    /// The files of a node that has an agent.
    pub fn load(&mut self, node: NodeId) -> Option<&mut Files> {
        let read = || Files::of(self.observation.node(node)?, self.observation, self.model.release);
        self.files.entry(node).or_insert_with(read).as_mut()
    }

    /// The files of a node that a step has touched.
    pub fn files(&self, node: NodeId) -> Option<&Files> {
        self.files.get(&node)?.as_ref()
    }

    /// The node's own overrides, and the cluster's.
    pub fn overrides(&self, node: NodeId) -> [&Settings; 2] {
        let own = self.own.get(&node).or_else(|| Some(&self.model.node(node)?.own));
        [own.unwrap_or(&NOTHING), &self.cluster]
    }

    /// What the node runs, but for Kafka's defaults.
    pub fn running(&self, node: NodeId) -> Option<Settings> {
        let mut running = self.started.get(&node).or_else(|| Some(&self.model.node(node)?.started))?.clone();
        let [own, cluster] = self.overrides(node);
        running.extend(cluster.clone());
        running.extend(own.clone());
        Some(running)
    }
}
