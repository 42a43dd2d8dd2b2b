//! Which changes of a key a row of the table is about.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::terms::Harm;
use crate::{HIDDEN, Release, Settings, catalog, value};

/// One key on its way from one value to another, and what is known of the cluster around it.
#[derive(Debug, Clone, Copy)]
pub struct Transition<'a> {
    /// The strongest synonym. Its values are canonical, and `None` where the key is not set.
    pub key: &'a str,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    pub release: Release,
    pub brokers: Option<usize>,
    /// What a broker runs today, as far as that is known.
    pub before: &'a Settings,
    /// What it will run.
    pub after: &'a Settings,
}

/// The `when` of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum When {
    Lower,
    Higher,
    /// It is lowered, and ends under the bound.
    Below(Bound),
    /// It is raised, and ends over the bound.
    Above(Bound),
    Changes,
    /// It had a value, and gets another or none.
    Replaces,
    To(&'static str),
    /// It changes to anything but the empty value.
    ToAny,
    ToNone,
    /// A list gains this item.
    Adds(&'static str),
    /// A list loses any item.
    Removes,
    /// It comes to name something that this other key does not list yet.
    Outside(&'static str),
    /// In a map of listeners to protocols, a listener in use gets another.
    RemapsAListener,
    /// In a map of addresses to connection limits, some address gets a lower one.
    LowerForAnAddress,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound {
    Number(f64),
    /// Kafka's default for the key.
    Default,
    /// The number of brokers.
    Brokers,
    /// What another key will be, times a factor.
    Key {
        key: &'static str,
        factor: f64,
    },
}

/// Whether only the node can tell what a value stands for: a provider reference, or what is withheld from us.
pub fn is_unknown(value: &str) -> bool {
    value == HIDDEN || value::providers(value).next().is_some()
}

impl Transition<'_> {
    /// The value in force before. A listener's own key falls back on the bare one, and that on its default.
    fn old_value(&self) -> String {
        self.from.map_or_else(|| self.value_in(self.before, self.bare_key()), str::to_owned)
    }

    fn new_value(&self) -> String {
        self.to.map_or_else(|| self.value_in(self.after, self.bare_key()), str::to_owned)
    }

    fn bare_key(&self) -> &str {
        catalog::unprefixed(self.key).last().unwrap_or(self.key)
    }

    /// What `settings` give another key, or else its default.
    fn value_in(&self, settings: &Settings, key: &str) -> String {
        match settings.get(key) {
            Some(value) if key != self.key => value.clone(),
            _ => self.default_of(key),
        }
    }

    fn default_of(&self, key: &str) -> String {
        // A key in milliseconds takes its default from its synonym in hours.
        let name = value::synonyms(key).last().copied().unwrap_or(key);
        let default = catalog::key_or_latest(self.release, name).and_then(|definition| definition.default);
        value::canonical(self.release, name, default.unwrap_or_default())
    }

    pub(super) fn ends_at_default(&self) -> bool {
        self.new_value() == self.default_of(self.bare_key())
    }
}

impl When {
    /// A value that is unknown counts as the harmful one.
    pub(super) fn holds(self, transition: &Transition, unlimited_below: Option<i32>, harm: Harm) -> bool {
        let (old, new) = (transition.old_value(), transition.new_value());
        if old == new {
            return false;
        }
        let number = |text: &str| {
            // An unset limit is no limit.
            let number = if text.is_empty() { f64::INFINITY } else { value::double(text)? };
            let is_unlimited = unlimited_below.is_some_and(|least| number < f64::from(least));
            Some(if is_unlimited { f64::INFINITY } else { number })
        };
        let (from, to) = (number(&old), number(&new));
        let falls = from.zip(to).map_or(to != Some(f64::INFINITY), |(from, to)| to < from);
        let rises = from.zip(to).is_none_or(|(from, to)| to > from);
        if is_unknown(&new) {
            return match self {
                // A far bound marks an absurd value, which a rollout notices and can undo. To suspect every reference
                // of being one would be a false alarm.
                Self::Below(Bound::Number(_)) | Self::Above(Bound::Number(_)) => harm.is_lasting(),
                Self::Adds(item) => !items(&old).any(|had| had == item),
                Self::To(word) => old != word,
                Self::Replaces | Self::Removes => !old.is_empty(),
                Self::ToNone => false,
                _ => !harm.is_minor(),
            };
        }
        match self {
            Self::Lower => falls,
            Self::Higher => rises,
            Self::Below(bound) => falls && to.zip(bound.value(transition)).is_some_and(|(to, bound)| to < bound),
            Self::Above(bound) => {
                // Any number can be too high where there was none.
                let rises = rises || from == Some(f64::INFINITY);
                rises && to.zip(bound.value(transition)).is_some_and(|(to, bound)| to.is_finite() && to > bound)
            }
            Self::Changes => true,
            Self::Replaces => !old.is_empty(),
            Self::To(word) => new.eq_ignore_ascii_case(word),
            Self::ToAny => !new.is_empty(),
            Self::ToNone => new.is_empty(),
            Self::Adds(item) => items(&new).any(|has| has == item) && !items(&old).any(|had| had == item),
            Self::Removes => {
                // Principals have commas in their names.
                let separator = if transition.key == "super.users" { ';' } else { ',' };
                let kept: Vec<_> = new.split(separator).map(str::trim).collect();
                old.split(separator).map(str::trim).any(|item| !item.is_empty() && !kept.contains(&item))
            }
            Self::Outside(list) => !new.is_empty() && !is_listed(transition.before, list, &new),
            Self::RemapsAListener => {
                let protocols = pairs(&new);
                let is_used = |name| {
                    !transition.before.contains_key("listeners") || is_listed(transition.before, "listeners", name)
                };
                pairs(&old).into_iter().any(|(name, protocol)| is_used(name) && protocols.get(name) != Some(&protocol))
            }
            Self::LowerForAnAddress => {
                let limit = |map: &str, settings, address: &str| {
                    let general = transition.value_in(settings, "max.connections.per.ip");
                    pairs(map).get(address).copied().unwrap_or(&general).parse::<i64>().ok()
                };
                pairs(&old).into_keys().chain(pairs(&new).into_keys()).any(|address| {
                    let limits = limit(&old, transition.before, address).zip(limit(&new, transition.after, address));
                    limits.is_none_or(|(from, to)| to < from)
                })
            }
        }
    }

    pub(super) fn read(cell: &'static str) -> Option<Self> {
        Some(match cell.split_once(' ').unwrap_or((cell, "")) {
            ("lower", "") => Self::Lower,
            ("higher", "") => Self::Higher,
            ("below", bound) => Self::Below(Bound::read(bound)?),
            ("above", bound) => Self::Above(Bound::read(bound)?),
            ("changes", "") => Self::Changes,
            ("replaces", "") => Self::Replaces,
            ("to", word) => Self::To(word),
            ("to-any", "") => Self::ToAny,
            ("to-none", "") => Self::ToNone,
            ("adds", item) => Self::Adds(item),
            ("removes", "") => Self::Removes,
            ("outside", key) => Self::Outside(key),
            ("remaps-a-listener", "") => Self::RemapsAListener,
            ("lower-for-an-address", "") => Self::LowerForAnAddress,
            _ => return None,
        })
    }

    /// In words, with numbers in the unit of `key`.
    pub(super) fn describe(self, key: &str) -> String {
        match self {
            Self::Lower => "when lowered".to_owned(),
            Self::Higher => "when raised".to_owned(),
            Self::Below(bound) => format!("below {}", bound.describe(key)),
            Self::Above(bound) => format!("above {}", bound.describe(key)),
            Self::Changes => "when changed".to_owned(),
            Self::Replaces => "when replaced".to_owned(),
            Self::To(word) => format!("when set to {word}"),
            Self::ToAny => "when set".to_owned(),
            Self::ToNone => "when emptied".to_owned(),
            Self::Adds(item) => format!("when {item} is added"),
            Self::Removes => "when an item is removed".to_owned(),
            Self::Outside(list) => format!("when set to what {list} does not have yet"),
            Self::RemapsAListener => "when a listener gets another protocol".to_owned(),
            Self::LowerForAnAddress => "when an address gets a lower limit".to_owned(),
        }
    }
}

impl Serialize for When {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.describe(""))
    }
}

impl Bound {
    fn read(text: &'static str) -> Option<Self> {
        if let Ok(number) = text.parse() {
            return Some(Self::Number(number));
        }
        Some(match (text, text.split_once('*'), text.split_once('/')) {
            ("default", ..) => Self::Default,
            ("brokers", ..) => Self::Brokers,
            (_, Some((key, factor)), _) => Self::Key { key, factor: factor.parse().ok()? },
            (_, _, Some((key, divisor))) => Self::Key { key, factor: divisor.parse::<f64>().ok()?.recip() },
            (key, None, None) => Self::Key { key, factor: 1.0 },
        })
    }

    fn value(self, transition: &Transition) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Default => value::double(&transition.default_of(transition.bare_key())),
            Self::Brokers => transition.brokers.map(|count| count as f64),
            Self::Key { key, factor } => {
                let other = transition.value_in(transition.after, key);
                Some(value::double(&other).or_else(|| value::double(&transition.default_of(key)))? * factor)
            }
        }
    }

    fn describe(self, own_key: &str) -> String {
        match self {
            Self::Number(number) => value::human(own_key, &number.to_string()).unwrap_or_else(|| number.to_string()),
            Self::Default => "the default".to_owned(),
            Self::Brokers => "the number of brokers".to_owned(),
            Self::Key { key, factor: 1.0 } => key.to_owned(),
            Self::Key { key, factor } => format!("{factor} times {key}"),
        }
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    value::items(list).filter(|item| !item.is_empty())
}

/// The entries of a list such as `a:1,b:2`. An IPv6 address has colons of its own.
fn pairs(list: &str) -> BTreeMap<&str, &str> {
    items(list).filter_map(|item| item.rsplit_once(':')).map(|(name, value)| (name.trim(), value.trim())).collect()
}

/// Whether the key `list`, or a listener's own form of it, has `name`. A listener goes by what stands before its `://`.
fn is_listed(settings: &Settings, list: &str, name: &str) -> bool {
    let lists = settings.iter().filter(|(key, _)| catalog::unprefixed(key).any(|bare| bare == list));
    let mut listed = lists.flat_map(|(_, value)| items(value)).filter_map(|item| item.split("://").next());
    listed.any(|item| item.eq_ignore_ascii_case(name))
}
