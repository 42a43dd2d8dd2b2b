//! `kafconf node`: one node of a cluster.

use kafconf_openapi::{CanStopRequest, Cluster, NodeStanding, phrases};
use kafconf_planner::{Missed, NodeId, RiskCode, StopVerdict};

use crate::failure::{Exit, Outcome};
use crate::output::{FormatArg, Table, Tone};
use crate::{risk_names, service, view};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Leave a node alone: no rollout changes, starts or waits for it, and the gate counts it as away
    Cordon(OneNode),
    /// Take a node back in, and see what it has missed; nothing on it changes
    Uncordon(OneNode),
    /// Forget a node that has left the cluster, and revoke its agent's tokens
    Retire(OneNode),
    /// Ask whether a node may stop now: exits 0 if so, and 1 with the reasons if not
    ///
    /// It needs no agent, and stops nothing. The answer holds for a few seconds, and for one node at a time.
    CanStop {
        #[command(flatten)]
        node: OneNode,
        /// Accept a risk that no wait removes; repeat it, or separate several with commas
        #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk_names::parse)]
        accept: Vec<RiskCode>,
    },
}

#[derive(Debug, clap::Args)]
struct OneNode {
    /// The cluster
    cluster: String,
    /// The node's node.id or broker.id
    #[arg(value_parser = clap::value_parser!(NodeId).range(0..))]
    id: NodeId,
}

pub async fn run(Args { command, format }: Args) -> Outcome {
    let client = service::connect()?;
    match command {
        Command::Cordon(OneNode { cluster, id }) => {
            let message = format!(
                "Cordoned node {id}. Rollouts leave it alone and count it as away, until `kafconf node uncordon {cluster} {id}`."
            );
            format.print(&client.cordon_node(&cluster, id).await?, |_| Tone::Plain.paragraph(&message, 0));
        }
        Command::Uncordon(OneNode { cluster, id }) => {
            let standing = client.uncordon_node(&cluster, id).await?;
            // It is done, so a failure to look further must not say otherwise.
            let now = client.cluster(&cluster).await.ok();
            format.print(&standing, |standing| uncordoned(standing, now.as_ref()));
        }
        Command::Retire(OneNode { cluster, id }) => {
            let message = format!(
                "Retired node {id}. {cluster} is no longer expected to have it, and no agent can report for it."
            );
            format.print(&client.retire_node(&cluster, id).await?, |_| Tone::Plain.paragraph(&message, 0));
        }
        Command::CanStop { node: OneNode { cluster, id }, accept } => {
            let verdict = client.can_stop(&cluster, id, &CanStopRequest { accept: accept.clone() }).await;
            let verdict = verdict.map_err(|error| risk_names::suspect(error.into(), &accept))?;
            format.print(&verdict, answer);
            return Ok(if verdict.can_stop { Exit::Fine } else { Exit::Refused });
        }
    }
    Ok(Exit::Fine)
}

fn uncordoned(NodeStanding { node, missed, .. }: &NodeStanding, cluster: Option<&Cluster>) -> String {
    let mut text = match missed.as_deref() {
        None => Tone::Warn
            .paragraph(&format!("Uncordoned node {node}. It is silent, so nothing tells what it has missed."), 0),
        Some([]) => Tone::Plain.paragraph(&format!("Uncordoned node {node}. It has missed no change."), 0),
        Some(missed) => Tone::Warn.paragraph(&format!("Uncordoned node {node}. It has missed:"), 0) + &table(missed),
    };
    let Some(Cluster { info, applied, status, .. }) = cluster else { return text };
    let is_ready = status.nodes.iter().any(|seen| seen.id == *node && seen.ready);
    if !is_ready {
        text += &Tone::Warn.paragraph("It is not ready. If it is down, the next rollout starts it.", 0);
    }
    if let Some(applied) = applied.as_ref().filter(|_| missed.as_ref().is_none_or(|missed| !missed.is_empty())) {
        text += &format!(
            "  Bring it up to date: {}\n",
            Tone::Accent.paint(format_args!("kafconf apply {} {applied}", info.name))
        );
    }
    text
}

fn table(missed: &[Missed]) -> String {
    let mut table = Table::new(&["key", "revision", "node", "its file"]).indented(2);
    for Missed { key, expected, running, in_file } in missed {
        let [expected, running, in_file] = [expected, running, in_file].map(|value| view::value(key, value.as_deref()));
        table.row([
            (Tone::Plain, key.clone()),
            (Tone::Strong, expected),
            (Tone::Plain, running),
            (Tone::Plain, in_file),
        ]);
    }
    table.to_string()
}

fn answer(verdict: &StopVerdict) -> String {
    if verdict.can_stop {
        return Tone::Good.paragraph(&format!("Node {} can stop now.", verdict.node), 0);
    }
    let mut text = Tone::Bad.paragraph(&format!("Node {} cannot stop now.", verdict.node), 0);
    text.extend(verdict.reasons.iter().map(|reason| Tone::Plain.paragraph(reason, 2)));
    if verdict.partitions.iter().any(|partition| !verdict.reasons.concat().contains(partition)) {
        text += &Tone::Faint.paragraph(&format!("partitions: {}", phrases::list(&verdict.partitions)), 2);
    }
    if !verdict.risks.is_empty() {
        let flags: String = verdict.risks.iter().map(|risk| format!(" --accept {}", risk.code)).collect();
        text += &format!("No wait removes a risk. To take it, add{}\n", Tone::Accent.paint(flags));
    }
    text
}
