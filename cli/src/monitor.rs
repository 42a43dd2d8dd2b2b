//! `kafconf monitor`: outside checks that watch a cluster's rollouts.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use kafconf_openapi::{Monitor, MonitorTest, NewMonitor, Secret, phrases};
use serde_json::json;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{FormatArg, Table, Tone};
use crate::{input, service};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Have an HTTP endpoint or a Prometheus query watch the cluster's rollouts
    ///
    /// A rollout fails if the endpoint goes on answering with 5xx, or a row of the query stays out of bounds. No rows,
    /// NaN, an error or a time-out is unknown: the rollout waits, then pauses.
    #[command(group = ArgGroup::new("kind").args(["url", "prometheus"]).required(true))]
    Add {
        /// The cluster
        cluster: String,
        /// What to call it: letters, digits and hyphens
        name: String,
        #[command(flatten)]
        check: Box<Check>,
    },
    /// List a cluster's monitors
    List {
        /// The cluster
        cluster: String,
    },
    /// Ask each monitor now
    ///
    /// Exits 1 unless every monitor that is not advisory is well.
    Test {
        /// The cluster
        cluster: String,
    },
    /// Remove a monitor; a running rollout stops asking it
    Remove {
        /// The cluster
        cluster: String,
        /// The monitor
        name: String,
    },
}

// What a new monitor asks, and how it signs in.
#[derive(Debug, clap::Args)]
struct Check {
    /// An endpoint that answers GET with 2xx while all is well
    #[arg(long, value_name = "URL", conflicts_with_all = ["query", "min", "max"])]
    url: Option<String>,
    /// A Prometheus server
    #[arg(long, value_name = "URL", requires = "query")]
    prometheus: Option<String>,
    /// An instant query in PromQL
    #[arg(long, value_name = "Q", allow_hyphen_values = true)]
    query: Option<String>,
    /// The least that any row may be
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = finite)]
    min: Option<f64>,
    /// The most that any row may be
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = finite)]
    max: Option<f64>,
    /// Show it, and let it hold nothing up
    #[arg(long)]
    advisory: bool,
    /// A file that holds a header to send, such as `Authorization: Bearer TOKEN` [else: $KAFCONF_MONITOR_HEADER]
    #[arg(long, value_name = "FILE")]
    header_file: Option<PathBuf>,
    /// A file that holds USER:PASSWORD [else: $KAFCONF_MONITOR_BASIC_AUTH]
    #[arg(long, value_name = "FILE")]
    basic_auth_file: Option<PathBuf>,
}

pub async fn run(Args { command, format }: Args) -> Outcome {
    match command {
        Command::Add { cluster, name, check } => {
            let new = check.named(name)?;
            format.print(&service::connect()?.add_monitor(&cluster, &new).await?, |monitor| added(&cluster, monitor));
        }
        Command::List { cluster } => {
            format.print_list(&service::connect()?.monitors(&cluster).await?, &none_yet(&cluster), list);
        }
        Command::Test { cluster } => {
            let test = service::connect()?.test_monitors(&cluster).await?;
            format.print(&test, |test| results(&cluster, test));
            return Ok(if test.well { Exit::Fine } else { Exit::Refused });
        }
        Command::Remove { cluster, name } => {
            service::connect()?.remove_monitor(&cluster, &name).await?;
            let message = format!("Removed the monitor {name} of {cluster}.");
            format.print(&json!({"name": name, "removed": true}), |_| Tone::Plain.paragraph(&message, 0));
        }
    }
    Ok(Exit::Fine)
}

impl Check {
    fn named(self, name: String) -> Result<NewMonitor, Failure> {
        Ok(NewMonitor {
            name,
            url: self.url.map(Secret::from),
            prometheus: self.prometheus.map(Secret::from),
            query: self.query,
            min: self.min,
            max: self.max,
            advisory: self.advisory,
            header: credential(self.header_file.as_deref(), "KAFCONF_MONITOR_HEADER")?,
            basic_auth: credential(self.basic_auth_file.as_deref(), "KAFCONF_MONITOR_BASIC_AUTH")?,
        })
    }
}

/// Never from an argument, which other users of the machine can read.
fn credential(file: Option<&Path>, variable: &str) -> Result<Option<Secret>, Failure> {
    let Some(file) = file else {
        return Ok(std::env::var(variable).ok().filter(|text| !text.is_empty()).map(Secret::from));
    };
    let text = String::from_utf8(input::read(file)?)
        .map_err(|_| Failure::usage(format!("cannot use {}: it is not UTF-8 text", file.display())))?;
    Ok(Some(text.trim_end_matches(['\r', '\n']).to_owned().into()))
}

/// JSON has no NaN or infinity, so such a bound would be lost on the way.
fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("write a number such as 100 or 0.05")
}

fn none_yet(cluster: &str) -> String {
    format!("No monitors yet. Add one: kafconf monitor add {cluster} NAME --url URL")
}

fn added(cluster: &str, monitor: &Monitor) -> String {
    let headline = format!("Added {}, which is well while {}.", monitor.name, phrases::monitor_condition(monitor));
    let next = Tone::Accent.paint(format_args!("kafconf monitor test {cluster}"));
    format!("{}  Ask it now: {next}", Tone::Good.paragraph(&headline, 0))
}

fn list(monitors: &[Monitor]) -> String {
    let mut table = Table::new(&["name", "advisory", "url", "well while"]);
    for monitor in monitors {
        table.row([
            (Tone::Strong, monitor.name.clone()),
            (Tone::Plain, if monitor.advisory { "yes" } else { "no" }.to_owned()),
            (Tone::Plain, monitor.url.clone().unwrap_or_else(|| "-".to_owned())),
            (Tone::Plain, phrases::monitor_condition(monitor)),
        ]);
    }
    table.to_string()
}

fn results(cluster: &str, test: &MonitorTest) -> String {
    if test.monitors.is_empty() {
        return Tone::Plain.paragraph(&none_yet(cluster), 0);
    }
    let mut table = Table::new(&["name", "state", "detail"]);
    for result in &test.monitors {
        let (mood, state) = phrases::signal_state(result.state, result.advisory);
        table.row([(Tone::Strong, result.name.clone()), (mood.into(), state), (Tone::Plain, result.detail.clone())]);
    }
    table.to_string()
}
