//! What those who watch a rollout are told.

use std::fmt::Display;

use jiff::Timestamp;

use crate::{Depth, HealthSample, NodeId, Observation, Rollout, Step, StepKind, Waiting};

/// How many partitions a wait lists.
const MOST_PARTITIONS: usize = 20;
const MOST_HEALTH_SAMPLES: usize = 2000;

impl Waiting {
    pub(crate) fn on_nodes(message: String, nodes: Vec<NodeId>) -> Self {
        Self { message, nodes, partitions: Vec::new() }
    }

    pub(crate) fn on_partitions(message: String, nodes: Vec<NodeId>, partitions: &[impl Display]) -> Self {
        Self { message, nodes, partitions: partitions.iter().take(MOST_PARTITIONS).map(ToString::to_string).collect() }
    }
}

impl Rollout {
    /// While it is under way, leaves out what grows with the cluster and with time: the events that a watcher knows,
    /// the health samples and the risks.
    pub fn shorten(&mut self, known_events: usize) {
        if self.state.is_under_way() && known_events <= self.events.len() {
            self.events.drain(..known_events);
            self.events_left_out = Some(known_events);
            self.health.clear();
            self.risks.clear();
        }
    }

    /// Undoes [`Self::shorten`] with the version that the watcher had. Health and risks stay as they were in that.
    pub fn complete_from(&mut self, earlier: &Self) {
        if let Some(left_out) = self.events_left_out.take() {
            self.events.splice(..0, earlier.events.iter().take(left_out).cloned());
            self.health.clone_from(&earlier.health);
            self.risks.clone_from(&earlier.risks);
        }
    }

    /// The step that is under way, or next.
    pub(crate) fn current_step(&self) -> Option<&Step> {
        self.steps.iter().find(|step| step.is_open())
    }

    pub(crate) fn awaits_restart(&self, node: NodeId) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::Restart && step.is_open() && step.nodes == [node])
    }

    /// Nothing says how the partitions are doing from `since` on, until the next sample.
    pub(crate) fn lose_sight_of_health(&mut self, since: Timestamp) {
        if let Some(last) = self.health.last_mut() {
            last.until.get_or_insert(since.max(last.at));
        }
    }

    /// Notes the partitions' health, if this look shows it and it has changed.
    pub(crate) fn sample_health(&mut self, observation: &Observation, now: Timestamp) {
        if !observation.any_broker_answers() {
            return self.lose_sight_of_health(now);
        }
        if observation.depth < Depth::Partitions {
            return;
        }
        let mut sample = HealthSample { at: now, under_replicated: 0, offline: 0, until: None };
        for (_, partition) in observation.partitions() {
            if partition.leader.is_none() {
                sample.offline += 1;
            } else if partition.isr.len() < partition.replicas.len() {
                sample.under_replicated += 1;
            }
        }
        if self.health.last().is_none_or(|last| HealthSample { at: now, ..*last } != sample) {
            if self.health.len() >= MOST_HEALTH_SAMPLES {
                self.health = self.health.iter().step_by(2).copied().collect();
            }
            self.health.push(sample);
        }
    }
}
