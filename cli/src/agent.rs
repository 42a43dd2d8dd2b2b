//! `kafconf agent`: runs beside one Kafka node, on that node's host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kafconf_fleet::{Agent, AgentError, Commands, Control, NodeFiles};
use kafconf_openapi::limits;
use tokio_util::sync::CancellationToken;

use crate::failure::{Exit, Failure, Outcome};
use crate::log::{self, Log};
use crate::serve::stop_signal;

#[derive(clap::Args)]
pub struct Args {
    /// The cluster, as given to `kafconf cluster add --fleet`
    #[arg(long, value_name = "NAME")]
    cluster: String,
    /// This node's node.id or broker.id
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(i32).range(0..))]
    node: i32,
    /// Your own server.properties, with the node's identity and secrets; it is never written
    #[arg(long, value_name = "FILE")]
    base_file: PathBuf,
    /// The file that Kafka starts with: the base file with the revision on top
    #[arg(long, value_name = "FILE")]
    config_file: PathBuf,
    /// Starts Kafka, such as `systemctl start kafka`
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    start_command: String,
    /// Stops Kafka gracefully; the agent waits until the status command fails
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    stop_command: String,
    /// Exits with 0 as long as Kafka's process exists, and otherwise not
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    status_command: String,
    /// Kafka's server.log, whose last errors are reported when it exits
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// A command that `kafconf restart --hook NAME` runs between stop and start, such as an OS patch; repeat it for more
    #[arg(long = "hook", value_name = "NAME=COMMAND", value_parser = hook)]
    hooks: Vec<(String, String)>,
    /// Accept an http:// KAFCONF_URL on another machine
    #[arg(long)]
    allow_plain_http: bool,
}

pub async fn run(args: Args) -> Outcome {
    let first_signal = stop_signal()?;
    if std::env::var_os("KAFCONF_TOKEN").is_none_or(|token| token.is_empty()) {
        let create = format!("kafconf token create NAME --agent {}/{}", args.cluster, args.node);
        return Err(Failure::usage("KAFCONF_TOKEN is not set").help(format!("an admin makes one with `{create}`")));
    }
    let client = crate::service::connect()?;
    if !args.allow_plain_http && is_exposed(client.url()) {
        return Err(Failure::usage("KAFCONF_URL is plain HTTP, so anybody on the way could reconfigure this node")
            .help("use https://, or --allow-plain-http on a network that you trust"));
    }
    let mut hooks = BTreeMap::new();
    for (name, command) in args.hooks {
        if hooks.insert(name.clone(), command).is_some() {
            return Err(
                Failure::usage(format!("there are two hooks called `{name}`")).help("give each a name of its own")
            );
        }
    }
    let _log = Log::start(Some(log::Format::Text), tracing::Level::INFO);

    let files = NodeFiles { base: args.base_file, config: args.config_file };
    let commands = Commands {
        start: args.start_command,
        stop: args.stop_command,
        status: args.status_command,
        log: args.log_file,
    };
    let agent = Agent::open(args.node, files, Control::Commands(commands)).await?.with_hooks(hooks);
    let stop = CancellationToken::new();
    // The first signal lets a restart finish; after a second, the next agent finishes it.
    let signals = async {
        first_signal.await;
        stop.cancel();
        stop_signal()?.await;
        Ok(Exit::Fine)
    };
    tokio::select! {
        ended = agent.run(client, args.cluster, stop.clone()) => Ok(ended.map(|()| Exit::Fine)?),
        ended = signals => ended,
    }
}

/// Whether the URL is plain HTTP to another machine.
fn is_exposed(url: &str) -> bool {
    let Some(authority) = url.strip_prefix("http://").and_then(|rest| rest.split('/').next()) else { return false };
    let host = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(authority, |(host, _)| host);
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host != "localhost" && !address.is_ok_and(|address| address.is_loopback())
}

fn not_blank(command: &str) -> Result<String, &'static str> {
    if command.trim().is_empty() { Err("the command is empty") } else { Ok(command.to_owned()) }
}

fn hook(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.len() <= limits::NAME_CHARS
            && name.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
    };
    match text.split_once('=') {
        Some((name, command)) if is_name(name) => Ok((name.to_owned(), not_blank(command)?)),
        _ => Err("write NAME=COMMAND, with a name of letters, digits and `-_.`"),
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        let failure = match error {
            AgentError::Refused(_) | AgentError::WrongNode { .. } => Self::refused(&error),
            _ => Self::usage(&error),
        };
        failure.help(error.help())
    }
}

#[cfg(test)]
mod tests {
    use super::is_exposed;

    #[test]
    fn only_plain_http_to_another_machine_is_exposed() {
        for url in
            ["https://kafconf.example", "http://localhost:7460", "http://127.0.0.1", "http://[::1]", "http://[::1]:1/a"]
        {
            assert!(!is_exposed(url), "{url}");
        }
        for url in ["http://kafconf.example:7460", "http://localhost.example", "http://192.0.2.1/localhost"] {
            assert!(is_exposed(url), "{url}");
        }
    }
}
