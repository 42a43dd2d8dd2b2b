//! Samples, their medians and spread, and how a pair of them stands against its goal.

use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What still counts as flat.
pub const FLAT: Goal = Goal::AtMost(1.5);

/// Repeated measurements of one thing.
pub struct Samples {
    values: Vec<f64>,
    unit: &'static str,
}

/// What the ratio of two medians should be.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Theirs over ours is at least this.
    Faster(f64),
    /// Ours over theirs is at most this.
    AtMost(f64),
    /// The figure is only reported.
    None,
}

impl Samples {
    pub fn new(unit: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self { values, unit }
    }

    pub fn median(&self) -> f64 {
        (self.values[(self.values.len() - 1) / 2] + self.values[self.values.len() / 2]) / 2.0
    }
}

impl std::fmt::Display for Samples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (least, most) = (self.values[0], self.values[self.values.len() - 1]);
        write!(f, "{} {}", rounded(self.median()), self.unit)?;
        if self.values.len() > 1 {
            write!(f, " ({}–{}, n={})", rounded(least), rounded(most), self.values.len())?;
        }
        Ok(())
    }
}

/// How many milliseconds `work` takes.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

/// A process's resident memory: `VmRSS` is that now, and `VmHWM` its peak.
pub fn megabytes(pid: impl std::fmt::Display, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes = status.lines().find(|line| line.starts_with(field)).and_then(|line| line.split_whitespace().nth(1));
    kibibytes.unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// For a load of thousands of connections.
pub fn allow_many_files() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
}

/// Takes turns between two measurements, so that whatever else the machine does falls on both.
pub fn in_turns(
    rounds: usize,
    unit: &'static str,
    mut ours: impl FnMut(usize) -> f64,
    mut theirs: impl FnMut(usize) -> f64,
) -> (Samples, Samples) {
    let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..rounds).map(|round| (ours(round), theirs(round))).unzip();
    (Samples::new(unit, ours), Samples::new(unit, theirs))
}

pub fn print_header() {
    println!("| Work | kafconf | Against | Its figure | Ratio | Goal |\n|---|---|---|---|---|---|");
}

pub fn report(work: &str, against: &str, (ours, theirs): &(Samples, Samples), goal: Goal) {
    let ratio = ours.median() / theirs.median();
    let speed = match ratio {
        ..=1.0 => format!("{}× faster", rounded(1.0 / ratio)),
        _ => format!("{}× slower", rounded(ratio)),
    };
    let (shown, goal, met) = match goal {
        Goal::Faster(times) => (speed, format!("{times}×"), 1.0 / ratio >= times),
        Goal::None => (speed, "none".to_owned(), true),
        Goal::AtMost(times) => (format!("{}×", rounded(ratio)), format!("≤ {times}×"), ratio <= times),
    };
    println!("| {work} | {ours} | {against} | {theirs} | {shown} | {goal}{} |", if met { "" } else { " **missed**" });
}

/// To three digits, or a whole number.
fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|limit| value < *limit).count();
    format!("{value:.decimals$}")
}
