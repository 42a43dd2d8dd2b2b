//! A properties document with line numbers, and findings on their lines.

use std::collections::HashMap;

use kafconf_openapi::phrases;
use kafconf_validator::Finding;
use maud::{Markup, html};

use super::reference;
use super::widgets::{badge, class, prose, reference_link};

/// Twice the limit on entries. A megabyte of line breaks must not become a hundred of markup.
const MOST_LINES: usize = 2 * kafconf_validator::MAX_ENTRIES;

/// Secret values are left out. Findings about no line that is shown follow the text.
pub fn lines(bytes: &[u8], findings: &[Finding]) -> Markup {
    let text = kafconf_validator::redact(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = text.lines().take(MOST_LINES).collect();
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
        @if text.lines().nth(MOST_LINES).is_some() {
            p.pad.soft { "Only the first " (phrases::count(MOST_LINES, "line")) " are shown." }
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

#[cfg(test)]
mod tests {
    use kafconf_validator::{Options, check};

    use super::*;

    fn page(document: &str) -> String {
        lines(document.as_bytes(), &check(document.as_bytes(), &Options::default()).findings).into_string()
    }

    #[test]
    fn a_finding_is_on_its_line_whatever_ends_the_lines() {
        for end in ["\n", "\r\n", "\r"] {
            assert!(page(&format!("#{end}{end}num.partitions=x")).contains(r#"<li id="L3" class="bad">"#), "{end:?}");
        }
    }

    #[test]
    fn a_very_long_document_is_cut_but_none_of_its_findings() {
        let page = page(&format!("{}num.partitions=x", "\n".repeat(10 * MOST_LINES)));
        assert_eq!(page.matches("<li id=").count(), MOST_LINES);
        assert!(page.contains("Only the first 20,000 lines") && page.contains("/reference/num.partitions"));
    }
}
