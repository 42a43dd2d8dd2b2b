//! The small build, which only checks. It starts in a fraction of the time that the loader takes over the whole program.
//!
//! A release installs it as `kafconf`, beside the whole program as `kafconf-full`, to which it hands every other command.

mod check;
#[expect(dead_code, reason = "only other commands have the other exit statuses")]
mod failure;
mod input;
#[expect(dead_code, unused_imports, reason = "only other commands print tables, prompts and boards")]
mod output;
mod project;

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use clap::{Parser, Subcommand};

use crate::failure::{Failure, Outcome};

const FULL_PROGRAM: &str = "kafconf-full";

/// Check Apache Kafka broker configuration. This small build has no other command.
#[derive(Parser)]
#[command(name = "kafconf", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find mistakes in broker properties, offline
    ///
    /// Without flags, a file that sets process.roles or zookeeper.connect is checked as one node's complete file on
    /// Apache Kafka, and any other as shared settings on MSK.
    Check(check::Args),
    #[command(external_subcommand)]
    Other(Vec<OsString>),
}

fn run() -> Outcome {
    let is_check = env::args_os().nth(1).is_some_and(|command| command == "check");
    if !is_check && let Some(full) = full_program() {
        return Err(hand_over(&full));
    }
    match Cli::parse().command {
        Command::Check(args) => check::run(args),
        Command::Other(words) => {
            let command = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
            let failure = Failure::usage(format!("this small build of kafconf only checks, and has no `{command}`"));
            Err(failure.help(format!("install the whole of kafconf; if you copy it, keep `{FULL_PROGRAM}` beside it")))
        }
    }
}

/// Beside the real file, as this may have been called through a link. The `PATH` could hold another release's.
fn full_program() -> Option<PathBuf> {
    let own = env::current_exe().ok()?;
    let full = own.with_file_name(FULL_PROGRAM);
    // Installed under that name by mistake, it would hand over to itself for ever.
    (full != own && full.is_file()).then_some(full)
}

/// Becomes the whole program, with the same process id. It returns only if that fails.
fn hand_over(full: &Path) -> Failure {
    let error = process::Command::new(full).arg0("kafconf").args(env::args_os().skip(1)).exec();
    Failure::usage(format!("cannot run {}: {error}", full.display())).help("install kafconf again")
}

fn main() -> ExitCode {
    let outcome = run().and_then(|exit| output::finish().map(|()| exit));
    let exit = outcome.unwrap_or_else(|failure| failure.report());
    ExitCode::from(exit as u8)
}
