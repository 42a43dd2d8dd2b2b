//! A rollout together with the private state that lets any process carry it on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::rollout::Turn;
use crate::{Command, Directive, Ledger, NodeId, Patience, Rollout, RolloutState, direct, managed};

/// All that is stored of a rollout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub rollout: Rollout,
    pub work: Work,
}

/// How far a rollout has got, in the terms of whatever carries it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Kafka(Box<direct::Progress>),
    Msk(Box<managed::Progress>),
    MskRestart(Box<managed::Reboots>),
}

impl Execution {
    /// Carries out a command of `who`. Asking for what is so already changes nothing. False if it has ended.
    pub fn command(&mut self, command: &Command, who: &str, now: Timestamp) -> bool {
        let rollout = &mut self.rollout;
        if rollout.state.is_final() {
            return false;
        }
        match &mut self.work {
            Work::Kafka(progress) => {
                progress.with_lifecycle(|lifecycle, driver| lifecycle.command(driver, rollout, command, who, now));
            }
            Work::Msk(progress) => {
                progress.push.with_lifecycle(|lifecycle, driver| lifecycle.command(driver, rollout, command, who, now));
            }
            Work::MskRestart(reboots) => {
                reboots.with_lifecycle(|lifecycle, driver| lifecycle.command(driver, rollout, command, who, now));
            }
        }
        true
    }

    /// Itself without the running measurements of each partition, which would make every write as large as the cluster.
    pub fn to_stored(&self) -> Self {
        let mut stored = self.clone();
        match &mut stored.work {
            Work::Kafka(progress) => progress.with_lifecycle(|lifecycle, _| lifecycle.forget_measurements()),
            Work::Msk(progress) => progress.push.with_lifecycle(|lifecycle, _| lifecycle.forget_measurements()),
            Work::MskRestart(reboots) => reboots.with_lifecycle(|lifecycle, _| lifecycle.forget_measurements()),
        }
        stored
    }

    /// Counts its waits afresh, because nobody has been watching.
    pub fn wake(&mut self) {
        // A look that brings no news is not stored, so the last event is the last sign that anybody was looking.
        let last_sign = self.rollout.events.last().map_or(self.rollout.created_at, |event| event.at);
        self.rollout.lose_sight_of_health(last_sign);
        match &mut self.work {
            Work::Kafka(progress) => progress.with_lifecycle(|lifecycle, driver| lifecycle.restart_clocks(driver)),
            Work::Msk(progress) => progress.push.restart_clock(),
            Work::MskRestart(reboots) => reboots.with_lifecycle(|lifecycle, driver| lifecycle.restart_clocks(driver)),
        }
    }

    /// Takes in that there is no look to decide from, and why. The rollout waits, and pauses if that goes on.
    pub fn miss_look(&mut self, reason: String, now: Timestamp, patience: Patience) {
        if !self.rollout.state.is_under_way() {
            return;
        }
        self.rollout.lose_sight_of_health(now);
        let turn = &mut Turn::new(&mut self.rollout, now, patience);
        match &mut self.work {
            Work::Kafka(progress) => {
                progress.with_lifecycle(|lifecycle, driver| lifecycle.miss_look(driver, turn, reason));
            }
            Work::Msk(progress) => {
                progress.push.with_lifecycle(|lifecycle, driver| lifecycle.miss_look(driver, turn, reason));
            }
            Work::MskRestart(reboots) => {
                reboots.with_lifecycle(|lifecycle, driver| lifecycle.miss_look(driver, turn, reason));
            }
        }
    }

    /// What it wants of a node's agent at this moment.
    pub fn directive(&self, node: NodeId, now: Timestamp) -> Option<Directive> {
        match &self.work {
            Work::Kafka(progress) if self.rollout.state == RolloutState::Running => progress.directive(node, now),
            _ => None,
        }
    }

    /// Gives up a rollout whose stored state may be stale, as after a restore. It touches no node again.
    pub fn abandon(&mut self, now: Timestamp) {
        self.rollout.skip_open_steps(now);
        self.rollout.state = RolloutState::Running;
        self.rollout.aborting = true;
        self.rollout.reason = Some("it was under way when the backup was taken".to_owned());
        match &mut self.work {
            Work::Kafka(progress) => progress.abandon(),
            Work::MskRestart(reboots) => reboots.abandon(),
            Work::Msk(_) => {}
        }
    }

    /// Enters the outcome of a rollout that has ended in its cluster's ledger.
    pub fn settle(&self, ledger: &mut Ledger) {
        match &self.work {
            Work::Kafka(progress) => progress.settle(&self.rollout, ledger),
            Work::Msk(progress) => progress.settle(&self.rollout, ledger),
            Work::MskRestart(_) => {}
        }
    }
}
