//! `kafconf man`: the manual pages that a release holds.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::failure::{Exit, Failure, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An existing directory
    directory: PathBuf,
}

pub fn run(Args { directory }: Args) -> Outcome {
    let mut command = crate::Cli::command().disable_help_subcommand(true);
    // Until then, the commands have no options.
    command.build();
    clap_mangen::generate_to(command, &directory)
        .map_err(|error| Failure::usage(format!("cannot write into {}: {error}", directory.display())))?;
    Ok(Exit::Fine)
}
