//! The signals of a plan, and of a rollout.

use kafconf_openapi::phrases;
use kafconf_planner::{PlannedSignal, SignalStatus};
use maud::{Markup, html};

use super::widgets::{badge, card, prose, table};

/// Which would watch, and what they cannot see.
pub fn planned(signals: &[PlannedSignal]) -> Markup {
    let rows = signals.iter().map(|planned| {
        [
            html! { (phrases::signal_name(planned.signal, planned.name.as_deref())) },
            badge(phrases::signal_duty(planned)),
            html! {
                (prose(&planned.summary))
                @if let Some(blind) = &planned.cannot_see { small { "Not seen: " (blind) } }
            },
        ]
    });
    html! { @if !signals.is_empty() { (card("Signals", table("Signals", ["Signal", "Watches", "What"], rows))) } }
}

/// What each last said.
pub fn latest(signals: &[SignalStatus]) -> Markup {
    let rows = signals.iter().map(|status| {
        let (mood, state) = phrases::signal_state(status.state, status.advisory);
        [
            html! { (phrases::signal_name(status.signal, status.name.as_deref())) },
            badge((mood, state.as_str())),
            html! { (phrases::signal_detail(status)) },
        ]
    });
    html! { @if !signals.is_empty() { (card("Signals", table("Signals", ["Signal", "State", "Values"], rows))) } }
}
