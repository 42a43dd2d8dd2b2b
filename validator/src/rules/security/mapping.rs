//! The rules that turn a certificate's or a Kerberos principal's name into a user's.

use std::sync::LazyLock;

use regex_lite::{Regex, RegexBuilder};

use super::channel::Channel;
use crate::finding::{Draft, quote};
use crate::{Severity, value};

rules! {
    /// Kafka cannot read a rule of `ssl.principal.mapping.rules` or `sasl.kerberos.principal.to.local.rules`.
    ///
    /// The node exits as it opens the listener. A certificate's rule is `RULE:pattern/replacement/`, and one for Kerberos
    /// is `RULE:[2:$1@$0](pattern)s/from/to/`, which can hold no comma. Either may end in `L` or `U`, or be `DEFAULT`.
    INVALID_MAPPING_RULE = "invalid-mapping-rule", Error;
}

pub(super) const FOR_CERTIFICATES: &str = "ssl.principal.mapping.rules";
pub(super) const FOR_KERBEROS: &str = "sasl.kerberos.principal.to.local.rules";

/// One of `ssl.principal.mapping.rules`.
enum Rule<'a> {
    Default,
    Replace { pattern: &'a str, replacement: &'a str, case: Option<char> },
}

pub(super) fn check(channel: &Channel, drafts: &mut Vec<Draft>) {
    drafts.extend([certificate_rules(channel), kerberos_rules(channel)].into_iter().flatten());
}

fn unreadable(key: &str, rule: &str) -> String {
    format!("{} cannot be read at {}, so the node would exit", quote(key), quote(rule))
}

fn certificate_rules(channel: &Channel) -> Option<Draft> {
    if !matches!(channel.protocol, None | Some("SSL")) {
        // A SASL_SSL listener takes its names from SASL.
        return None;
    }
    let entry = channel.entry(FOR_CERTIFICATES)?;
    let draft = match parse(channel.config.known(entry)?) {
        Ok(rules) if rules.is_empty() => {
            let message = "there is no rule, so every client with a certificate is refused";
            INVALID_MAPPING_RULE.at_value(entry, message).severity(Severity::Warning)
        }
        Ok(_) => return None,
        Err(rule) => INVALID_MAPPING_RULE.at_value(entry, unreadable(&entry.key, rule)),
    };
    Some(draft.help("write `DEFAULT` or `RULE:pattern/replacement/`, with commas between and a `/` inside as `\\\\/`"))
}

fn kerberos_rules(channel: &Channel) -> Option<Draft> {
    static RULE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^(?:DEFAULT|RULE:\[\d+:[^\]]*\](?:\(([^)]*)\))?(?:s/([^/]*)/[^/]*/g?)?/?[LU]?)$").ok()
    });
    let entry = channel.entry(FOR_KERBEROS)?;
    if channel.is_complete() && !channel.offered()?.contains(&"GSSAPI") {
        return None;
    }
    let form = RULE.as_ref()?;
    let is_sound = |rule: &str| {
        form.captures(rule).is_some_and(|parts| parts.iter().skip(1).flatten().all(|part| is_balanced(part.as_str())))
    };
    let rule = value::items(channel.config.known(entry)?).find(|rule| !is_sound(rule))?;
    let help = "write `DEFAULT` or `RULE:[2:$1@$0](pattern)s/from/to/`, with commas between and no `)` in the pattern";
    Some(INVALID_MAPPING_RULE.at_value(entry, unreadable(&entry.key, rule)).help(help))
}

/// The rules, or the text from the first that Kafka refuses.
fn parse(text: &str) -> Result<Vec<Rule<'_>>, &str> {
    let mut rules = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (rule, after) = first_rule(rest).ok_or(rest)?;
        let after = after.trim_start();
        rest = if after.is_empty() { after } else { after.strip_prefix(',').ok_or(rest)?.trim_start() };
        rules.extend(rule);
    }
    Ok(rules)
}

/// The rule at the start, which is none between two commas, and the text after it.
fn first_rule(text: &str) -> Option<(Option<Rule<'_>>, &str)> {
    if text.starts_with(',') {
        return Some((None, text));
    }
    if let Some(after) = text.strip_prefix("DEFAULT") {
        return Some((Some(Rule::Default), after));
    }
    let (pattern, rest) = up_to_slash(text.strip_prefix("RULE:")?)?;
    let (replacement, rest) = up_to_slash(rest)?;
    let case = rest.chars().next().filter(|letter| matches!(letter, 'L' | 'U'));
    let after = if case.is_some() { &rest[1..] } else { rest };
    is_balanced(pattern).then_some((Some(Rule::Replace { pattern, replacement, case }), after))
}

fn up_to_slash(text: &str) -> Option<(&str, &str)> {
    let mut escaping = false;
    let at = text.bytes().position(|byte| {
        let ends = byte == b'/' && !escaping;
        escaping = byte == b'\\' && !escaping;
        ends
    })?;
    Some((&text[..at], &text[at + 1..]))
}

/// Whether every bracket is closed, and no `*`, `+` or `?` comes first. Java's other refusals are left to the node.
fn is_balanced(pattern: &str) -> bool {
    if pattern.contains("\\Q") {
        return true;
    }
    let (mut groups, mut classes) = (0_usize, 0_usize);
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '[' => {
                classes += 1;
                // A `]` that comes first is a member.
                characters.next_if_eq(&'^');
                characters.next_if_eq(&']');
            }
            ']' => classes = classes.saturating_sub(1),
            '(' if classes == 0 => groups += 1,
            ')' if classes == 0 && groups == 0 => return false,
            ')' if classes == 0 => groups -= 1,
            _ => {}
        }
    }
    groups == 0 && classes == 0 && !pattern.starts_with(['*', '+', '?'])
}

/// A listener's rules for certificates, ready to be applied.
pub(super) struct Mapper<'a>(Vec<(Rule<'a>, Option<Regex>)>);

impl<'a> Mapper<'a> {
    /// None if there are too many rules to try, or one of them needs Java's own kind of pattern.
    pub fn new(text: &'a str) -> Option<Self> {
        let compile = |rule: Rule<'a>| match rule {
            Rule::Default => Some((rule, None)),
            Rule::Replace { pattern, .. } => {
                Some((rule, Some(RegexBuilder::new(&format!("^(?:{pattern})$")).size_limit(1 << 15).build().ok()?)))
            }
        };
        let rules = parse(text).ok().filter(|rules| rules.len() <= 16)?;
        rules.into_iter().map(compile).collect::<Option<_>>().map(Self)
    }

    /// Whether a rule makes users whose names look like a certificate's.
    pub fn writes_attributes(&self) -> bool {
        self.0.iter().any(|(rule, _)| matches!(rule, Rule::Replace { replacement, .. } if replacement.contains('=')))
    }

    /// The user that the first fitting rule makes of a certificate's name. None if no rule fits.
    pub fn apply(&self, name: &str) -> Option<String> {
        self.0.iter().find_map(|rule| {
            let (Rule::Replace { replacement, case, .. }, Some(pattern)) = rule else { return Some(name.to_owned()) };
            let groups = pattern.captures(name)?;
            let mut user = String::new();
            let mut characters = replacement.chars().peekable();
            while let Some(character) = characters.next() {
                let number = characters.peek().and_then(|digit| digit.to_digit(10)).map(|digit| digit as usize);
                match (character, number) {
                    ('\\', _) => user.extend(characters.next()),
                    ('$', Some(number)) if number < groups.len() => {
                        user.push_str(groups.get(number).map_or("", |group| group.as_str()));
                        characters.next();
                    }
                    _ => user.push(character),
                }
            }
            Some(match case {
                Some('L') => user.to_lowercase(),
                Some(_) => user.to_uppercase(),
                None => user,
            })
        })
    }
}
