//! Signals and monitors.

use kafconf_planner::{PlannedSignal, SignalKind, SignalState, SignalStatus, words};

use super::Mood;
use crate::{ClusterInfo, Monitor};

/// "fresh connection", "monitor checkout".
pub fn signal_name(signal: SignalKind, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{} {name}", signal.title()),
        None => signal.title().to_owned(),
    }
}

pub fn signal_state(state: SignalState, advisory: bool) -> (Mood, String) {
    let (mood, word) = match state {
        SignalState::Well => (Mood::Good, "well"),
        SignalState::Harmed => (Mood::Bad, "harmed"),
        _ => (Mood::Warn, "unknown"),
    };
    if advisory { (mood.max(Mood::Warn), format!("{word} (advisory)")) } else { (mood, word.to_owned()) }
}

/// Its values or its error, and where that is.
pub fn signal_detail(status: &SignalStatus) -> String {
    let nodes = words::nodes(&status.nodes);
    if status.nodes.is_empty() || status.detail.contains(&nodes) {
        return status.detail.clone();
    }
    format!("{nodes}: {}", status.detail)
}

pub fn signal_duty(planned: &PlannedSignal) -> (Mood, &'static str) {
    if planned.watches { (Mood::Good, "on") } else { (Mood::Quiet, "off") }
}

/// What a monitor takes for well.
pub fn monitor_condition(monitor: &Monitor) -> String {
    let Some(query) = &monitor.query else { return "the endpoint answers with 2xx".to_owned() };
    match (monitor.min, monitor.max) {
        (Some(min), Some(max)) => format!("`{query}` is from {min} to {max}"),
        (Some(min), None) => format!("`{query}` is at least {min}"),
        (None, Some(max)) => format!("`{query}` is at most {max}"),
        (None, None) => format!("`{query}` has rows"),
    }
}

/// How a cluster's rollouts are judged, where that is not as usual: "probe on, bake 5m".
pub fn judging(info: &ClusterInfo) -> Option<String> {
    let probe = info.probe.map(|on| format!("probe {}", if on { "on" } else { "off" }));
    let bake = info.bake_seconds.map(|seconds| jiff::SignedDuration::from_secs(seconds.into()));
    let parts: Vec<_> = probe.into_iter().chain(bake.map(|bake| format!("bake {bake:#}"))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
