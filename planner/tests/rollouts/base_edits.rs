//! For the seeds: an operator who edits base files before and during rollouts, and what must hold all the same.

use std::collections::BTreeMap;

use fastrand::Rng;
use kafconf_planner::{NodeId, Phase, Plan, RiskCode};

use crate::invariants::ensure;
use crate::sim::{BROKEN, Cluster, Service};

/// No revision of the seeds sets it, and each edit lowers it, which deletes records.
const KEY: &str = "log.retention.bytes";

pub struct BaseEdits {
    /// A stream of its own, so that a seed's other faults do not depend on these.
    rng: Rng,
    bytes: i64,
    broken: Vec<NodeId>,
    /// What each broker ran at the last check.
    running: BTreeMap<NodeId, Option<String>>,
    /// With released agents and no broker up, nothing can tell an edit from what was always there.
    is_hidden: bool,
}

impl BaseEdits {
    pub fn new(seed: u64, cluster: &mut Cluster) -> Self {
        let mut rng = Rng::with_seed(!seed);
        cluster.released_agents = rng.u8(..4) == 0;
        Self { rng, bytes: 1 << 40, broken: Vec::new(), running: BTreeMap::new(), is_hidden: false }
    }

    pub fn before_plan(&mut self, service: &mut Service) {
        if self.rng.u8(..6) == 0 {
            self.edit(service, false);
        }
        let cluster = &service.cluster;
        self.running = Self::running(cluster);
        self.is_hidden =
            cluster.released_agents && !cluster.nodes.iter().any(|it| it.broker && it.answers(cluster.now));
    }

    /// A plan that cannot see the edits must say so.
    pub fn check_plan(&self, plan: &Plan) -> Result<(), String> {
        let starts_a_broker = plan
            .steps
            .iter()
            .any(|step| step.phase == Phase::Repair && step.nodes.iter().any(|id| self.running.contains_key(id)));
        let says_so = plan.notes.iter().any(|note| note.contains("would come in unseen"));
        ensure(!self.is_hidden || !starts_a_broker || says_so, || "the plan does not say that it is blind".into())
    }

    /// An agent of the first release can act on leave to restart that was given just before an edit.
    pub fn strike(&mut self, service: &mut Service) {
        if !service.cluster.released_agents && self.rng.u8(..100) == 0 {
            let breaks = self.rng.bool();
            self.edit(service, breaks);
        }
    }

    pub fn mend(&mut self, service: &mut Service) {
        self.broken.drain(..).for_each(|id| service.cluster.edit_base(id, ""));
    }

    /// No broker comes to run an edit that is not among the rollout's changes, or whose risk nobody has accepted.
    pub fn check(&mut self, service: &Service) -> Result<(), String> {
        let (rollout, running) = (service.rollout(), Self::running(&service.cluster));
        for (id, value) in running.iter().filter(|(id, value)| self.running[*id] != **value && !self.is_hidden) {
            let is_shown = rollout.changes.iter().any(|it| it.key == KEY && it.to == *value && it.nodes.contains(id));
            ensure(is_shown, || format!("{KEY}={value:?} reached node {id} unseen"))?;
            let is_accepted = rollout.accepted.contains(&RiskCode::RetentionShortened);
            ensure(is_accepted, || format!("{KEY}={value:?} reached node {id} unasked"))?;
        }
        self.running = running;
        Ok(())
    }

    fn edit(&mut self, service: &mut Service, breaks: bool) {
        let node = self.rng.choice(&service.cluster.nodes).unwrap();
        // An agent reads the base only while it runs, and is not busy with a restart.
        if node.restarting || service.cluster.now < node.agent_down_until {
            return;
        }
        let id = node.id;
        self.bytes /= 2;
        let line = if breaks { BROKEN.to_owned() } else { format!("{KEY}={}", self.bytes) };
        self.broken.extend(breaks.then_some(id));
        service.note(format!("{line} in the base of node {id}"));
        service.cluster.edit_base(id, &line);
        service.pass(0);
    }

    fn running(cluster: &Cluster) -> BTreeMap<NodeId, Option<String>> {
        cluster.nodes.iter().filter(|node| node.broker).map(|node| (node.id, cluster.value(node, KEY))).collect()
    }
}
