//! A properties document with line numbers, and findings on their lines.

use std::collections::HashMap;

use kafconf_openapi::phrases;
use kafconf_validator::Finding;
use maud::{Markup, html};

use super::reference;
use super::widgets::{badge, class, prose, reference_link};

/// Secret values are left out. Findings about no line follow the text.
pub fn lines(bytes: &[u8], findings: &[Finding]) -> Markup {
    let text = kafconf_validator::redact(bytes);
    let lines: Vec<_> = text.lines().collect();
    let mut by_line: HashMap<Option<usize>, Vec<&Finding>> = HashMap::new();
    for finding in findings {
        let line = finding.line.map(|line| line as usize).filter(|line| (1..=lines.len()).contains(line));
        by_line.entry(line).or_default().push(finding);
    }
    let on = |line| by_line.get(&line).map_or(&[][..], Vec::as_slice);
    html! {
        @if lines.is_empty() { p.pad.soft { "The document is empty." } } @else {
            ol.source {
                @for (line, number) in lines.iter().zip(1..) {
                    @let worst = on(Some(number)).iter().map(|finding| phrases::severity_mood(finding.severity)).min();
                    li id=(format!("L{number}")) class=[worst.map(class)] {
                        code.number aria-hidden="true" { (number) }
                        code { (line) }
                        @for one in on(Some(number)) { (finding(one)) }
                    }
                }
            }
        }
        @if !on(None).is_empty() { ul.list.events { @for one in on(None) { li { (finding(one)) } } } }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        div.finding {
            div.row {
                (badge((phrases::severity_mood(finding.severity), finding.severity.as_str())))
                (reference_link(&finding.rule))
                @if let Some(key) = finding.key.as_ref().filter(|key| reference::has_key(key)) { (reference_link(key)) }
            }
            p { (prose(&finding.message)) }
            p.soft { (prose(&finding.help)) }
        }
    }
}
