//! `kafconf rollout`: see and steer rollouts.

use jiff::Timestamp;
use kafconf_openapi::{RolloutFilter, phrases};
use kafconf_planner::{RiskCode, Rollout};

use crate::failure::{Exit, Outcome};
use crate::output::{FormatArg, Table, Tone};
use crate::{risk_names, service, view, watch};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List rollouts, newest first
    List {
        /// Only those of this cluster
        #[arg(long, value_name = "NAME")]
        cluster: Option<String>,
        /// List at most this many
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show a rollout's changes, steps and events
    Show(Id),
    /// Follow a rollout until it ends or pauses; the exit status tells which
    Watch(Id),
    /// Hold a rollout; it keeps its cluster to itself meanwhile
    Pause(Id),
    /// Let a paused rollout go on
    Resume {
        #[command(flatten)]
        id: Id,
        /// Accept a risk that came up after the rollout started
        #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk_names::parse)]
        accept: Vec<RiskCode>,
    },
    /// End a rollout once its current node is finished; nothing is reverted
    Abort(Id),
}

#[derive(Debug, clap::Args)]
struct Id {
    /// The rollout, as `kafconf rollout list` shows it
    id: String,
}

pub async fn run(Args { command, format }: Args) -> Outcome {
    let client = service::connect()?;
    match command {
        Command::List { cluster, limit } => {
            let rollouts = client.rollouts(&RolloutFilter { cluster, configuration: None }, Some(limit)).await?;
            format.print_list(&rollouts, "No rollouts yet. Start one: kafconf apply CLUSTER NAME", list);
        }
        Command::Show(Id { id }) => {
            format.print(&client.rollout(&id).await?, |rollout| view::rollout::record(rollout, Timestamp::now()));
        }
        Command::Watch(Id { id }) => return watch::until_settled(&client, client.rollout(&id).await?, format).await,
        Command::Pause(Id { id }) => format.print(&client.pause_rollout(&id).await?, steered),
        Command::Resume { id: Id { id }, accept } => {
            let resumed = client.resume_rollout(&id, accept.clone()).await;
            format.print(&resumed.map_err(|error| risk_names::suspect(error.into(), &accept))?, steered);
        }
        Command::Abort(Id { id }) => format.print(&client.abort_rollout(&id).await?, steered),
    }
    Ok(Exit::Fine)
}

fn list(rollouts: &[Rollout]) -> String {
    let mut table = Table::new(&["id", "cluster", "target", "state", "started", "took", "by"]);
    for rollout in rollouts {
        let (mood, state) = phrases::rollout_state(rollout);
        let back = if rollout.rollback { "back to " } else { "" };
        table.row([
            (Tone::Strong, rollout.id.clone()),
            (Tone::Plain, rollout.cluster.clone()),
            (Tone::Plain, format!("{back}{}", phrases::target(rollout.target.as_ref()))),
            (mood.into(), state.to_owned()),
            (Tone::Faint, phrases::time(rollout.created_at)),
            (Tone::Plain, phrases::rollout_duration(rollout, Timestamp::now())),
            (Tone::Plain, rollout.author.clone()),
        ]);
    }
    table.to_string()
}

fn steered(rollout: &Rollout) -> String {
    if !rollout.state.is_under_way() {
        return view::rollout::verdict(rollout, Timestamp::now());
    }
    let course = if rollout.aborting { "It ends once its current node is finished." } else { "It is going on." };
    format!("{course}\n  Follow it: {}", Tone::Accent.paint(format_args!("kafconf rollout watch {}", rollout.id)))
}
