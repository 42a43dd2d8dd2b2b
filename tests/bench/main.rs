//! Runs kafconf side by side with its alternatives, and prints each ratio as a row of a Markdown table.
//!
//! `tests/run --bench [SUITE]...` runs it. Nothing else should use the machine meanwhile.

#[path = "../support/kafka/mod.rs"]
pub mod kafka_stand_in;
#[path = "../support/postgres.rs"]
pub mod postgres;
#[path = "../e2e/support/mod.rs"]
pub mod support;

mod api;
mod check;
mod hanging;
mod load;
mod look;
mod measure;
mod plan_growth;
mod rollouts;
mod steps;

const SUITES: &[(&str, fn())] = &[
    ("check", check::run),
    ("api", api::against_etcd),
    ("agent", api::agent_memory),
    ("growth", api::growth),
    ("rollouts", rollouts::run),
    ("plan-growth", plan_growth::run),
    ("look", look::run),
    ("hanging", hanging::run),
    ("steps", steps::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let [first, side, address] = &wanted[..]
        && first == look::MEASURE
    {
        return look::measure(side, address);
    }
    let names: Vec<&str> = SUITES.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no suite {unknown}; the suites are {}", names.join(", "));
        std::process::exit(2);
    }
    measure::print_header();
    for (_, run) in SUITES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)) {
        run();
    }
}
