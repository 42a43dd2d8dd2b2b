//! What is really the case in a simulated cluster. Times are milliseconds.

use kafconf_planner::{AgentReport, Alteration, Directive, NodeId, PartitionId, Process, RiskCode};
use kafconf_validator::{Release, Settings};

use super::clients::Clients;
use super::files::Edits;
use super::hooks::{HOOK, Hook};
use super::{ANSWERS_NOBODY, EXITS, EXITS_LIVE, FLAPS, NEVER_SYNCS, REFUSES_FOLLOWERS, settings};

/// How long metadata goes on showing a dead node as in sync.
const SESSION: i64 = 9_000;
/// How long a follower that does not fetch stays in the ISR.
const REPLICA_LAG: i64 = 45_000;
pub const MIN_ISR: &str = "min.insync.replicas";
const RETENTION: &str = "log.retention.ms";
const THREADS: [&str; 3] = ["log.cleaner.threads", "num.io.threads", "num.replica.fetchers"];

/// The keys that simulated nodes have: name, default, whether it changes live, and whether a controller reads it.
pub const KEYS: [(&str, Option<&str>, bool, bool); 24] = [
    ("auto.create.topics.enable", Some("true"), false, false),
    ("auto.leader.rebalance.enable", Some("true"), false, true),
    ("broker.heartbeat.interval.ms", Some("2000"), false, false),
    ("compression.type", Some("producer"), true, false),
    ("default.replication.factor", Some("1"), false, true),
    ("log.cleaner.dedupe.buffer.size", Some("134217728"), true, false),
    ("log.cleaner.delete.retention.ms", Some("86400000"), true, false),
    ("log.cleaner.max.compaction.lag.ms", Some("9223372036854775807"), true, false),
    ("log.cleaner.min.compaction.lag.ms", Some("0"), true, false),
    ("log.cleaner.threads", Some("1"), true, false),
    ("log.cleanup.policy", Some("delete"), true, false),
    (RETENTION, Some("604800000"), true, false),
    ("max.connections.per.ip.overrides", Some(""), true, true),
    ("message.max.bytes", Some("1048588"), true, false),
    (MIN_ISR, Some("1"), true, true),
    ("num.io.threads", Some("8"), true, true),
    ("num.partitions", Some("1"), false, true),
    ("num.replica.fetchers", Some("1"), true, false),
    ("offsets.retention.minutes", Some("10080"), false, false),
    ("replica.selector.class", None, false, false),
    ("replica.socket.receive.buffer.bytes", Some("65536"), false, false),
    ("socket.request.max.bytes", Some("104857600"), false, true),
    ("socket.send.buffer.bytes", Some("102400"), false, true),
    ("unclean.leader.election.enable", Some("false"), true, true),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The first nodes vote as well.
    Combined(usize),
    /// So many controllers, numbered from 101.
    Separate(usize),
    Zookeeper,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    Down,
    Stopping { until: i64 },
    Recovering { until: i64 },
    Booting { until: i64 },
    Up { syncs_at: i64 },
}

#[derive(Clone, Debug)]
pub struct Node {
    pub id: NodeId,
    pub broker: bool,
    pub votes: bool,
    pub rack: Option<String>,
    /// The base that its agent uses.
    pub base: Settings,
    pub edits: Edits,
    pub written: Settings,
    /// What lay over the base at its last start.
    pub started: Settings,
    pub own: Settings,
    pub life: Life,
    pub frozen_until: i64,
    /// When it last came up.
    pub up_at: i64,
    /// When it last was alive.
    pub alive_at: i64,
    /// How long its next start spends in log recovery, and how long it then takes to catch up.
    pub recovery: i64,
    pub catch_up: i64,
    /// It started with a thread count out of reach of its override, and so ignores all overrides.
    pub dropped: bool,
    pub stops: u32,
    pub token: Option<String>,
    /// Its agent owes it a start.
    pub restarting: bool,
    pub hook: Hook,
    pub agent_down_until: i64,
    pub report: Option<(i64, AgentReport)>,
}

#[derive(Clone, Debug)]
pub struct Partition {
    pub replicas: Vec<NodeId>,
    pub isr: Vec<NodeId>,
    pub leader: Option<NodeId>,
    /// The replica that a stalled reassignment is adding.
    pub adding: Option<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    pub own: Settings,
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub now: i64,
    pub shape: Shape,
    pub release: Release,
    pub elr: bool,
    pub agents: bool,
    /// The agents are those of release 0.1.0, which neither check a base file nor report on their files.
    pub released_agents: bool,
    pub nodes: Vec<Node>,
    pub cordoned: Vec<NodeId>,
    pub topics: Vec<Topic>,
    pub overrides: Settings,
    pub active: Option<NodeId>,
    /// When an override last changed, or a node last started.
    pub changed_at: i64,
    pub clients: Clients,
    /// Rules of Kafka, or promises of ours, that have been broken.
    pub violations: Vec<String>,
}

impl Node {
    pub fn has(&self, line: &str) -> bool {
        let (key, value) = line.split_once('=').unwrap();
        self.started.get(key).or(self.started_base().get(key)).is_some_and(|started| started == value)
    }

    pub fn is_alive(&self, now: i64) -> bool {
        matches!(self.life, Life::Up { .. }) && now >= self.frozen_until
    }

    pub fn is_fenced(&self, now: i64) -> bool {
        self.broker && self.is_alive(now) && self.has(FLAPS) && (now - self.up_at) % 15_000 >= SESSION
    }

    pub fn answers(&self, now: i64) -> bool {
        self.is_alive(now) && !self.is_fenced(now) && !self.has(ANSWERS_NOBODY)
    }

    /// A key's value in a file, or its default.
    pub fn static_value(&self, overlay: &Settings, key: &str) -> Option<String> {
        let given = |key: &str| overlay.get(key).or(self.started_base().get(key)).cloned();
        let hours =
            || given("log.retention.hours").map(|hours| (hours.parse::<i64>().unwrap() * 3_600_000).to_string());
        let default =
            KEYS.iter().find(|(name, ..)| *name == key).and_then(|(_, default, ..)| default.map(String::from));
        given(key).or_else(|| hours().filter(|_| key == RETENTION)).or(default)
    }
}

impl Cluster {
    /// Healthy nodes on the bundled release, with replication 3 and a minimum ISR of 2 where there are enough.
    pub fn new(brokers: usize, shape: Shape) -> Self {
        let base = settings(&format!(
            "default.replication.factor={}\n{MIN_ISR}={}",
            brokers.min(3),
            (brokers - 1).clamp(1, 2)
        ));
        let node = |id: usize, broker, votes| Node {
            id: id as NodeId,
            broker,
            votes,
            rack: None,
            base: base.clone(),
            edits: Edits::default(),
            written: Settings::new(),
            started: Settings::new(),
            own: Settings::new(),
            life: Life::Up { syncs_at: 0 },
            frozen_until: 0,
            up_at: 0,
            alive_at: 0,
            recovery: 0,
            catch_up: 2_000,
            dropped: false,
            stops: 0,
            token: None,
            restarting: false,
            hook: Hook::default(),
            agent_down_until: 0,
            report: None,
        };
        let mut nodes: Vec<Node> =
            (1..=brokers).map(|id| node(id, true, matches!(shape, Shape::Combined(voters) if id <= voters))).collect();
        if let Shape::Separate(controllers) = shape {
            nodes.extend((101..101 + controllers).map(|id| node(id, false, true)));
        }
        let release = if shape == Shape::Zookeeper { Release::new(3, 9) } else { Release::BUNDLED };
        let (topics, overrides, violations) = Default::default();
        let mut cluster = Self {
            now: 0,
            shape,
            release,
            elr: false,
            agents: true,
            released_agents: false,
            nodes,
            cordoned: Vec::new(),
            topics,
            overrides,
            active: None,
            changed_at: 0,
            clients: Clients::default(),
            violations,
        };
        cluster.pass(0);
        cluster
    }

    /// Three combined nodes with a topic `orders` on all of them.
    pub fn of_three() -> Self {
        let mut cluster = Self::new(3, Shape::Combined(3));
        cluster.enable_elr();
        cluster.add_topic("orders", &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
        cluster
    }

    pub fn enable_elr(&mut self) {
        self.elr = true;
        self.overrides.insert(MIN_ISR.into(), self.nodes[0].base[MIN_ISR].clone());
    }

    pub fn add_topic(&mut self, name: &str, placement: &[&[NodeId]]) -> &mut Topic {
        let partition =
            |on: &&[NodeId]| Partition { replicas: on.to_vec(), isr: on.to_vec(), leader: Some(on[0]), adding: None };
        self.topics.push(Topic {
            name: name.into(),
            own: Settings::new(),
            partitions: placement.iter().map(partition).collect(),
        });
        self.topics.last_mut().unwrap()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        self.nodes.iter().find(|node| node.id == id).unwrap()
    }

    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        self.nodes.iter_mut().find(|node| node.id == id).unwrap()
    }

    pub fn kill(&mut self, id: NodeId) {
        let node = self.node_mut(id);
        if !matches!(node.life, Life::Stopping { .. }) {
            node.life = Life::Down;
        }
    }

    /// What a node really runs.
    pub fn value(&self, node: &Node, key: &str) -> Option<String> {
        let dynamic = node.own.get(key).or(self.overrides.get(key)).filter(|_| !node.dropped);
        dynamic.cloned().or_else(|| node.static_value(&node.started, key))
    }

    /// Each broker's value of a key.
    pub fn values(&self, key: &str) -> Vec<String> {
        self.nodes.iter().filter(|node| node.broker).map(|node| self.value(node, key).unwrap_or_default()).collect()
    }

    /// The brokers that run `key=value`.
    pub fn nodes_running(&self, line: &str) -> Vec<NodeId> {
        let (key, value) = line.split_once('=').unwrap();
        let running = self.nodes.iter().filter(|node| node.broker && self.value(node, key).as_deref() == Some(value));
        running.map(|node| node.id).collect()
    }

    pub fn min_isr(&self, topic: &Topic) -> usize {
        topic.own.get(MIN_ISR).cloned().or_else(|| self.value(&self.nodes[0], MIN_ISR)).unwrap().parse().unwrap()
    }

    pub fn has_quorum(&self) -> bool {
        let voters = || self.nodes.iter().filter(|node| node.votes);
        let present =
            |node: &&Node| matches!(node.life, Life::Up { .. } | Life::Booting { .. }) && self.now >= node.frozen_until;
        self.shape == Shape::Zookeeper || voters().filter(present).count() > voters().count() / 2
    }

    /// Lets time pass.
    pub fn pass(&mut self, time: i64) {
        self.now += time;
        let (now, quorum) = (self.now, self.has_quorum());
        for node in self.nodes.iter_mut().filter(|node| now >= node.frozen_until) {
            node.life = match node.life {
                Life::Stopping { until } if now >= until => Life::Down,
                Life::Recovering { until } if now >= until => Life::Booting { until: now },
                Life::Booting { until } if now >= until && node.broker && node.has(EXITS) => Life::Down,
                Life::Booting { until } if now >= until && (quorum || !node.broker) => {
                    node.up_at = now;
                    Life::Up { syncs_at: now + node.catch_up }
                }
                life => life,
            };
            if node.is_alive(now) {
                node.alive_at = now;
            }
        }
        let can_lead = |node: &&Node| node.is_alive(now) && (node.votes || self.shape == Shape::Zookeeper);
        let kept = self.nodes.iter().filter(can_lead).find(|node| Some(node.id) == self.active);
        self.active = kept.or(self.nodes.iter().find(can_lead)).map(|node| node.id).filter(|_| quorum);
        if self.active.is_some() {
            self.move_replicas();
        }
        self.serve_clients();
    }

    fn move_replicas(&mut self) {
        let now = self.now;
        let those = |test: &dyn Fn(&Node) -> bool| -> Vec<NodeId> {
            self.nodes.iter().filter(|n| test(n)).map(|n| n.id).collect()
        };
        // A node that shuts down or starts anew tells the controller; one that dies has to time out.
        let gone = those(&|node| {
            !matches!(node.life, Life::Up { .. } | Life::Down)
                || now - node.alive_at > SESSION
                || node.restarting
                || node.is_fenced(now)
        });
        let alive = those(&|node| node.is_alive(now) && !node.is_fenced(now));
        let refusing = those(&|node| node.has(REFUSES_FOLLOWERS));
        let refusing_for_long =
            those(&|node| node.has(REFUSES_FOLLOWERS) && node.is_alive(now) && now - node.up_at > REPLICA_LAG);
        let synced =
            those(&|node| matches!(node.life, Life::Up { syncs_at } if now >= syncs_at) && !node.has(NEVER_SYNCS));
        for partition in self.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            if partition.isr.iter().any(|id| !gone.contains(id)) {
                partition.isr.retain(|id| !gone.contains(id));
            } else {
                partition.isr.truncate(1);
            }
            let leader = partition.leader.filter(|id| partition.isr.contains(id) && !gone.contains(id));
            partition.leader = leader.or(partition.isr.iter().copied().find(|id| alive.contains(id)));
            if let Some(leader) = partition.leader.filter(|id| refusing_for_long.contains(id)) {
                partition.isr = vec![leader];
            }
            if partition.leader.is_some_and(|id| alive.contains(&id) && !refusing.contains(&id)) {
                let joining = partition.replicas.iter().filter(|id| alive.contains(id) && synced.contains(id));
                let joining: Vec<NodeId> = joining
                    .filter(|id| !partition.isr.contains(id) && partition.adding != Some(**id))
                    .copied()
                    .collect();
                partition.isr.extend(joining);
            }
        }
    }

    /// One exchange between a node's agent and the service. A stop is judged against `accepted`, if that is given.
    pub fn sync_agent(&mut self, id: NodeId, directive: Option<Directive>, accepted: Option<&[RiskCode]>) {
        let now = self.now;
        if !self.agents || now < self.node(id).agent_down_until {
            return;
        }
        if let Some(directive) = directive {
            self.write_file(id, directive.settings);
            if directive.restart.is_some() && directive.restart != self.node(id).token && self.is_base_settled(id) {
                accepted.into_iter().for_each(|accepted| self.judge_stop(id, accepted));
                let node = self.node_mut(id);
                (node.token, node.restarting) = (directive.restart, true);
                node.hook.ask(directive.hook.is_some());
                if node.life != Life::Down {
                    node.stops += 1;
                    node.life = Life::Stopping { until: now + 1_500 };
                }
            }
        }
        if self.node(id).restarting && self.node(id).life == Life::Down && self.node_mut(id).is_past_hook(now) {
            self.start(id);
        }
        let files = (!self.released_agents).then(|| self.node(id).file_report());
        let node = self.node_mut(id);
        let report = AgentReport {
            base: node.base.clone(),
            written: node.written.clone(),
            started: node.started.clone(),
            restart: node.token.clone(),
            process: match node.life {
                Life::Down if node.restarting => Process::Stopping,
                Life::Down => Process::Stopped,
                Life::Stopping { .. } => Process::Stopping,
                _ => Process::Running,
            },
            recovery: matches!(node.life, Life::Recovering { .. }).then_some(now as u64),
            error: (node.life == Life::Down).then(|| "the end of its log".to_owned()),
            files,
            hooks: vec![HOOK.to_owned()],
            hook: node.hook.state,
            ..AgentReport::default()
        };
        node.report = Some((now, report));
    }

    pub fn start(&mut self, id: NodeId) {
        let (now, overrides) = (self.now, self.overrides.clone());
        self.changed_at = now;
        self.read_base(id);
        let node = self.node_mut(id);
        (node.started, node.restarting) = (node.written.clone(), false);
        node.life = match std::mem::take(&mut node.recovery) {
            0 => Life::Booting { until: now + 3_000 },
            recovery => Life::Recovering { until: now + recovery },
        };
        node.dropped = THREADS.iter().any(|key| {
            let layers =
                [node.static_value(&node.started, key), overrides.get(*key).cloned(), node.own.get(*key).cloned()];
            let counts: Vec<String> = layers.into_iter().flatten().collect();
            counts.iter().any(|from| counts.iter().any(|to| !may_resize(from, to)))
        });
        if node.dropped {
            self.violations.push(format!("node {id} started and dropped its overrides"));
        }
        self.check_retention_kept();
    }

    fn judge_stop(&mut self, id: NodeId, accepted: &[RiskCode]) {
        let node = self.node(id);
        let mut broken = Vec::new();
        if matches!(node.life, Life::Recovering { .. }) {
            broken.push("in log recovery".to_owned());
        }
        // A node that answers nobody has caused its outage already.
        let allows = |risk| accepted.contains(&risk) || !node.answers(self.now);
        let serving = self.nodes.iter().any(|node| node.broker && node.answers(self.now));
        for topic in self.topics.iter().filter(|_| node.is_alive(self.now) && serving) {
            // Nothing but restarting a leader that refuses its followers gets them back in sync.
            let is_stuck = |p: &Partition| {
                node.has(REFUSES_FOLLOWERS) && p.leader.is_some_and(|id| self.node(id).has(REFUSES_FOLLOWERS))
            };
            // A failed node whose followers never catch up looks the same, and its restart needs consent.
            let is_crossed = |p: &Partition| {
                let none_syncs = p.replicas.iter().all(|replica| self.node(*replica).has(NEVER_SYNCS));
                p.isr == [id] && none_syncs && accepted.contains(&RiskCode::SingleReplicaOffline)
            };
            let is_stuck = |p: &Partition| is_stuck(p) || is_crossed(p);
            let helps =
                |p: &Partition| p.isr.contains(&id) && (p.leader != Some(id) || node.answers(self.now)) && !is_stuck(p);
            for (index, partition) in topic.partitions.iter().enumerate().filter(|(_, p)| helps(p)) {
                let left =
                    partition.isr.iter().filter(|other| **other != id && self.node(**other).is_alive(self.now)).count();
                let needed = match partition.replicas.len() {
                    1 if allows(RiskCode::SingleReplicaOffline) => 0,
                    replicas if replicas > 1 && replicas <= self.min_isr(topic) && allows(RiskCode::NoIsrHeadroom) => {
                        replicas - 1
                    }
                    _ => self.min_isr(topic),
                };
                if left < needed {
                    broken.push(format!("leaving {}-{index} with {left} of {needed} copies", topic.name));
                }
            }
        }
        let voters = self.nodes.iter().filter(|node| node.votes).count();
        let left = self.nodes.iter().filter(|other| other.votes && other.id != id && other.is_alive(self.now)).count();
        let consented = voters <= 2 && accepted.contains(&RiskCode::SmallQuorum);
        if node.votes && node.is_alive(self.now) && serving && self.has_quorum() && left <= voters / 2 && !consented {
            broken.push(format!("leaving {left} of {voters} voters"));
        }
        self.violations.extend(broken.into_iter().map(|harm| format!("node {id} was stopped, {harm}")));
    }

    /// Changes overrides as Kafka would. The planner should never ask for what Kafka refuses.
    pub fn alter(&mut self, alteration: &Alteration, validate_only: bool) -> Result<(), String> {
        let mut changed = self.clone();
        for (key, value) in &alteration.set {
            if self.elr
                && key == MIN_ISR
                && (alteration.node.is_some() || value.is_none() || value.as_ref() == self.overrides.get(key))
            {
                return Err(format!("{alteration:?} breaks a rule of ELR"));
            }
            if !KEYS.iter().any(|(name, _, live, _)| name == key && *live) {
                return Err(format!("{key} is read-only"));
            }
            let layer = match alteration.node {
                Some(id) => &mut changed.node_mut(id).own,
                None => &mut changed.overrides,
            };
            match value {
                Some(value) => layer.insert(key.clone(), value.clone()),
                None => layer.remove(key),
            };
        }
        for (before, after) in self.nodes.iter().zip(&changed.nodes).filter(|(node, _)| node.is_alive(self.now)) {
            for key in THREADS {
                let (from, to) = (self.value(before, key).unwrap(), changed.value(after, key).unwrap());
                if !may_resize(&from, &to) {
                    return Err(format!("{key} cannot go from {from} to {to} on node {}", before.id));
                }
            }
        }
        if !validate_only {
            let (before, now) = (std::mem::replace(self, changed), self.now);
            self.changed_at = now;
            self.check_min_isr_raised(&before);
            self.check_running_pairs();
            let spared = before.nodes_running(EXITS_LIVE);
            self.nodes_running(EXITS_LIVE).into_iter().filter(|id| !spared.contains(id)).for_each(|id| self.kill(id));
            self.check_retention_kept();
        }
        Ok(())
    }

    fn check_min_isr_raised(&mut self, before: &Self) {
        for topic in &self.topics {
            let min_isr = self.min_isr(topic);
            let is_short = |partition: &Partition| partition.isr.len() < min_isr.min(partition.replicas.len());
            if min_isr > before.min_isr(topic) && topic.partitions.iter().any(is_short) {
                self.violations.push(format!("min ISR rose to {min_isr} while {} lacked replicas", topic.name));
            }
        }
    }

    /// Old brokers lose a retention given in hours as soon as another log key has an override.
    fn check_retention_kept(&mut self) {
        for node in self.nodes.iter().filter(|node| node.broker && self.release < Release::new(3, 9)) {
            let overridden = |key: &str| node.own.contains_key(key) || self.overrides.contains_key(key);
            let in_hours =
                node.started_base().contains_key("log.retention.hours") && !node.started.contains_key(RETENTION);
            if in_hours
                && !overridden(RETENTION)
                && (overridden("message.max.bytes") || overridden("log.cleanup.policy"))
            {
                self.violations.push(format!("node {} lost its retention", node.id));
            }
        }
    }

    pub fn elect_preferred(&mut self, partitions: &[PartitionId]) {
        for id in partitions {
            let topic = self.topics.iter_mut().find(|topic| topic.name == id.topic).unwrap();
            let partition = &mut topic.partitions[id.index as usize];
            partition.leader = Some(partition.replicas[0]).filter(|id| partition.isr.contains(id)).or(partition.leader);
        }
    }
}

fn may_resize(from: &str, to: &str) -> bool {
    let (from, to): (i64, i64) = (from.parse().unwrap(), to.parse().unwrap());
    to >= from / 2 && to <= from * 2
}
