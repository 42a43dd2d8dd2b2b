//! What must hold at every moment of a random rollout, judged by what the simulated nodes really run.

use std::collections::BTreeMap;

use kafconf_planner::{NodeId, Phase, RiskCode, RolloutState};

use crate::sim::{Cluster, Life, Service, settings};

pub fn ensure(holds: bool, failure: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(failure()) }
}

/// Watches that a shorter retention reaches no file and no override until everything else has baked.
pub struct Lasting {
    shorter: Option<String>,
    /// When a node last started, or a reversible override last changed.
    stirred_at: Option<i64>,
    overrides: Vec<Option<String>>,
}

impl Lasting {
    pub fn new(service: &Service, text: &str) -> Self {
        let day = "86400000".to_owned();
        let is_new = !Self::holds(&service.cluster, &day) && settings(text).get("log.retention.ms") == Some(&day);
        Self { shorter: is_new.then_some(day), stirred_at: None, overrides: Self::overrides(&service.cluster) }
    }

    pub fn check(&mut self, service: &Service) -> Result<(), String> {
        let (cluster, rollout) = (&service.cluster, service.rollout());
        if self.shorter.take_if(|shorter| Self::holds(cluster, shorter)).is_some() {
            ensure(rollout.accepted.contains(&RiskCode::RetentionShortened), || "retention shrank unasked".into())?;
            let baked =
                self.stirred_at.is_none_or(|at| cluster.now - at >= i64::from(rollout.options.bake_seconds) * 1000);
            return ensure(baked, || "retention shrank before the bake had ended".into());
        }
        let committing = rollout.steps.iter().any(|step| step.phase == Phase::Commit && step.started_at.is_some());
        let overrides = Self::overrides(cluster);
        if overrides != self.overrides
            || (!committing && cluster.nodes.iter().any(|node| matches!(node.life, Life::Booting { .. })))
        {
            (self.stirred_at, self.overrides) = (Some(cluster.now), overrides);
        }
        Ok(())
    }

    fn holds(cluster: &Cluster, value: &String) -> bool {
        let layers = cluster.nodes.iter().flat_map(|node| [&node.written, &node.own]).chain([&cluster.overrides]);
        layers.into_iter().any(|layer| layer.get("log.retention.ms") == Some(value))
    }

    fn overrides(cluster: &Cluster) -> Vec<Option<String>> {
        ["message.max.bytes", "num.io.threads", "num.replica.fetchers"]
            .map(|key| cluster.overrides.get(key).cloned())
            .into()
    }
}

/// Watches that a new value stays on one broker for a whole bake, and that a whole bake follows the last change.
pub struct Bakes {
    /// Each new line that has a canary, and when a broker first ran it.
    lines: Vec<(String, Option<i64>)>,
    started_at: i64,
}

impl Bakes {
    pub fn new(service: &Service, text: &str) -> Self {
        let has_canary = |line: &&str| line.starts_with("message.max.bytes") || line.starts_with("auto.create.topics");
        let new = text.lines().filter(has_canary).filter(|line| service.cluster.nodes_running(line).is_empty());
        Self { lines: new.map(|line| (line.to_owned(), None)).collect(), started_at: service.cluster.now }
    }

    pub fn check(&mut self, service: &Service) -> Result<(), String> {
        let (cluster, rollout) = (&service.cluster, service.rollout());
        let bake = i64::from(rollout.options.bake_seconds) * 1000;
        if rollout.state == RolloutState::Succeeded && cluster.changed_at > self.started_at {
            ensure(cluster.now - cluster.changed_at >= bake, || {
                "it succeeded before the last change had baked".into()
            })?;
        }
        // A node that is down starts with the new values, canary or not.
        if rollout.steps.iter().any(|step| step.phase == Phase::Repair) {
            return Ok(());
        }
        for (line, first_at) in &mut self.lines {
            let running = cluster.nodes_running(line).len();
            if running > 0 {
                let baked = cluster.now - *first_at.get_or_insert(cluster.now) >= bake;
                ensure(running == 1 || baked, || {
                    format!("{line} reached {running} brokers before its canary had baked")
                })?;
            }
        }
        Ok(())
    }
}

/// Watches that an automatic rollback shortens no serving broker's retention.
#[derive(Default)]
pub struct Retention(BTreeMap<NodeId, u64>);

impl Retention {
    pub fn check(&mut self, service: &Service) -> Result<(), String> {
        let cluster = &service.cluster;
        for node in cluster.nodes.iter().filter(|node| node.broker) {
            if !node.answers(cluster.now) {
                self.0.remove(&node.id);
                continue;
            }
            // For ever is -1.
            let retention = cluster.value(node, "log.retention.ms").unwrap().parse().unwrap_or(u64::MAX);
            let has_shrunk = self.0.insert(node.id, retention).is_some_and(|before| retention < before);
            let is_way_back = service.rollout().reverting;
            ensure(!(has_shrunk && is_way_back), || format!("a rollback shortened node {}'s retention", node.id))?;
        }
        Ok(())
    }
}
