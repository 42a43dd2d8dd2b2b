//! A plan, in the order in which a person weighs it: what changes, how, and what could go wrong.

use kafconf_openapi::phrases;
use kafconf_planner::{Change, Plan, Risk, RiskCode, Step};
use kafconf_validator::Finding;

use super::{DETAIL, INDENT, change, section};
use crate::output::Tone;

/// The whole plan. Risks in `accepted` are marked as such.
pub fn plan(title: &str, plan: &Plan, accepted: &[RiskCode]) -> String {
    let blockers = plan.blockers.iter().map(|blocker| entry(Tone::Bad, blocker.code, "", &blocker.message));
    let notes = phrases::plan_notes(plan);
    let summary = if !plan.valid {
        Tone::Bad.paragraph("The revision has errors for this cluster, so there is no plan.", 0)
    } else if is_idle(plan) {
        Tone::Good.paragraph("Nothing to do: the cluster already runs these values.", 0)
    } else {
        Tone::Strong.paragraph(&format!("{}.", phrases::plan_summary(plan)), 0)
    };
    [
        Tone::Strong.paragraph(title, 0),
        section("Changes", &changes(&plan.changes)),
        section("Steps", &steps(&plan.steps)),
        section("Findings", &plan.findings.iter().map(finding).collect::<String>()),
        section("Notes", &notes.iter().map(|note| Tone::Plain.paragraph(note, INDENT)).collect::<String>()),
        section("Risks", &risks(&plan.risks, accepted)),
        section("Blockers", &blockers.collect::<String>()),
        format!("\n{summary}"),
    ]
    .concat()
}

/// Whether carrying the plan out would touch nothing.
pub fn is_idle(plan: &Plan) -> bool {
    plan.steps.is_empty() && plan.blockers.is_empty() && plan.risks.is_empty()
}

pub fn changes(changes: &[Change]) -> String {
    change::lines(&changes.iter().map(change::Line::of).collect::<Vec<_>>())
}

fn steps(steps: &[Step]) -> String {
    let digits = steps.len().to_string().len();
    let indent = INDENT + digits + 2;
    let mut text = String::new();
    for (index, step) in steps.iter().enumerate() {
        let together = step.wave.filter(|_| steps.iter().filter(|other| other.wave == step.wave).count() > 1);
        let wave = together.map(|wave| format!(" (wave {wave})")).unwrap_or_default();
        let summary = Tone::Plain.paragraph(&format!("{}{wave}", step.summary), indent);
        text += &format!("{:INDENT$}{:>digits$}. {}", "", index + 1, summary.trim_start());
        // A reason is given once for a run of steps that share it.
        if steps[..index].last().is_none_or(|before| before.reason != step.reason) {
            text += &Tone::Faint.paragraph(&step.reason, indent);
        }
    }
    text
}

pub fn risks(risks: &[Risk], accepted: &[RiskCode]) -> String {
    let mut text = String::new();
    for risk in risks {
        text +=
            &entry(Tone::Warn, risk.code, if accepted.contains(&risk.code) { "accepted" } else { "" }, &risk.message);
        text.extend(phrases::risk_details(risk).iter().map(|detail| Tone::Faint.paragraph(detail, DETAIL)));
    }
    text
}

fn finding(finding: &Finding) -> String {
    let tone = phrases::severity_mood(finding.severity).into();
    let name = format!("{}[{}]", finding.severity, finding.rule);
    entry(tone, name, finding.key.as_deref().unwrap_or(""), &finding.message)
        + &Tone::Faint.paragraph(&finding.help, DETAIL)
}

/// A code with an aside on one line, and a message under it.
fn entry(tone: Tone, code: impl std::fmt::Display, aside: &str, message: &str) -> String {
    let aside = if aside.is_empty() { String::new() } else { format!("  {}", Tone::Faint.paint(aside)) };
    format!("{:INDENT$}{}{aside}\n{}", "", tone.paint(code), Tone::Plain.paragraph(message, DETAIL))
}
