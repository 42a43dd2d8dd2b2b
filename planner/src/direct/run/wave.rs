//! Picks the nodes that restart next. That is done afresh for each wave, as readiness and the active controller change.

use std::collections::BTreeSet;

use super::direct::{Direct, DirectAnswer};
use crate::direct::gate::Closed;
use crate::direct::order::RestartOrder;
use crate::rollout::{Answer, Turn};
use crate::{Node, NodeId, PartitionId, Phase, Rollout, Stage, Step, StepKind, Waiting, words};

impl Direct<'_> {
    /// Permits the next wave of restarts, whose first step is at `index`.
    pub(super) fn begin_wave(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        let steps = &turn.rollout.steps;
        let phase = steps[index].phase;
        let is_peer = |step: &Step| step.kind == StepKind::Restart && step.phase == phase && step.is_open();
        let pool: BTreeSet<NodeId> = steps[index..].iter().filter(|step| is_peer(step)).map(|s| s.nodes[0]).collect();
        // A wave does not reach past a bake.
        let room = steps[index..].iter().take_while(|step| is_peer(step)).count();
        let is_first = !steps[..index].iter().any(|step| step.kind == StepKind::Restart && step.phase == phase);
        let is_canary = is_first && !turn.rollout.reverting;
        let order = RestartOrder::new(self.observation, turn.rollout.options.max_parallel);

        // A quorum needs its majority before any of its nodes turns ready, so nodes that are down start together.
        let stopped = pool.iter().copied().filter(|id| self.observation.node(*id).is_some_and(Node::is_stopped));
        let mut wave: Vec<NodeId> = stopped.take(room).collect();
        if !wave.is_empty() && phase != Phase::Repair {
            self.progress.replan = true;
            return Answer::Moved;
        }
        if wave.is_empty() {
            wave = match self.admit_wave(turn, &order, &pool, if is_canary { 1 } else { room }, phase) {
                Ok(wave) => wave,
                Err(answer) => return answer,
            };
        }

        if let Some(objection) = self.object_to_files(turn, &wave) {
            return objection;
        }

        let number = turn.rollout.steps[..index].iter().filter_map(|step| step.wave).max().unwrap_or(0) + 1;
        for (place, &id) in (index..).zip(&wave) {
            let steps = &mut turn.rollout.steps;
            let found = steps[place..].iter().position(|step| is_peer(step) && step.nodes == [id]);
            steps.swap(place, place + found.unwrap_or(0));
            steps[place].wave = Some(number);
            if self.progress.blamed_leaders.contains(&id) {
                steps[place].reason = "its followers cannot fetch from it, so it goes first".to_owned();
            } else if phase != Phase::Repair {
                let is_asked = self.progress.owed_restarts.contains(&id);
                steps[place].reason = order.reason(id, is_canary && pool.len() > 1, wave.len(), is_asked).to_owned();
            }
            self.permit(turn, place, id);
        }
        if pool.len() > wave.len()
            && let Some(next) = turn.rollout.steps.get_mut(index + wave.len())
            && next.kind == StepKind::Bake
        {
            // The canary may be another node than the plan foresaw.
            next.nodes = wave;
        }
        turn.made_progress = true;
        Answer::Moved
    }

    /// At most `room` nodes of `pool` that may stop together; or if there is none, why the first in order may not.
    fn admit_wave(
        &self,
        turn: &mut Turn,
        order: &RestartOrder,
        pool: &BTreeSet<NodeId>,
        room: usize,
        phase: Phase,
    ) -> Result<Vec<NodeId>, DirectAnswer> {
        let blamed = pool & &self.progress.blamed_leaders;
        let (pool, room) = if blamed.is_empty() { (pool, room) } else { (&blamed, 1) };
        let mut first_refusal = None;
        let wave = order.wave(pool, room, |node, together| match self.may_stop(turn.rollout, node, together, phase) {
            Ok(()) => true,
            Err(closed) => {
                first_refusal.get_or_insert((node.id, closed));
                false
            }
        });
        if !wave.is_empty() {
            return Ok(wave);
        }
        Err(match first_refusal {
            Some((_, Closed::Risk(risk))) => Answer::NeedsConsent(risk),
            Some((node, Closed::Wait(waiting))) => {
                if turn.rollout.events.last().is_none_or(|event| event.stage != Stage::Gate) {
                    turn.record(&[node], Stage::Gate, waiting.message.clone());
                }
                Answer::Wait(waiting)
            }
            None => Answer::wait("the node to restart is no longer known".to_owned(), pool.iter().copied().collect()),
        })
    }

    fn may_stop(&self, rollout: &Rollout, node: &Node, together: &[NodeId], phase: Phase) -> Result<(), Closed> {
        let id = node.id;
        let is_repair = phase == Phase::Repair || self.progress.failed.contains(&id);
        if !is_repair && !self.observation.is_up(node) {
            // We do not know why, and it may be busy with something that a restart would undo.
            return Err(Closed::Wait(Waiting::on_nodes(format!("node {id} has stopped answering"), vec![id])));
        }
        if !is_repair && !rollout.is_going_back() {
            // A restart sets a reassignment back, and a stalled one would hide whether the node has recovered.
            let moving = self.reassignments_of(id);
            if !moving.is_empty() {
                let message = format!("node {id} waits for the reassignment of {} to end", words::list(&moving));
                return Err(Closed::Wait(Waiting::on_partitions(message, vec![id], &moving)));
            }
        }
        self.gate(rollout).check(node, together)
    }

    fn reassignments_of(&self, id: NodeId) -> Vec<PartitionId> {
        if self.observation.reassignments.is_empty() {
            return Vec::new();
        }
        let held = self.observation.partitions().filter(|(_, partition)| partition.replicas.contains(&id));
        let held = held.map(|(topic, partition)| topic.id_of(partition));
        held.filter(|partition| self.observation.reassignments.contains_key(partition)).collect()
    }
}
