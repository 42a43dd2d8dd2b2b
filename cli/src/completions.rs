//! `kafconf completions`: a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::{Exit, Outcome};
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "kafconf", &mut script);
    output::bytes(&script);
    Ok(Exit::Fine)
}
