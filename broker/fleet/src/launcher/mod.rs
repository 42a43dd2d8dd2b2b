//! The bundled fleet: real Kafka processes on loopback, in `fleet/` under the data directory.
//!
//! They outlive whoever started them. A later [`Fleet`] on the same directory adopts those that still run.

mod daemon;
mod error;
mod installation;
mod layout;
mod node;
mod options;
mod stop;

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::net::Ipv4Addr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

pub use self::daemon::Daemon;
pub use self::error::LaunchError;
pub use self::installation::Installation;
pub use self::layout::{Layout, Member, QuorumKind, Shape};
pub use self::node::FleetNode;
pub use self::options::LaunchOptions;
use crate::files::{self, failed};
use crate::{agent, kafka_log};

/// A node that neither listens nor logs anything for this long will not come up.
const BOOT_SILENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);

/// A fleet that this process alone may start and stop.
pub struct Fleet {
    pub layout: Layout,
    pub nodes: Vec<FleetNode>,
    pub directory: PathBuf,
    installation: Installation,
    _lock: File,
}

/// What a user who waits should hear.
#[derive(Debug)]
pub enum LaunchEvent<'a> {
    Fetching {
        version: &'a str,
        cache: &'a Path,
    },
    /// These nodes still run from before, and are left running.
    Adopted(&'a [i32]),
    Starting(&'a [i32]),
    /// A node died with a revision's settings in its file. The others go on, so that a rollout can repair it.
    Broken(&'a LaunchError),
}

/// A process that we wait for.
struct Booting<'a> {
    name: String,
    daemon: &'a Daemon,
    port: u16,
    log_from: u64,
    /// Whether its death may be a revision's fault.
    configured: bool,
}

impl Fleet {
    /// Takes the data directory, finds Java and Kafka, and checks the ports. Nothing is started, or fixed for good.
    pub async fn open(
        data_dir: &Path,
        options: LaunchOptions,
        report: impl Fn(LaunchEvent),
    ) -> Result<Self, LaunchError> {
        let directory = std::path::absolute(data_dir).map_err(failed("find", data_dir))?.join("fleet");
        if directory.to_str().is_none_or(|path| path.contains(',')) {
            return Err(LaunchError::DataDir(data_dir.to_owned()));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&directory).map_err(failed("create", &directory))?;
        let lock = lock(&directory).await?.ok_or_else(|| LaunchError::AlreadyUp(data_dir.to_owned()))?;
        let stored = stored_layout(&directory)?.filter(|stored| has_begun(&directory, stored));
        let announce = |version: &str, cache: &Path| report(LaunchEvent::Fetching { version, cache });
        let (mut layout, installation) = options.resolve(stored.as_ref(), announce).await?;
        match stored.filter(|stored| is_running(&directory, stored)) {
            Some(running) if running.kafka_port != layout.kafka_port => {
                return Err(LaunchError::StillRunning("--kafka-port"));
            }
            Some(_) => {}
            // A dynamic quorum has its voters' addresses in its log.
            None if layout.quorum == QuorumKind::Dynamic && !layout.internal_ports.is_empty() => {}
            None => options::choose_internal_ports(&mut layout),
        }
        let nodes = layout
            .members()
            .into_iter()
            .map(|member| FleetNode::new(&directory, member, installation.clone()))
            .collect();
        let fleet = Self { layout, nodes, directory, installation, _lock: lock };
        fleet.check_ports()?;
        Ok(fleet)
    }

    /// Starts whatever does not run, and waits until it listens. An error stops all again, unless some were adopted.
    pub async fn start(&self, report: impl Fn(LaunchEvent)) -> Result<(), LaunchError> {
        let (running, stopped): (Vec<_>, Vec<_>) = self.nodes.iter().partition(|node| node.daemon.is_running());
        let ids = |nodes: &[&FleetNode]| nodes.iter().map(|node| node.member.id).collect::<Vec<_>>();
        if !running.is_empty() {
            report(LaunchEvent::Adopted(&ids(&running)));
        }
        if !stopped.is_empty() {
            report(LaunchEvent::Starting(&ids(&stopped)));
        }
        let outcome = self.boot(&stopped, &report).await;
        if outcome.is_err() && running.is_empty() {
            // They serve nobody yet, and without their peers a clean shutdown would hang.
            self.stop(Duration::from_secs(2)).await;
        }
        outcome
    }

    /// Writes every file that a start needs, and formats new nodes. Returns which of `nodes` a revision has configured.
    async fn prepare(&self, nodes: &[&FleetNode]) -> Result<Vec<bool>, LaunchError> {
        let layout = serde_json::to_vec_pretty(&self.layout).expect("a layout is JSON");
        self.write(self.directory.join("fleet.json"), layout).await?;
        for (name, text) in node::LOGGING {
            self.write(self.directory.join(name), text.into()).await?;
        }
        let prepare = |node: &'_ &FleetNode| {
            let node = (*node).clone();
            async move {
                self.write(node.files.base.clone(), self.layout.base_file(node.member, &node.data()).into()).await?;
                let configured = agent::prepare_start(node.member.id, &node.files).await?;
                if self.layout.shape != Shape::Zookeeper {
                    node.format(&self.layout).await?;
                }
                Ok(configured)
            }
        };
        try_join_all(nodes.iter().map(prepare)).await
    }

    async fn boot(&self, nodes: &[&FleetNode], report: &impl Fn(LaunchEvent)) -> Result<(), LaunchError> {
        let configured = self.prepare(nodes).await?;
        if self.layout.shape == Shape::Zookeeper {
            self.boot_zookeeper().await?;
        }
        let mut booting = Vec::new();
        for (node, configured) in nodes.iter().zip(configured) {
            let Member { id, client_port, controller_port } = node.member;
            let log_from = files::length(&node.daemon.log);
            node.daemon.start(node.command()).await?;
            let port = client_port.or(controller_port).unwrap_or_default();
            booting.push(Booting { name: format!("node {id}"), daemon: &node.daemon, port, log_from, configured });
        }
        // Without its peers a node may never listen, so the first death ends the wait.
        match try_join_all(booting.iter().map(|node| async move { node.wait().await.map_err(|error| (node, error)) }))
            .await
        {
            Err((node, error)) if node.configured => {
                report(LaunchEvent::Broken(&error));
                let _ = timeout(BOOT_SILENCE / 4, join_all(booting.iter().map(Booting::wait))).await;
            }
            Err((_, error)) => return Err(error),
            Ok(_) => {}
        }
        Ok(())
    }

    async fn boot_zookeeper(&self) -> Result<(), LaunchError> {
        let directory = self.directory.join("zookeeper");
        let config = directory.join("zookeeper.properties");
        self.write(config.clone(), self.layout.zookeeper_file(&directory.join("data")).into()).await?;
        let mut command = node::java(&self.installation, &directory, "org.apache.zookeeper.server.ZooKeeperServerMain");
        command.arg(config);
        let daemon = &stop::zookeeper(&self.directory);
        let log_from = files::length(&daemon.log);
        daemon.start(command).await?;
        let port = self.layout.internal_ports.first().copied().unwrap_or_default();
        Booting { name: "ZooKeeper".into(), daemon, port, log_from, configured: false }.wait().await
    }

    fn check_ports(&self) -> Result<(), LaunchError> {
        for node in self.nodes.iter().filter(|node| !node.daemon.is_running()) {
            let mut ports = [node.member.client_port, node.member.controller_port].into_iter().flatten();
            if let Some(port) = ports.find(|port| !options::is_free(*port)) {
                return Err(LaunchError::PortInUse { port, user: format!("node {}", node.member.id) });
            }
        }
        Ok(())
    }

    async fn write(&self, path: PathBuf, bytes: Vec<u8>) -> Result<(), LaunchError> {
        if files::read_if_present(&path)?.as_ref() != Some(&bytes) {
            let parent = path.parent().unwrap_or(&self.directory);
            fs::create_dir_all(parent).map_err(failed("create", parent))?;
            files::replace(&path, bytes, &path).await?;
        }
        Ok(())
    }
}

impl Booting<'_> {
    async fn wait(&self) -> Result<(), LaunchError> {
        let mut last_word = (self.log_from, Instant::now());
        let what = loop {
            if !self.daemon.is_running() {
                break "died while starting";
            } else if TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.is_ok() {
                return Ok(());
            } else if files::length(&self.daemon.log) != last_word.0 {
                last_word = (files::length(&self.daemon.log), Instant::now());
            } else if last_word.1.elapsed() > BOOT_SILENCE {
                break "hangs while starting";
            }
            sleep(POLL).await;
        };
        let last_words = kafka_log::last_words(&files::end_of(&self.daemon.log, self.log_from));
        Err(LaunchError::Boot { name: self.name.clone(), what, log: self.daemon.log.clone(), last_words })
    }
}

/// Takes the fleet's lock and signs it, so that `kafconf down` can find its holder.
async fn lock(directory: &Path) -> Result<Option<File>, LaunchError> {
    let path = directory.join("pid");
    // Somebody who only looks at the lock holds it for a moment too.
    for _ in 0..3 {
        if let Some(mut lock) = files::try_lock(&path)? {
            let signed = lock.set_len(0).and_then(|()| lock.write_all(format!("{}\n", std::process::id()).as_bytes()));
            signed.map_err(failed("write", &path))?;
            return Ok(Some(lock));
        }
        sleep(POLL).await;
    }
    Ok(None)
}

fn is_running(directory: &Path, layout: &Layout) -> bool {
    stop::processes(directory, layout).iter().flatten().any(Daemon::is_running)
}

/// A fleet whose first start failed before it had data binds the next to nothing.
fn has_begun(directory: &Path, layout: &Layout) -> bool {
    let has_data = |member: &Member| node::directory(directory, member.id).join("data/meta.properties").exists();
    layout.members().iter().any(has_data) || is_running(directory, layout)
}

fn stored_layout(directory: &Path) -> Result<Option<Layout>, LaunchError> {
    let path = directory.join("fleet.json");
    let layout = files::read_if_present(&path)?.map(|bytes| serde_json::from_slice(&bytes));
    layout.transpose().map_err(|cause| LaunchError::Damaged { path, cause })
}
