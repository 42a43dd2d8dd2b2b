//! The small pieces that pages are made of.

use std::fmt::Display;

use jiff::Timestamp;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_planner::{NodeId, RevisionRef};
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The class that gives an element a mood's colour and sign.
pub fn class(mood: Mood) -> &'static str {
    match mood {
        Mood::Bad => "bad",
        Mood::Warn => "warn",
        Mood::Busy => "busy",
        Mood::Good => "good",
        Mood::Quiet => "quiet",
    }
}

/// Text as one segment of a path, or one value of a query.
pub fn escape(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED)
}

/// "1,3", as a field, a query and `--node` take it.
pub fn with_commas(nodes: &[NodeId]) -> String {
    nodes.iter().map(NodeId::to_string).collect::<Vec<_>>().join(",")
}

/// A page's title, with something beside it and a line below.
pub fn heading(title: &str, beside: Markup, below: Markup) -> Markup {
    html! { div.heading { div.row { h1 { (title) } (beside) } p.soft { (below) } } }
}

pub fn card(title: &str, body: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } } (body) } }
}

/// A state in a word or two, with a sign so that it does not rest on colour.
pub fn badge((mood, text): (Mood, impl Render)) -> Markup {
    html! { span.badge.(class(mood)) { (text) } }
}

pub fn notice(mood: Mood, title: &str, body: Markup) -> Markup {
    html! { div.notice.(class(mood)) { strong { (title) } (body) } }
}

/// What stands where there is nothing to list.
pub fn empty(title: Markup, body: Markup) -> Markup {
    html! { div.empty { (title) (body) } }
}

/// A list with nothing in it yet: why, and what changes that.
pub fn nothing_yet(title: &str, explanation: &str, way: Markup) -> Markup {
    empty(html! { h2 { (title) } }, html! { p.soft { (explanation) } (way) })
}

/// A command that runs as it is copied, under what it does. What it names has been checked by the engine, so it holds
/// nothing that a shell expands.
pub fn command(label: &str, line: &str) -> Markup {
    html! {
        div.offer {
            small { (label) }
            div.command { code { (line) } button.minor type="button" data-copy=(line) hidden { "Copy" } }
        }
    }
}

/// A button that does nothing yet: it leads to the page that says what will happen.
pub fn action(url: &str, label: &str) -> Markup {
    html! { a.button href=(url) { (label) } }
}

/// The form that does what its page has described. It is sent to that page's address.
pub fn confirmation(label: &str, cancel: &str, body: Markup) -> Markup {
    html! {
        form.card.pad.stack.tight.confirm method="post" {
            (body)
            div.row { button { (label) } a href=(cancel) { "Cancel" } }
        }
    }
}

pub fn hidden(name: &str, value: impl Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A table that folds into cards on a narrow screen. Each row has a cell for each heading; the first names the row.
pub fn table<const N: usize>(label: &str, headings: [&str; N], rows: impl IntoIterator<Item = [Markup; N]>) -> Markup {
    html! {
        div.scroll tabindex="0" role="group" aria-label=(label) {
            table.folds {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody {
                    @for row in rows {
                        tr {
                            @for (index, cell) in row.into_iter().enumerate() {
                                @if index == 0 { th scope="row" { (cell) } } @else { td data-label=(headings[index]) { (cell) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Names and their values, side by side.
pub fn facts(facts: impl IntoIterator<Item = (&'static str, Markup)>) -> Markup {
    html! { dl.facts.pad { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// A choice among values, each shown as it is.
pub fn select(label: &str, name: &str, options: impl IntoIterator<Item = impl ToString>, chosen: &str) -> Markup {
    html! {
        label.field {
            span { (label) }
            select name=(name) {
                @for option in options.into_iter().map(|option| option.to_string()) {
                    option value=(option) selected[option == chosen] { @if option.is_empty() { "(none)" } @else { (option) } }
                }
            }
        }
    }
}

/// The link to the rest of a list. `query` holds the list's filters, each ending in `&`.
pub fn more(query: &str, cursor: Option<&str>) -> Markup {
    html! { @if let Some(cursor) = cursor { footer { a href=(format!("?{query}cursor={}", escape(cursor))) { "Next page" } } } }
}

/// One of our own messages as a sentence, with what it has in backticks as code.
pub fn prose(text: &str) -> Markup {
    let first = text.split(' ').next().unwrap_or_default();
    let is_word = first.bytes().all(|byte| byte.is_ascii_lowercase()) && first != "kafconf";
    let mut text = text.to_owned();
    if is_word && let Some(initial) = text.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    inline(&text)
}

/// A message as it is, with what it has in backticks as code. It may start with somebody's name.
pub fn inline(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// A property's value, in human units where it has any, with the exact value beside it.
pub fn value(key: &str, value: Option<&str>) -> Markup {
    match value.filter(|value| !value.is_empty()) {
        None => html! { span.soft { (phrases::value(value)) } },
        Some(exact) => match kafconf_validator::value::human(kafconf_validator::selector::split(key).1, exact) {
            Some(human) => html! { span.value { (human) " " code.soft { (exact) } } },
            // A page would show a line break as a space.
            None => html! { code.value { (exact.replace('\n', "‹U+000A›")) } },
        },
    }
}

/// "3 min ago", with the exact time on hover.
pub fn ago(at: Timestamp) -> Markup {
    let words = match Timestamp::now().duration_since(at).as_secs() {
        ..10 => "just now".to_owned(),
        seconds @ 10..60 => format!("{seconds} s ago"),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..86_400 => format!("{} h ago", seconds / 3600),
        _ => at.strftime("%Y-%m-%d").to_string(),
    };
    html! { time datetime=(format!("{at:.0}")) title=(phrases::time(at)) { (words) } }
}

/// "2026-03-01 14:05:09 UTC".
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(format!("{at:.0}")) { (phrases::time(at)) } }
}

pub fn cluster_url(name: &str) -> String {
    format!("/clusters/{}", escape(name))
}

pub fn cluster_link(name: &str) -> Markup {
    html! { a href=(cluster_url(name)) { (name) } }
}

pub fn configuration_url(name: &str) -> String {
    format!("/configurations/{}", escape(name))
}

/// The plan of a revision on a cluster, from which it can be applied.
pub fn apply_url(cluster: &str, configuration: &str, revision: u64) -> String {
    format!("/apply?cluster={}&configuration={}&revision={revision}", escape(cluster), escape(configuration))
}

pub fn revision_link(name: &str, revision: u64) -> Markup {
    if name == super::scope::ANOTHER {
        return html! { span.soft { (name) } };
    }
    html! { a href=(format!("/configurations/{}/revisions/{revision}", escape(name))) { (name) "@" (revision) } }
}

/// A link to a revision, or `otherwise` where there is none.
pub fn revision_or(revision: Option<&RevisionRef>, otherwise: &str) -> Markup {
    match revision {
        Some(revision) => revision_link(&revision.configuration, revision.revision),
        None => html! { span.soft { (otherwise) } },
    }
}

pub fn proposal_url(id: &str) -> String {
    format!("/proposals/{}", escape(id))
}

pub fn rollout_url(id: &str) -> String {
    format!("/rollouts/{}", escape(id))
}

/// A rule, a risk or a key, linked to its entry in the reference.
pub fn reference_link(name: &str) -> Markup {
    html! { a href=(format!("/reference/{}", escape(name))) { code { (name) } } }
}

/// A key that heads a row. It is a link only if the reference has it.
pub fn key(name: &str) -> Markup {
    let breakable = html! { @for part in name.split_inclusive('.') { (part) wbr; } };
    html! {
        @if super::reference::has_key(name) {
            a.key href=(format!("/reference/{}", escape(name))) { code { (breakable) } }
        } @else {
            code.key { (breakable) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_marks_code_and_keeps_markup_as_text() {
        assert_eq!(prose("set `<b>` to <i>").into_string(), "Set <code>&lt;b&gt;</code> to &lt;i&gt;");
        assert_eq!(prose("log.dirs has a ` in it").into_string(), "log.dirs has a ` in it");
        assert_eq!(prose("").into_string(), "");
        assert_eq!(prose("é").into_string(), "é");
    }
}
