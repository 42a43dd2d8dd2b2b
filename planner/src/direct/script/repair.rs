//! The first phase: nodes that are down or unwell come back before anything else is touched.

use super::route::Route;
use super::{Writer, steps};
use crate::settings::{Wanted, keys};
use crate::{Node, NodeHealth, Phase, Process, Step};

impl Writer<'_> {
    /// Starts the nodes that are down, and restarts the unwell ones whose file changes.
    pub(super) fn repair(&mut self) {
        let observation = self.observation;
        let mut routes = self.routes(&[Phase::Prepare, Phase::Live], None);
        // A silent node's own overrides cannot be read, so its thread counts stay unless they are a trap already.
        routes.retain(|(key, ..)| {
            let setting = &self.settings[key];
            !keys::is_thread_count(key) || setting.slots.iter().any(|slot| setting.traps(slot))
        });
        if self.terms.doubted {
            // These very values have made a node fail, so no repair brings them in.
            routes.clear();
        }
        let sighted = observation.any_broker_answers();
        let mut stopped_wave = None;
        let mut candidates: Vec<&Node> = observation.nodes.iter().filter(|node| node.agent_answers).collect();
        candidates.sort_by_key(|node| (!node.is_stopped(), !node.controller));
        for node in candidates {
            let failed =
                self.terms.failed.contains(&node.id) && observation.health_after_failure(node) != NodeHealth::Ready;
            let silent = sighted && !observation.is_up(node) && node.process() == Some(Process::Running);
            let stale = |(key, want, _): &(&str, &Wanted, Route)| {
                let setting = &self.settings[key];
                setting.acting().any(|slot| slot.node == node.id && setting.running(slot) != setting.wanted(slot, want))
            };
            let (verb, reason, wave) = if node.is_stopped() {
                ("start", "it is down, so it goes first", *stopped_wave.get_or_insert_with(|| self.next_wave()))
            } else if (failed || silent)
                && !node.is_recovering()
                && (self.owed.contains(&node.id) || routes.iter().any(stale))
            {
                ("restart", "it is not ready, so it goes first", self.next_wave())
            } else {
                continue;
            };
            let edits = self.move_files(node.id, &routes);
            let step = steps::restart(node.id, edits, Phase::Repair, wave, verb, reason);
            self.push_restart(Step { node_is_down: node.is_stopped(), ..step });
        }
    }
}
