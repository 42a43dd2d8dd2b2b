//! The hook that a simulated agent runs between stop and start.

use kafconf_planner::HookState;

use super::cluster::Node;

/// The name of the one hook that every agent has.
pub const HOOK: &str = "patch";

#[derive(Clone, Debug, Default)]
pub struct Hook {
    /// How long it takes, whether it takes the agent down for that time, and how many more runs fail.
    pub takes: i64,
    pub reboots: bool,
    pub failures: u32,
    /// How many runs have not failed.
    pub runs: u32,
    pub state: Option<HookState>,
    is_asked_for: bool,
    ends_at: i64,
}

impl Hook {
    /// Its agent has taken on a restart.
    pub(super) fn ask(&mut self, is_asked_for: bool) {
        (self.is_asked_for, self.state) = (is_asked_for, None);
    }
}

impl Node {
    /// Works on the hook of a restart whose stop is over. True once Kafka is to start.
    pub(super) fn is_past_hook(&mut self, now: i64) -> bool {
        let hook = &mut self.hook;
        if !hook.is_asked_for {
            return true;
        }
        if hook.state.is_none() {
            (hook.state, hook.ends_at) = (Some(HookState::Running), now + hook.takes);
            if hook.reboots {
                self.agent_down_until = hook.ends_at;
            }
        }
        if now < hook.ends_at {
            return false;
        }
        if hook.failures > 0 {
            (hook.failures, hook.state, self.restarting) = (hook.failures - 1, Some(HookState::Failed), false);
            return false;
        }
        hook.runs += 1;
        hook.state = Some(if hook.reboots { HookState::Unwitnessed } else { HookState::Done });
        true
    }
}
