//! The signals of a plan, and of a rollout.

use kafconf_openapi::phrases;
use kafconf_planner::{PlannedSignal, SignalStatus};

use super::{INDENT, section};
use crate::output::{Table, Tone};

/// Which would watch, and what they cannot see.
pub fn planned(signals: &[PlannedSignal]) -> String {
    let rows = signals.iter().map(|planned| {
        let (mood, duty) = phrases::signal_duty(planned);
        let what = match &planned.cannot_see {
            Some(blind) => format!("{}. Not seen: {blind}", planned.summary),
            None => planned.summary.clone(),
        };
        let name = phrases::signal_name(planned.signal, planned.name.as_deref());
        [(Tone::Plain, name), (mood.into(), duty.to_owned()), (Tone::Faint, what)]
    });
    listed(rows.collect())
}

/// What each last said.
pub fn latest(signals: &[SignalStatus]) -> String {
    let rows = signals.iter().map(|status| {
        let (mood, state) = phrases::signal_state(status.state, status.advisory);
        let name = phrases::signal_name(status.signal, status.name.as_deref());
        [(Tone::Plain, name), (mood.into(), state), (Tone::Plain, phrases::signal_detail(status))]
    });
    listed(rows.collect())
}

fn listed(rows: Vec<[(Tone, String); 3]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = Table::new(&[]).indented(INDENT);
    rows.into_iter().for_each(|row| table.row(row));
    section("Signals", &table.to_string())
}
