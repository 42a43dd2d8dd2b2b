//! Follows the operator's command that an agent runs between stop and start.

use std::time::Duration;

use jiff::Timestamp;

use super::direct::{Direct, DirectAnswer};
use super::progress::{Restart, RestartStage};
use crate::rollout::{Answer, Turn};
use crate::{HookState, Node, Process, Stage, StepState};

/// How often a running hook counts as progress. Each time is a write.
const NOTED_EVERY: Duration = Duration::from_secs(60);
/// How much longer than usual an agent may be silent in a hook, since that may reboot its host.
const LONGEST_REBOOT: Duration = Duration::from_secs(30 * 60);

impl Direct<'_> {
    /// `None` if the restart has no hook, has not got to it, or is past it.
    pub(super) fn follow_hook(&mut self, turn: &mut Turn, node: &Node, restart: &Restart) -> Option<DirectAnswer> {
        let (id, name) = (node.id, restart.hook.as_ref()?);
        let agent = restart.agents_word(node)?;
        let noted_at = match restart.stage {
            RestartStage::Stopping => None,
            RestartStage::Hook { noted_at } => Some(noted_at),
            _ => return None,
        };
        Some(match agent.hook? {
            HookState::Running => self.await_hook(turn, node, name, noted_at),
            HookState::Done | HookState::Unwitnessed if agent.process == Process::Stopping => {
                self.await_hook(turn, node, name, noted_at)
            }
            HookState::Done => {
                turn.record(&[id], Stage::Start, format!("the hook `{name}` has succeeded; starting again"));
                self.enter(turn, id, RestartStage::Starting)
            }
            HookState::Unwitnessed => {
                let message =
                    format!("the hook `{name}` ended with its agent, as at a reboot, so it has no exit status");
                turn.record(&[id], Stage::Start, message);
                self.enter(turn, id, RestartStage::Starting)
            }
            HookState::Failed | HookState::Unrecognized(_) => {
                let said = agent.error.as_deref().unwrap_or("failed");
                let way_out = if agent.process == Process::Running {
                    "Kafka runs there all the same. Resuming stops it, and runs the hook again".to_owned()
                } else {
                    format!(
                        "Kafka is left stopped there. Resuming runs the hook again and then starts it; after an abort, \
                         `kafconf restart {} --node {id}` starts it",
                        turn.rollout.cluster
                    )
                };
                let reason = format!("on node {id}, {said}\n{way_out}");
                turn.record(&[id], Stage::Failed, format!("the hook `{name}` has failed"));
                self.progress.owed_restarts.insert(id);
                self.end_restart(turn, id, StepState::Failed);
                Answer::NeedsOperator(reason)
            }
        })
    }

    fn await_hook(&mut self, turn: &mut Turn, node: &Node, name: &str, noted_at: Option<Timestamp>) -> DirectAnswer {
        let id = node.id;
        if noted_at.is_none() {
            turn.record(&[id], Stage::Stop, format!("stopped; running the hook `{name}`"));
        }
        if noted_at.is_none_or(|at| node.agent_answers && turn.has_passed(at, NOTED_EVERY)) {
            return self.enter(turn, id, RestartStage::Hook { noted_at: turn.now });
        }
        turn.extra_patience = LONGEST_REBOOT;
        let silent = if node.agent_answers { "" } else { ", and its agent is silent, as in a reboot" };
        Answer::wait(format!("node {id} runs the hook `{name}`{silent}"), vec![id])
    }
}
