//! A rollout drawn over time: a lane for each node, and the under-replicated partitions below them.

use jiff::Timestamp;
use kafconf_openapi::phrases;
use kafconf_planner::{Event, HealthSample, NodeId, Rollout, Stage};
use maud::{Markup, html};

use super::widgets::{badge, inline, table};

/// The stages that take time, with what each means.
const STAGES: [(Stage, &str); 6] = [
    (Stage::Live, "a live change"),
    (Stage::Gate, "until it is safe to stop"),
    (Stage::Stop, "Kafka shuts down"),
    (Stage::Start, "Kafka starts"),
    (Stage::CatchUp, "until it is back in sync"),
    (Stage::Bake, "watching that all stays healthy"),
];

/// The time that the drawings cover.
#[derive(Clone, Copy)]
struct Axis {
    start: Timestamp,
    end: Timestamp,
}

pub fn card(rollout: &Rollout, now: Timestamp) -> Markup {
    let axis = Axis { start: rollout.created_at, end: rollout.finished_at.unwrap_or(now) };
    let events = rollout.events.iter().map(|event| {
        [
            html! { span.soft.whole { (phrases::duration(event.at.duration_since(axis.start))) } },
            html! { @if !event.nodes.is_empty() { span.whole { (phrases::nodes(&event.nodes)) } } },
            badge(phrases::stage(event.stage)),
            html! { div.prose.lines { (inline(&event.message)) } },
        ]
    });
    html! {
        section.card {
            header.row.apart {
                h2 { "Timeline" }
                ul.legend.row { @for (stage, meaning) in STAGES { li class=(class(stage)) title=(meaning) { (phrases::stage(stage).1) } } }
            }
            @if rollout.steps.is_empty() {
                p.pad.soft { "The cluster already ran these values, so no node was touched." }
            } @else {
                div.lanes.pad {
                    @for (node, events) in phrases::lanes(rollout) { (lane(rollout, node, &events, axis)) }
                    (turns(&rollout.events, axis))
                    (health(&rollout.health, axis))
                    span {}
                    (axis.labels())
                }
                details.events {
                    summary.pad { (phrases::count(rollout.events.len(), "event")) }
                    (table("Events", ["After", "Nodes", "Stage", "What happened"], events))
                }
            }
        }
    }
}

fn class(stage: Stage) -> String {
    format!("stage-{}", phrases::stage(stage).1)
}

fn lane(rollout: &Rollout, node: NodeId, events: &[&Event], axis: Axis) -> Markup {
    let ends = events.iter().skip(1).map(|event| event.at).chain([axis.end]);
    let spans: Vec<_> = events.iter().zip(ends).filter(|(event, _)| event.stage != Stage::Done).collect();
    let words = |event: &Event, end: Timestamp| {
        format!("{} for {}", phrases::stage(event.stage).1, phrases::duration(end.duration_since(event.at)))
    };
    let story: Vec<_> = spans.iter().map(|(event, end)| words(event, *end)).collect();
    html! {
        div { b { "Node " (node) } small { (phrases::node_progress(rollout, node, events).1) } }
        svg height="30" role="img" aria-label=(format!("Node {node}: {}", if story.is_empty() { "untouched".to_owned() } else { story.join(", ") })) {
            rect.track width="100%" height="30" rx="5" {}
            @for (event, end) in spans {
                // Even an instant is wide enough to be seen.
                @let (left, right) = (axis.percent(event.at).min(99.5), axis.percent(end));
                @let (width, name) = ((right - left).max(0.5), phrases::stage(event.stage).1);
                svg.span.(class(event.stage)) x=(format!("{left:.2}%")) width=(format!("{width:.2}%")) height="30" {
                    title { (words(event, end)) ": " (event.message) }
                    rect width="100%" height="30" rx="4" {}
                    @if width > 0.8 * name.len() as f64 + 1.0 {
                        text.roomy[width > 3.5 * name.len() as f64] x="50%" y="19" text-anchor="middle" { (name) }
                    }
                }
            }
        }
    }
}

/// Marks for what happened to the rollout as a whole, such as a pause, which explain the gaps in the lanes.
fn turns(events: &[Event], axis: Axis) -> Markup {
    let turns: Vec<_> = events.iter().filter(|event| event.nodes.is_empty()).collect();
    let story: Vec<_> = turns.iter().map(|event| event.message.as_str()).collect();
    html! {
        @if let Some(last) = turns.last() {
            div { b { "Rollout" } small.cut { (last.message) } }
            svg height="30" role="img" aria-label=(story.join("; ")) {
                rect.track y="14" width="100%" height="2" {}
                @for event in turns {
                    circle.turn cx=(format!("{:.2}%", axis.percent(event.at))) cy="15" r="5" { title { (event.message) } }
                }
            }
        }
    }
}

fn health(samples: &[HealthSample], axis: Axis) -> Markup {
    let peak = samples.iter().map(|sample| sample.under_replicated).max();
    let offline = samples.iter().map(|sample| sample.offline).max().filter(|&offline| offline > 0);
    let summary = match (peak, samples.last()) {
        (Some(peak @ 1..), Some(last)) => format!("peak {peak}, now {}", last.under_replicated),
        (Some(_), _) => "none".to_owned(),
        (None, _) => "not measured".to_owned(),
    };
    let height =
        |sample: &HealthSample| 100.0 - 95.0 * f64::from(sample.under_replicated) / f64::from(peak.unwrap_or(0).max(1));
    let steps: String =
        samples.iter().map(|sample| format!("H{:.2}V{:.1}", axis.percent(sample.at), height(sample))).collect();
    html! {
        div { b { "Under-replicated" } small { (summary) @if let Some(offline) = offline { "; up to " (offline) " offline" } } }
        svg height="56" viewBox="0 0 100 100" preserveAspectRatio="none" role="img"
            aria-label=(format!("Under-replicated partitions over time: {summary}")) {
            @if !samples.is_empty() { path.area d=(format!("M0 100{steps}H100V100")) {} }
        }
    }
}

impl Axis {
    /// How far along a moment lies. Clocks can step, so it is kept within the drawing.
    fn percent(self, at: Timestamp) -> f64 {
        let whole = self.end.duration_since(self.start).as_secs_f64().max(0.001);
        (100.0 * at.duration_since(self.start).as_secs_f64() / whole).clamp(0.0, 100.0)
    }

    fn labels(self) -> Markup {
        let whole = self.end.duration_since(self.start);
        html! {
            svg height="16" aria-hidden="true" {
                text x="0" y="10" { "0 s" }
                text x="50%" y="10" text-anchor="middle" { (phrases::duration(whole / 2)) }
                text x="100%" y="10" text-anchor="end" { (phrases::duration(whole)) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kafconf_planner::{Phase, Plan, RolloutOptions, RolloutState, Step, StepKind};

    use super::*;

    #[test]
    fn a_stage_lasts_until_the_nodes_next_event_and_a_log_stays_text() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let step = Step::new(StepKind::Restart, Phase::Restart, vec![1, 2], String::new(), "");
        let plan = Plan { steps: vec![step], ..Plan::default() };
        let mut rollout = Rollout::new("r-1".into(), "prod".into(), plan, RolloutOptions::default(), at(0));
        rollout.record(at(10), &[1], Stage::Stop, String::new());
        rollout.record(at(20), &[1], Stage::Start, String::new());
        rollout.record(at(30), &[], Stage::Note, "\"><script>".into());
        rollout.record(at(50), &[1], Stage::Failed, "</title><script>".into());
        rollout.end(RolloutState::Failed, None, at(100));

        let page = card(&rollout, at(999)).into_string();
        assert!(page.contains("Node 1: stop for 10 s, start for 30 s, failed for 50 s"), "{page}");
        assert!(page.contains(r#"stage-start" x="20.00%" width="30.00%""#) && page.contains("Node 2: untouched"));
        assert!(!page.contains("<script>"));
    }
}
