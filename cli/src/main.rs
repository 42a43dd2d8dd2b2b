//! The `kafconf` command: checks, stores and safely rolls out Apache Kafka broker configuration.
//!
//! Each command is a module with an `Args` type and a `run` function. Nothing is set up before the command is known,
//! so that `check` pays for neither an async runtime nor TLS.

mod agent;
mod apply;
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
mod output;
mod plan;
mod rollout;
mod serve;
mod service;
mod token;
mod up;
mod view;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::{Failure, Outcome};

const AFTER_HELP: &str = "\
Start here:
  kafconf check server.properties            find mistakes; needs no service
  kafconf up                                 run the service and three Kafka nodes
  kafconf apply local main --file my.properties
                                             store, plan and roll out

Environment:
  KAFCONF_URL, KAFCONF_TOKEN  the service to use; without them, the one on this machine
  NO_COLOR                    turns colour off

Exit status:
  0  fine
  1  refused, invalid, failed or drifted
  2  wrong usage, an unreadable file, or something unreachable
  3  the rollout is paused";

/// Check, store and safely roll out Apache Kafka broker configuration.
#[derive(Parser)]
#[command(name = "kafconf", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    // Without a service.
    Check(check::Args),
    Explain(explain::Args),
    Completions(completions::Args),

    // Through a service.
    Config(config::Args),
    Cluster(cluster::Args),
    Plan(plan::Args),
    Apply(apply::Args),
    Rollback(apply::RollbackArgs),
    Drift(drift::Args),
    Rollout(rollout::Args),
    Audit(audit::Args),
    Token(token::Args),
    Backup(backup::BackupArgs),
    Restore(backup::RestoreArgs),
    // Running kafconf itself.
    Up(up::Args),
    Down(up::DownArgs),
    Serve(serve::Args),
    Agent(agent::Args),
}

fn run(command: Command) -> Outcome {
    match command {
        // Without a service.
        Command::Check(args) => check::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Completions(args) => completions::run(args),

        // Through a service.
        Command::Config(args) => block_on(config::run(args)),
        Command::Cluster(args) => block_on(cluster::run(args)),
        Command::Plan(args) => block_on(plan::run(args)),
        Command::Apply(args) => block_on(apply::run(args)),
        Command::Rollback(args) => block_on(apply::rollback(args)),
        Command::Drift(args) => block_on(drift::run(args)),
        Command::Rollout(args) => block_on(rollout::run(args)),
        Command::Audit(args) => block_on(audit::run(args)),
        Command::Token(args) => block_on(token::run(args)),
        Command::Backup(args) => block_on(backup::backup(args)),
        Command::Restore(args) => block_on(backup::restore(args)),
        // Running kafconf itself.
        Command::Up(args) => block_on_all_cores(up::run(args)),
        Command::Down(args) => block_on(up::down(args)),
        Command::Serve(args) => block_on_all_cores(serve::run(args)),
        Command::Agent(args) => block_on(agent::run(args)),
    }
}

/// Runs a command that waits on one thing at a time, on this thread alone.
fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    run_on(tokio::runtime::Builder::new_current_thread(), command)
}

/// Runs a server, on a thread for each core.
fn block_on_all_cores(command: impl Future<Output = Outcome>) -> Outcome {
    run_on(tokio::runtime::Builder::new_multi_thread(), command)
}

fn run_on(mut builder: tokio::runtime::Builder, command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = builder.enable_all().build().map_err(|error| Failure::usage(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(command);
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
}
