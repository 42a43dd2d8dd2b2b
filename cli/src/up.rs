//! `kafconf up` and `kafconf down`: the service together with the bundled fleet.

use std::path::PathBuf;
use std::time::Duration;

use kafconf_engine::LocalFleet;
use kafconf_fleet::{AgentError, Fleet, LaunchError, LaunchEvent, LaunchOptions, QuorumKind, Shape};
use kafconf_openapi::{Client, LOCAL_CLUSTER, phrases};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{self, Tone};
use crate::serve::{Service, ServiceArgs, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// How many brokers [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32), help_heading = "Fleet")]
    nodes: Option<u8>,
    /// combined: each broker is a controller too; separate: controllers of their own; zookeeper [default: combined]
    #[arg(long, help_heading = "Fleet")]
    shape: Option<Shape>,
    /// static: KRaft's voters are named in each file; dynamic: they can come and go, from Kafka 3.9 on [default: static]
    #[arg(long, help_heading = "Fleet")]
    quorum: Option<QuorumKind>,
    /// The Kafka release, which Maven fetches once [default: 4.2.2, or 3.9.2 with ZooKeeper]
    #[arg(long, value_name = "VERSION", help_heading = "Fleet")]
    kafka_version: Option<String>,
    /// Use this Kafka installation instead
    #[arg(long, value_name = "DIR", help_heading = "Fleet")]
    kafka_home: Option<PathBuf>,
    /// The client port of node 1; each further node takes the next [default: 9092]
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Fleet")]
    kafka_port: Option<u16>,
    #[command(flatten, next_help_heading = "Service")]
    service: ServiceArgs,
}

#[derive(clap::Args)]
pub struct DownArgs {
    /// The data directory that `up` was given [default: ~/.local/share/kafconf]
    #[arg(long, value_name = "DIR", env = "KAFCONF_DATA_DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    format: output::FormatArg,
}

pub async fn run(args: Args) -> Outcome {
    let Args { nodes, shape, quorum, kafka_version, kafka_home, kafka_port, service } = args;
    let options = LaunchOptions { nodes, shape, quorum, kafka_version, kafka_home, kafka_port };
    let data_dir = service.data_dir();
    let mut stop = std::pin::pin!(stop_signal()?);
    // Ctrl-C also ends Maven or a format that is under way, which must not be taken for a failure.
    let fleet = tokio::select! {
        biased;
        () = &mut stop => return Ok(Exit::Fine),
        fleet = Fleet::open(&data_dir, options, show) => fleet?,
    };
    let service = Service::start(&service).await?;
    let started = tokio::select! {
        biased;
        () = &mut stop => None,
        agents = start(&fleet, &service) => Some(agents),
    };
    let agents = match started.transpose() {
        Ok(agents) => agents,
        Err(failure) => {
            service.stop().await;
            if fleet.nodes.iter().any(|node| node.daemon.is_running()) {
                output::note("Kafka is still running; `kafconf down` stops it.");
            }
            return Err(failure);
        }
    };
    if agents.is_some() {
        service.set_ready();
        greet(&fleet);
        service.greet();
        if let Some(link) = service.sign_in_link() {
            output::line(format!("This link opens the console, once: {link}"));
        }
        output::line("Ctrl-C stops it all, and keeps the data.");
        stop.await;
    }

    // The rollout worker must not see the nodes go, and no agent may start one again.
    output::note("Stopping Kafka. Another Ctrl-C kills it.");
    let impatient = stop_signal()?;
    agents.unwrap_or_default().shutdown().await;
    service.stop().await;
    tokio::select! {
        () = fleet.stop(Fleet::STOP_GRACE) => {}
        () = impatient => fleet.stop(Duration::ZERO).await,
    }
    Ok(Exit::Fine)
}

pub async fn down(args: DownArgs) -> Outcome {
    let data_dir = args.data_dir.unwrap_or_else(kafconf_openapi::local::default_data_dir);
    let stopped = Fleet::down(&data_dir).await?;
    args.format.print(&serde_json::json!({ "stopped": stopped.unwrap_or(0) }), |_| match stopped {
        None => format!("There is no fleet in {}. If yours is elsewhere, give its --data-dir.\n", data_dir.display()),
        Some(0) => "The fleet was not running.\n".into(),
        Some(_) => format!("Stopped the fleet. Its data stays in {}.\n", data_dir.display()),
    });
    Ok(Exit::Fine)
}

/// Starts the nodes, registers them, and returns their agents once the service has heard from each.
async fn start(fleet: &Fleet, service: &Service) -> Result<JoinSet<()>, Failure> {
    fleet.start(show).await?;
    let mut agents = Vec::new();
    for node in &fleet.nodes {
        agents.push(node.agent().await?);
    }
    let local = LocalFleet {
        kafka_cluster_id: agents.iter().find_map(kafconf_fleet::Agent::cluster_id),
        bootstrap: fleet.layout.bootstrap(),
        nodes: fleet.nodes.iter().map(|node| node.member.id).collect(),
    };
    let tokens = service.engine.register_local_fleet(local).await.map_err(Failure::refused)?;
    let mut tasks = JoinSet::new();
    for agent in agents {
        let node = agent.node();
        let client = Client::new(&service.url, tokens[&node].expose())?;
        agent.introduce(&client, LOCAL_CLUSTER).await?;
        tasks.spawn(async move {
            if let Err(error) = agent.run(client, LOCAL_CLUSTER.into(), CancellationToken::new()).await {
                tracing::error!(node, "{error}");
            }
        });
    }
    Ok(tasks)
}

fn show(progress: LaunchEvent) {
    match progress {
        LaunchEvent::Fetching { version, cache } => {
            output::note(format!("Fetching Kafka {version} with Maven into {}, once...", cache.display()));
        }
        LaunchEvent::Adopted(ids) => {
            output::note(format!("Adopting {}, still running from before.", phrases::nodes(ids)))
        }
        LaunchEvent::Starting(ids) => output::note(format!("Starting {}...", phrases::nodes(ids))),
        LaunchEvent::Broken(error) => output::note(format!(
            "{} {error}\nIf a revision is at fault, `kafconf rollback {LOCAL_CLUSTER}` or `kafconf apply` repairs it.",
            Tone::Bad.paint("warning:")
        )),
    }
}

fn greet(fleet: &Fleet) {
    let layout = &fleet.layout;
    output::line(format!(
        "Kafka {} ({}) is cluster `{LOCAL_CLUSTER}`, on {}",
        layout.kafka_version,
        layout.shape,
        layout.bootstrap().join(",")
    ));
    output::line(format!("Its logs are {}", fleet.directory.join("node-*/kafka.log").display()));
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        let failure = match error {
            LaunchError::Boot { .. } | LaunchError::Agent(AgentError::WrongNode { .. }) => Self::refused(&error),
            _ => Self::usage(&error),
        };
        failure.help(error.help())
    }
}
