//! The `kafconf` command: checks, stores and safely rolls out Apache Kafka broker configuration.
//!
//! Each command is a module with an `Args` type and a `run` function. Nothing is set up before the command is known,
//! so that `check` pays for neither an async runtime nor TLS.

mod agent;
mod apply;
mod ask;
mod audit;
mod backup;
mod check;
mod cluster;
mod completions;
mod config;
mod document;
mod drift;
mod explain;
mod failure;
mod freeze;
mod input;
mod key_history;
mod log;
mod maintain;
mod man;
mod monitor;
mod node;
mod output;
mod plan;
mod policy;
mod project;
mod promote;
mod proposal;
mod risk_names;
mod rollout;
mod serve;
mod service;
mod terms;
mod token;
mod up;
mod view;
mod watch;
mod webhook;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::{Failure, Outcome};

const AFTER_HELP: &str = "\
Start here:
  # Find mistakes; it needs no service
  kafconf check server.properties
  # Run the service and three Kafka nodes
  kafconf up
  # Plan, store and roll out
  kafconf apply local main -f my.properties

Environment:
  KAFCONF_URL    the service; by default the local one
  KAFCONF_TOKEN  your token for it
  NO_COLOR       turns colour off

Exit status:
  0  fine
  1  refused, invalid, failed or drifted
  2  wrong usage, unreadable or unreachable
  3  the rollout is paused
  4  there are changes, with `plan --detailed-exitcode`";

/// Check, store and safely roll out Apache Kafka broker configuration.
#[derive(Parser)]
#[command(name = "kafconf", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's options are built. A doc comment on its `Args`, or on a struct flattened into them,
// would replace the help that stands here.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find mistakes in broker properties, offline
    ///
    /// Without flags, a file that sets process.roles or zookeeper.connect is checked as one node's complete file on
    /// Apache Kafka, and any other as shared settings on MSK.
    Check(check::Args),
    /// Say what a broker key, a rule of `check`, or a risk or blocker of a plan means
    Explain(explain::Args),
    /// Print a completion script for your shell
    ///
    /// For example, in ~/.bashrc: source <(kafconf completions bash)
    Completions(completions::Args),
    /// Write a manual page for each command into a directory
    #[command(hide = true)]
    Man(man::Args),
    /// Store, read and compare revisions
    Config(config::Args),
    /// Register clusters and see how they are doing
    Cluster(cluster::Args),
    /// Have HTTP endpoints and Prometheus queries watch a cluster's rollouts
    Monitor(monitor::Args),
    /// Show what applying a revision would do; nothing is stored or changed
    ///
    /// Exits 1 if the properties have errors or the plan has a blocker. Risks alone do not change the exit status.
    Plan(plan::Args),
    /// Show the plan, ask, and roll a revision out
    ///
    /// With --file, the files are stored as the next revision once you agree. The rollout runs in the service: Ctrl-C
    /// only stops watching it.
    Apply(apply::Args),
    /// Go back to the revision that was applied before
    ///
    /// After a rollout that did not finish, it goes back to the applied revision. After the first success, it restores
    /// the state from before kafconf. It shows the plan and asks, as `apply` does.
    Rollback(apply::RollbackArgs),
    /// Roll out on other clusters the revision that one cluster runs
    ///
    /// Each target is planned afresh, and shows its plan and asks as `apply` does. Several go in order, and the first that
    /// does not succeed stops the rest.
    Promote(promote::Args),
    /// List, read, approve and reject the changes that wait for approval
    Proposal(proposal::Args),
    /// Let no change start on a cluster, and hold a running one
    Freeze(freeze::FreezeArgs),
    /// End a cluster's freeze
    Unfreeze(freeze::UnfreezeArgs),
    /// Restart nodes one after another, through the same gates as a change
    ///
    /// It shows the plan and asks, as `apply` does. The plan has whatever waits in the nodes' files. The applied revision
    /// and the target of `rollback` stay as they are.
    Restart(maintain::RestartArgs),
    /// Have each broker read its key and trust stores again, with no restart
    ///
    /// Replace the files first, and keep the old ones until this has succeeded. One broker goes first, and each must show
    /// a new certificate in a fresh handshake.
    ReloadCerts(maintain::ReloadArgs),
    /// Cordon, uncordon or retire a node, or ask whether it may stop
    Node(node::Args),
    /// List the values that a cluster has run: when, by whom and why
    Log(key_history::Args),
    /// Compare what every node runs with the applied revision
    ///
    /// Exits 1 if a value has drifted, or if a node's next restart would do harm. Nothing is repaired: applying the
    /// revision again does that.
    Drift(drift::Args),
    /// List, watch, pause, resume and abort rollouts
    Rollout(rollout::Args),
    /// List who did what, and what was refused, newest first
    Audit(audit::Args),
    /// Send news of changes and troubles to a chat or a program
    Webhook(webhook::Args),
    /// Create, list and revoke access tokens
    Token(token::Args),
    /// Save the registry to a file, while the service runs
    Backup(backup::BackupArgs),
    /// Load a backup into a running service, on either database
    Restore(backup::RestoreArgs),
    /// Run the service and real Kafka nodes on this machine, as cluster `local`
    ///
    /// Ctrl-C stops it all and keeps the data. If kafconf crashes, the nodes go on: the next `up` adopts them, and `down`
    /// stops them. A data directory remembers its fleet, so the fleet's options are needed only the first time.
    Up(up::Args),
    /// Stop the bundled fleet, and the `kafconf up` that runs it; the data stays
    Down(up::DownArgs),
    /// Run the service, for clusters that you already have
    Serve(serve::Args),
    /// Keep one Kafka node's configuration file, and restart it when a rollout asks
    ///
    /// The agent dials out to KAFCONF_URL with KAFCONF_TOKEN, from `kafconf token create NAME --agent CLUSTER/NODE`.
    /// KAFCONF_CA_FILE names a private certificate authority. Kafka runs on when the agent or the service is gone.
    Agent(agent::Args),
}

fn run(command: Command) -> Outcome {
    match command {
        // Without a service.
        Command::Check(args) => check::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),

        // Through a service.
        Command::Config(args) => block_on(|| config::run(args)),
        Command::Cluster(args) => block_on(|| cluster::run(args)),
        Command::Monitor(args) => block_on(|| monitor::run(args)),
        Command::Plan(args) => block_on(|| plan::run(args)),
        Command::Apply(args) => block_on(|| apply::run(args)),
        Command::Rollback(args) => block_on(|| apply::rollback(args)),
        Command::Promote(args) => block_on(|| promote::run(args)),
        Command::Proposal(args) => block_on(|| proposal::run(args)),
        Command::Freeze(args) => block_on(|| freeze::freeze(args)),
        Command::Unfreeze(args) => block_on(|| freeze::unfreeze(args)),
        Command::Restart(args) => block_on(|| maintain::restart(args)),
        Command::ReloadCerts(args) => block_on(|| maintain::reload(args)),
        Command::Node(args) => block_on(|| node::run(args)),
        Command::Log(args) => block_on(|| key_history::run(args)),
        Command::Drift(args) => block_on(|| drift::run(args)),
        Command::Rollout(args) => block_on(|| rollout::run(args)),
        Command::Audit(args) => block_on(|| audit::run(args)),
        Command::Webhook(args) => block_on(|| webhook::run(args)),
        Command::Token(args) => block_on(|| token::run(args)),
        Command::Backup(args) => block_on(|| backup::backup(args)),
        Command::Restore(args) => block_on(|| backup::restore(args)),
        // Running kafconf itself.
        Command::Up(args) => block_on_all_cores(|| up::run(args)),
        Command::Down(args) => block_on(|| up::down(args)),
        Command::Serve(args) => block_on_all_cores(|| serve::run(args)),
        Command::Agent(args) => block_on(|| agent::run(args)),
    }
}

/// Runs a command that waits on one thing at a time, on this thread alone.
fn block_on<F: Future<Output = Outcome>>(command: impl FnOnce() -> F) -> Outcome {
    run_on(tokio::runtime::Builder::new_current_thread(), command)
}

/// Runs a server, on a thread for each core.
fn block_on_all_cores<F: Future<Output = Outcome>>(command: impl FnOnce() -> F) -> Outcome {
    run_on(tokio::runtime::Builder::new_multi_thread(), command)
}

/// Inlined, the futures would make `main` touch 120 KB of stack before any command.
#[inline(never)]
fn run_on<F: Future<Output = Outcome>>(mut builder: tokio::runtime::Builder, command: impl FnOnce() -> F) -> Outcome {
    let runtime = builder.enable_all().build().map_err(|error| Failure::usage(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(command());
    // A name lookup that still hangs must not keep a finished command alive.
    runtime.shutdown_background();
    outcome
}

fn main() -> ExitCode {
    let outcome = run(Cli::parse().command).and_then(|exit| output::finish().map(|()| exit));
    let exit = outcome.unwrap_or_else(|failure| failure.report());
    ExitCode::from(exit as u8)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_command_tree_is_consistent() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn a_command_keeps_its_help_once_its_options_are_built() {
        let help = |command: &clap::Command| -> Vec<_> {
            let named = command.get_subcommands().filter(|command| command.get_name() != "help");
            named.map(|command| (command.get_about().unwrap().clone(), command.get_long_about().cloned())).collect()
        };
        let mut command = super::Cli::command();
        let listed = help(&command);
        command.build();
        assert_eq!(help(&command), listed);
    }
}
