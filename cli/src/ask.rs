//! Asks the user for a yes.

use std::io::{self, IsTerminal};

use crate::failure::Failure;
use crate::output;

/// Any other answer is a refusal.
pub fn ask(question: &str) -> Result<(), Failure> {
    output::prompt(format_args!("{question} [y/N] "));
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer).is_ok_and(|read| read > 0);
    if !answered || !io::stdin().is_terminal() {
        output::note("");
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ if answered => Err(Failure::refused("cancelled; nothing was stored or changed")),
        _ => Err(Failure::refused("no answer came, so nothing was stored or changed").help("in a script, add --yes")),
    }
}
