//! A rollout together with the private state that lets any process carry it on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Directive, Ledger, NodeId, RiskCode, Rollout, RolloutState, Stage};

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
    Kafka(Box<crate::direct::Progress>),
    Msk(Box<crate::managed::Progress>),
}

/// What an operator can ask of a rollout that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Start nothing new. A restart that an agent has taken on still finishes.
    Pause,
    /// Go on, with these risks accepted as well.
    Resume(Vec<RiskCode>),
    /// Finish the current node, revert nothing, and end.
    Abort,
}

impl Execution {
    /// Carries out a command of `who`. Asking for what is so already changes nothing. False if it has ended.
    pub fn command(&mut self, command: &Command, who: &str, now: Timestamp) -> bool {
        let rollout = &mut self.rollout;
        let paused = rollout.state == RolloutState::Paused;
        match command {
            _ if rollout.state.is_final() => return false,
            Command::Pause if !paused => rollout.pause(format!("{who} asked for it"), now),
            Command::Abort if !rollout.aborting || paused => {
                rollout.record(now, &[], Stage::Note, format!("{who} asked to abort"));
                let cause = rollout.reason.take().map(|reason| format!("; before that: {reason}"));
                rollout.reason = Some(format!("aborted by {who}{}", cause.unwrap_or_default()));
                (rollout.state, rollout.aborting) = (RolloutState::Running, true);
                self.wake();
            }
            Command::Resume(accept) => {
                let known = &rollout.accepted;
                rollout.accepted =
                    RiskCode::ALL.into_iter().filter(|c| known.contains(c) || accept.contains(c)).collect();
                if paused {
                    rollout.record(now, &[], Stage::Note, format!("resumed by {who}"));
                    let failure = rollout.events.iter().find(|event| rollout.reverting && event.stage == Stage::Failed);
                    rollout.reason = failure.map(|event| event.message.clone());
                    (rollout.state, rollout.waiting) = (RolloutState::Running, None);
                    match &mut self.work {
                        Work::Kafka(progress) => progress.resume(),
                        Work::Msk(progress) => progress.push.restart_clock(),
                    }
                }
            }
            Command::Pause | Command::Abort => {}
        }
        true
    }

    /// Counts its waits afresh, because nobody has been watching.
    pub fn wake(&mut self) {
        match &mut self.work {
            Work::Kafka(progress) => progress.wake(),
            Work::Msk(progress) => progress.push.restart_clock(),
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
        if let Work::Kafka(progress) = &mut self.work {
            progress.abandon();
        }
    }

    /// Enters the outcome of a rollout that has ended in its cluster's ledger.
    pub fn settle(&self, ledger: &mut Ledger) {
        match &self.work {
            Work::Kafka(progress) => progress.settle(&self.rollout, ledger),
            Work::Msk(progress) => progress.settle(&self.rollout, ledger),
        }
    }
}
