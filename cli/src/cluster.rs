//! `kafconf cluster`: the targets of rollouts.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kafconf_openapi::{
    Cluster, ClusterKind, ClusterUpdate, Credentials, ImportRequest, Imported, MskTarget, NewCluster, phrases,
};
use kafconf_planner::RiskCode;
use serde_json::json;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{FormatArg, Tone};
use crate::policy::PolicyArgs;
use crate::{apply, config, input, risk_names, service, view};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Register a cluster; nothing on it changes
    ///
    /// With --bootstrap alone, kafconf makes only the changes that Kafka takes live. With --fleet, each node runs
    /// `kafconf agent`, so kafconf can also write its file and restart it. With --msk-arn, Amazon MSK does the work.
    #[command(group = ArgGroup::new("kind").args(["bootstrap", "fleet", "msk_arn"]).required(true).multiple(true))]
    Add {
        /// What to call it: letters, digits and hyphens
        name: String,
        #[command(flatten)]
        access: Access,
        /// The ARN of a cluster in Amazon MSK
        #[arg(long, value_name = "ARN", conflicts_with = "fleet")]
        msk_arn: Option<String>,
        /// An IAM role to assume for it
        #[arg(long, value_name = "ARN", requires = "msk_arn")]
        role_arn: Option<String>,
        /// The external id that the role's trust policy demands
        #[arg(long, value_name = "ID", requires = "role_arn")]
        external_id: Option<String>,
        /// Whether keys that MSK lets clients alter go live, with a canary and no restart
        #[arg(long, value_name = "SWITCH", value_parser = switch(), requires = "msk_arn")]
        live: Option<bool>,
        /// In place of the region's own MSK endpoint
        #[arg(long, value_name = "URL", requires = "msk_arn")]
        endpoint_url: Option<String>,
    },
    /// List the clusters, as of their last periodic check
    List,
    /// Look at a cluster now: its nodes, quorum and partitions
    Show {
        /// The cluster
        name: String,
    },
    /// Change how a cluster is reached, how its rollouts are judged, the rules for its changes, or which risks its /msk callers accept
    ///
    /// Without any option, it clears the accepted risks.
    Set {
        /// The cluster
        name: String,
        /// A risk that updates through /msk may take; together these replace the list
        #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk_names::parse)]
        accept: Vec<RiskCode>,
        /// Whether kafconf's own client writes, reads and commits during rollouts, in a topic of its own
        #[arg(long, value_name = "SWITCH", value_parser = switch())]
        probe: Option<bool>,
        /// The bake of a rollout whose request names none
        #[arg(long, value_name = "TIME", value_parser = apply::seconds)]
        bake: Option<u32>,
        #[command(flatten)]
        access: Access,
        #[command(flatten)]
        msk: OnMsk,
        #[command(flatten)]
        policy: Box<PolicyArgs>,
    },
    /// Compare the values that two clusters run now
    Diff {
        /// One cluster
        left: String,
        /// The other
        right: String,
    },
    /// Store what a cluster runs as revision 1 of a new configuration
    Import {
        /// The cluster
        name: String,
        /// A name for the configuration
        config: String,
    },
    /// Forget a cluster; its nodes keep their settings
    Remove {
        /// The cluster
        name: String,
    },
}

/// How the service reaches Kafka.
#[derive(Debug, clap::Args)]
struct Access {
    /// A broker's address; repeat it, or separate several with commas. On MSK, `auto` asks AWS for them
    #[arg(long, visible_alias = "bootstrap-server", value_name = "HOST:PORT", value_delimiter = ',')]
    bootstrap: Vec<String>,
    /// Kafka client properties for TLS and SASL; the key and trust stores that they name are sent along
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Each node runs `kafconf agent`
    #[arg(long)]
    fleet: bool,
}

/// What only a cluster on MSK has.
#[derive(Debug, Default, PartialEq, clap::Args)]
struct OnMsk {
    /// The IAM role to assume; '' for none
    #[arg(long, value_name = "ARN")]
    role_arn: Option<String>,
    /// The external id that the role's trust policy demands; '' for none
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// Drop the bootstrap addresses, and go by MSK's API alone
    #[arg(long, conflicts_with = "bootstrap")]
    no_bootstrap: bool,
    /// Whether keys that MSK lets clients alter go live, with a canary and no restart
    #[arg(long, value_name = "SWITCH", value_parser = switch())]
    live: Option<bool>,
}

pub async fn run(Args { command, format }: Args) -> Outcome {
    match command {
        Command::Add { name, access, msk_arn, role_arn, external_id, live, endpoint_url } => {
            let credentials = access.command_config.as_deref().map(credentials).transpose()?;
            let msk =
                msk_arn.map(|arn| MskTarget { arn, role_arn, external_id, endpoint_url, live: live == Some(true) });
            let new = NewCluster { name, bootstrap: access.bootstrap, credentials, fleet: access.fleet, msk };
            format.print(&service::connect()?.add_cluster(&new).await?, added);
        }
        Command::List => {
            let empty = "No clusters yet. Register one: kafconf cluster add NAME --bootstrap HOST:PORT";
            format.print_list(&service::connect()?.clusters().await?, empty, view::cluster::list);
        }
        Command::Show { name } => format.print(&service::connect()?.cluster(&name).await?, view::cluster::show),
        Command::Set {
            name,
            accept,
            probe,
            bake,
            access: Access { bootstrap, command_config, fleet },
            msk,
            policy,
        } => {
            let policy = policy.into_update();
            let changes_access = !bootstrap.is_empty() || command_config.is_some() || fleet || msk != OnMsk::default();
            let only_risks = !changes_access && probe.is_none() && bake.is_none() && policy.is_none();
            let update = ClusterUpdate {
                accept: (only_risks || !accept.is_empty()).then(|| accept.clone()),
                bootstrap: (!bootstrap.is_empty() || msk.no_bootstrap).then_some(bootstrap),
                role_arn: msk.role_arn,
                external_id: msk.external_id,
                live: msk.live,
                credentials: command_config.as_deref().map(credentials).transpose()?,
                fleet,
                probe,
                bake_seconds: bake,
                policy,
            };
            let cluster = service::connect()?.update_cluster(&name, &update).await;
            format.print(&cluster.map_err(|error| risk_names::suspect(error.into(), &accept))?, |cluster| {
                updated(cluster, &update)
            });
        }
        Command::Diff { left, right } => {
            format.print(&service::connect()?.compare_clusters(&left, &right).await?, view::comparison::comparison);
        }
        Command::Import { name, config } => {
            let request = ImportRequest { configuration: config };
            format.print(&service::connect()?.import(&name, &request).await?, imported);
        }
        Command::Remove { name } => {
            let client = service::connect()?;
            let listed = client.clusters().await?.into_iter().find(|listed| listed.info.name == name);
            let live_keys = listed.map(|listed| listed.live_keys).unwrap_or_default();
            client.remove_cluster(&name).await?;
            let mut reply = json!({"name": name, "removed": true});
            if !live_keys.is_empty() {
                reply["live_keys"] = json!(live_keys);
            }
            format.print(&reply, |_| removed(&name, &live_keys));
        }
    }
    Ok(Exit::Fine)
}

fn switch() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["on", "off"]).map(|word| word == "on")
}

/// Client properties with their stores inside, since the service may run elsewhere and opens no file for a caller.
fn credentials(path: &Path) -> Result<Credentials, Failure> {
    let properties = kafconf_admin::inline_stores(&input::read(path)?)
        .map_err(|error| Failure::usage(format!("cannot use {}: {error}", path.display())))?;
    Ok(Credentials { properties: properties.into() })
}

fn removed(name: &str, live_keys: &[String]) -> String {
    let text = Tone::Plain.paragraph(&format!("Removed {name}. Its nodes keep their settings."), 0);
    if live_keys.is_empty() {
        return text;
    }
    let warning = format!(
        "kafconf's live overrides stay on the brokers, and outrank every MSK configuration. Put their values into MSK's \
         configuration, and then delete them with `kafka-configs.sh --alter --entity-type brokers --entity-default \
         --delete-config {}`.",
        live_keys.join(",")
    );
    text + &Tone::Warn.paragraph(&warning, 0)
}

fn added(cluster: &Cluster) -> String {
    let name = &cluster.info.name;
    let (purpose, command) = match cluster.info.kind {
        ClusterKind::Fleet => {
            ("Make a token for each agent", format!("kafconf token create {name}-1 --agent {name}/1"))
        }
        _ => ("Store what it runs now", format!("kafconf cluster import {name} {name}")),
    };
    let headline = Tone::Good.paint(format_args!("Added {name} as a cluster of kind {}.", cluster.info.kind.as_str()));
    let mut text = format!("{headline}\n  {purpose}: {}\n", Tone::Accent.paint(command));
    if cluster.info.kind == ClusterKind::Msk && cluster.info.bootstrap.is_empty() {
        let command = format!("kafconf cluster set {name} --bootstrap auto");
        text += &format!("  Let it see the brokers too: {}\n", Tone::Accent.paint(command));
    }
    text + &problems(cluster)
}

/// Says what was asked for, as it now stands.
fn updated(cluster: &Cluster, update: &ClusterUpdate) -> String {
    let info = &cluster.info;
    let risks: Vec<_> = info.accepted_risks.iter().map(ToString::to_string).collect();
    let risks = if risks.is_empty() { "no risk".to_owned() } else { risks.join(", ") };
    let is_judged_anew = update.probe.is_some() || update.bake_seconds.is_some();
    let sentences = [
        Some(format!("Updated {}.", info.name)),
        update.fleet.then(|| {
            "It is a fleet: nodes that run an agent can have their file written, and be restarted.".to_owned()
        }),
        update.bootstrap.as_ref().map(|_| match info.bootstrap.as_slice() {
            [] => "It has no bootstrap address.".to_owned(),
            addresses => format!("It is reached at {}.", addresses.join(", ")),
        }),
        update.role_arn.as_ref().map(|role| match role.as_str() {
            "" => "kafconf assumes no role for it.".to_owned(),
            role => format!("kafconf assumes the role {role}."),
        }),
        update.live.map(|on| match on {
            true => format!("Changes go live where MSK allows, through {}.", info.bootstrap.join(", ")),
            false => {
                "Changes go as MSK's updates, and the next apply moves live values into its configuration.".to_owned()
            }
        }),
        update.external_id.as_ref().map(|_| "Its external id is replaced.".to_owned()),
        update.credentials.as_ref().map(|_| "Its credentials are replaced.".to_owned()),
        update.accept.as_ref().map(|_| format!("Callers of /msk accept {risks}.")),
        phrases::judging(info).filter(|_| is_judged_anew).map(|judging| format!("Rollouts: {judging}.")),
    ];
    let mut text = Tone::Plain.paragraph(&sentences.into_iter().flatten().collect::<Vec<_>>().join(" "), 0);
    if update.policy.is_some() {
        let rules = phrases::policy(&info.policy, jiff::Timestamp::now());
        text.extend(rules.iter().map(|(name, rule)| Tone::Plain.paragraph(&format!("{name}: {rule}"), 2)));
    }
    if update.fleet && cluster.status.nodes.iter().all(|node| node.process.is_none()) {
        let command = format!("kafconf token create {0}-1 --agent {0}/1", info.name);
        text += &format!("  Make a token for each agent: {}\n", Tone::Accent.paint(command));
    }
    text + &problems(cluster)
}

/// A cluster may be registered while it is down, but a mistyped address must not go unnoticed.
fn problems(cluster: &Cluster) -> String {
    let problems: String = cluster.status.problems.iter().map(|problem| Tone::Warn.paragraph(problem, 2)).collect();
    view::section("kafconf cannot see all of it yet", &problems)
}

fn imported(Imported { stored, import }: &Imported) -> String {
    let disagreements = import.disagreements.iter().map(|row| {
        let values = view::cluster::values(&import.nodes, row);
        Tone::Plain.paragraph(&row.key, 2) + &values.lines().map(|line| format!("  {line}\n")).collect::<String>()
    });
    [
        config::confirmation(stored),
        Tone::Plain.paragraph(&format!("It holds {}.", phrases::count(import.settings.len(), "setting")), 0),
        view::section("Left out because the nodes disagree", &disagreements.collect::<String>()),
        view::section(
            "Left out as a node's own, secret, unreadable or not allowed on the platform",
            &Tone::Plain.paragraph(&import.left_out.join(", "), 2),
        ),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::removed;

    #[test]
    fn a_removal_names_the_live_overrides_that_stay() {
        assert!(!removed("prod", &[]).contains("overrides"));
        assert!(removed("prod", &["log.retention.ms".to_owned()]).contains("log.retention.ms"));
    }
}
