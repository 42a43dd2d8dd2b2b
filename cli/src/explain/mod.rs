//! `kafconf explain`: a key, a rule, a risk or a blocker, from what is built in.

mod on_cluster;

use kafconf_planner::{BlockerCode, RiskCode};
use kafconf_validator::{KafkaVersion, KeyExplanation, Severity, explain_key, rules, selector, similar_name};
use serde::Serialize;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{FormatArg, Table, Tone};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A key such as log.retention.ms, a rule such as out-of-range, or a risk or blocker such as retention-shortened
    #[arg(value_name = "KEY|RULE|RISK")]
    name: String,
    /// The Kafka version whose definition of a key to show
    #[arg(long, value_name = "V", default_value_t)]
    kafka_version: KafkaVersion,
    /// For a key: also show what each node of this cluster runs and, for retention, how long each topic's records live
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    format: FormatArg,
}

/// What a code means. A rule and a risk may have the same.
#[derive(Serialize)]
struct Code<'a> {
    name: &'a str,
    rule: Option<RuleText>,
    risk: Option<Text>,
    blocker: Option<Text>,
}

#[derive(Serialize)]
struct RuleText {
    severity: Severity,
    explanation: String,
}

#[derive(Serialize)]
struct Text {
    explanation: &'static str,
}

pub fn run(args: Args) -> Outcome {
    let name = selector::split(&args.name).1;
    if let Some(key) = explain_key(args.kafka_version.release(), name) {
        if let Some(cluster) = &args.cluster {
            return crate::block_on(|| on_cluster::explain(cluster, name, key, args.format));
        }
        args.format.print(&key, key_text);
        return Ok(Exit::Fine);
    }
    let rule = rules().find(|rule| rule.name == name);
    let risk = RiskCode::ALL.iter().find(|risk| risk.code() == name);
    let blocker = BlockerCode::ALL.iter().find(|blocker| blocker.code() == name);
    if rule.is_none() && risk.is_none() && blocker.is_none() {
        return Err(unknown(name));
    }
    if args.cluster.is_some() {
        return Err(Failure::usage(format!("--cluster goes with a key, and `{name}` is none"))
            .help("`kafconf plan` shows the findings and risks on a cluster"));
    }
    let code = Code {
        name,
        rule: rule.map(|rule| RuleText { severity: rule.severity, explanation: rule.explanation() }),
        risk: risk.map(|risk| Text { explanation: risk.explanation() }),
        blocker: blocker.map(|blocker| Text { explanation: blocker.explanation() }),
    };
    args.format.print(&code, code_text);
    Ok(Exit::Fine)
}

fn key_text(key: &KeyExplanation) -> String {
    let mut table = Table::new(&[]).indented(2);
    for (label, text) in key.facts() {
        table.fact(label, Tone::Plain, text);
    }
    format!("{}{table}", section(key.key, &format!("Kafka {}", key.kafka_version), key.summary.unwrap_or_default()))
}

fn code_text(code: &Code) -> String {
    let rule = code
        .rule
        .iter()
        .map(|rule| section(code.name, &format!("rule of `check`: {}", rule.severity), &rule.explanation));
    let accept = format!("risk of a plan: accept it with `--accept {}`", code.name);
    let risk = code.risk.iter().map(|risk| section(code.name, &accept, risk.explanation));
    let blocker = code.blocker.iter().map(|blocker| section(code.name, "blocker of a plan", blocker.explanation));
    rule.chain(risk).chain(blocker).collect()
}

fn section(name: &str, kind: &str, body: &str) -> String {
    let paragraphs: String = body.split("\n\n").map(|text| Tone::Plain.paragraph(text, 2) + "\n").collect();
    format!("{} {}\n{paragraphs}", Tone::Strong.paint(name), Tone::Faint.paint(format!("({kind})")))
}

fn unknown(name: &str) -> Failure {
    let codes = [&RiskCode::ALL.map(RiskCode::code)[..], &BlockerCode::ALL.map(BlockerCode::code)].concat();
    let failure = Failure::refused(format!("`{name}` is no broker key, rule, risk or blocker"));
    match similar_name(name, &codes) {
        Some(similar) => failure.help(format!("did you mean `{similar}`?")),
        None => failure.help("a rule's name stands in brackets in a finding, and a risk's in a plan"),
    }
}
