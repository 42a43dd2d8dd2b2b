//! All that is known about one key.

use serde::Serialize;

use crate::catalog::verdict::{self, Verdict};
use crate::catalog::{self, Accepts, Kind, Update};
use crate::finding::list;
use crate::{Effect, Mode, Platform, Release, msk, rules, value};

/// A key as one release has it, or as the last release that had it did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct KeyExplanation {
    pub key: &'static str,
    /// What it means, in one line.
    pub summary: Option<&'static str>,
    /// The release whose catalog was asked.
    pub kafka_version: Release,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Kafka's default. For a key in milliseconds that has none, that of its synonym in hours, converted.
    pub default: Option<String>,
    pub default_human: Option<String>,
    pub update: Update,
    /// How a change takes effect.
    pub method: Effect,
    /// The releases that have it, of those with a catalog.
    pub releases: Vec<Release>,
    /// The only mode in which it has an effect, if there is just one.
    pub only_in_mode: Option<Mode>,
    pub deprecated: bool,
    /// What to use instead, if it is deprecated or gone.
    pub successor: Option<&'static str>,
    /// Its spellings in other units, with itself, strongest first.
    pub synonyms: &'static [&'static str],
    /// The topic setting that hides it.
    pub topic_key: Option<&'static str>,
    pub platforms: Vec<OnPlatform>,
    /// What a change of it can do, and to whom.
    pub verdict: Option<&'static Verdict>,
}

/// What one platform makes of a key.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OnPlatform {
    pub platform: Platform,
    /// Whether a configuration may set it.
    pub allowed: bool,
    /// The values that it takes beyond its type, in words.
    pub accepts: Option<String>,
    /// The platform's own default, for a cluster over three zones without tiered storage.
    pub default: Option<String>,
}

/// Explains a key that any release has.
pub fn explain_key(release: Release, name: &str) -> Option<KeyExplanation> {
    let release = catalog::nearest(release);
    let key = catalog::key_or_latest(release, name)?;
    let synonyms = value::synonyms(value::main_key(key.name));
    let inherited = || {
        let weakest = catalog::key(release, synonyms.last().filter(|_| synonyms[0] == key.name)?)?;
        Some(value::canonical(release, weakest.name, weakest.default?))
    };
    let default = key.default.map(String::from).or_else(inherited);
    let releases = catalog::releases_with(key.name);
    let defined_in = if releases.contains(&release) { release } else { *releases.last()? };
    let modes: Vec<Mode> =
        Mode::ALL.iter().copied().filter(|mode| catalog::has_effect(defined_in, *mode, key.name)).collect();
    let on_platform = |platform: &Platform| {
        let accepts = msk::bounds(*platform, key.name).map_or(*key.accepts, Accepts::Range);
        OnPlatform {
            platform: *platform,
            allowed: msk::allows(*platform, key.name),
            accepts: describe(key.name, accepts),
            default: msk::default(*platform, key.name, false, 3),
        }
    };
    Some(KeyExplanation {
        key: key.name,
        summary: catalog::summary(key.name),
        kafka_version: release,
        kind: key.kind,
        default_human: default.as_deref().and_then(|default| value::human(key.name, default)),
        default,
        update: key.update,
        method: Effect::of(release, name, None),
        only_in_mode: if let [only] = modes[..] { Some(only) } else { None },
        deprecated: key.deprecated,
        successor: if key.deprecated || defined_in < release { catalog::successor(key.name) } else { None },
        releases,
        synonyms,
        topic_key: catalog::topic_key(key.name),
        platforms: Platform::ALL.iter().map(on_platform).collect(),
        verdict: verdict::of(key.name),
    })
}

impl KeyExplanation {
    /// The same for a person: rows of a label and a text.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let default = match (self.default.as_deref(), &self.default_human) {
            (None | Some(""), _) => "none".to_owned(),
            (Some(default), Some(words)) => format!("{default} ({words})"),
            (Some(default), None) => default.to_owned(),
        };
        let is_live_on_a_listener =
            Effect::of(self.kafka_version, &format!("listener.name.any.{}", self.key), None) == Effect::Live;
        let change = match (self.method, self.update) {
            (Effect::None, _) => format!("no effect: Kafka {} does not have this key", self.kafka_version),
            (Effect::Restart, _) if is_live_on_a_listener => {
                "needs a restart; live as listener.name.NAME.KEY, on one listener".to_owned()
            }
            (Effect::Restart, _) => "needs a restart".to_owned(),
            (Effect::Live, Update::PerBroker) => "live, broker by broker".to_owned(),
            (effect, _) => effect.to_string(),
        };
        let mut facts = vec![("type", self.kind.to_string()), ("default", default), ("change", change)];
        facts.extend(self.platforms.iter().map(|on| (on.platform.as_str(), on.describe(self.key))));
        if let (Some(first), Some(last)) = (self.releases.first(), self.releases.last()) {
            let span = if first == last { format!("{first} only") } else { format!("{first} to {last}") };
            let mode = self.only_in_mode.map(|mode| format!(", in {mode} mode only")).unwrap_or_default();
            facts.push(("releases", format!("{span}{mode}{}", if self.deprecated { "; deprecated" } else { "" })));
        }
        facts.extend(self.successor.map(|advice| ("instead", advice.to_owned())));
        facts.extend((!self.synonyms.is_empty()).then(|| ("synonyms", self.synonyms.join(" hides "))));
        facts.extend(self.topic_key.map(|key| ("on a topic", format!("{key}, which hides this key"))));
        facts.extend(self.verdict.iter().flat_map(|verdict| verdict.facts(self.key)));
        facts
    }
}

impl OnPlatform {
    fn describe(&self, key: &str) -> String {
        let takes =
            if self.allowed { self.accepts.as_deref().unwrap_or("any value of its type") } else { "cannot be set" };
        match self.default.as_deref().map(|default| (default, value::human(key, default))) {
            Some((default, Some(words))) => format!("{takes}; default {default} ({words})"),
            Some((default, None)) => format!("{takes}; default {default}"),
            None => takes.to_owned(),
        }
    }
}

/// The key, rule or other name that someone who typed this most likely meant.
pub fn similar_name(typed: &str, others: &[&'static str]) -> Option<&'static str> {
    // Container images take keys as variables, such as `KAFKA_NUM_PARTITIONS`.
    let typed = typed.strip_prefix("KAFKA_").unwrap_or(typed).to_ascii_lowercase().replace('_', ".");
    let names = || catalog::names().chain(rules().map(|rule| rule.name)).chain(others.iter().copied());
    (catalog::broker_key(&typed))
        .or_else(|| rules::nearest(&typed, names()))
        .or_else(|| names().filter(|name| typed.len() > 3 && name.contains(&typed)).min_by_key(|name| name.len()))
}

fn describe(key: &str, accepts: Accepts) -> Option<String> {
    Some(match accepts {
        Accepts::Anything | Accepts::List { words: None, .. } => return None,
        Accepts::Range(bounds) => bounds.describe(key),
        Accepts::OneOf { words, .. } => list(words.split(','), "or"),
        Accepts::List { words: Some(words), .. } => format!("any of {}", list(words.split(','), "and")),
        Accepts::NonEmpty => "any text that is not empty".to_owned(),
        Accepts::Voters => "id@host:port, for each voter".to_owned(),
        Accepts::Addresses => "host:port, for each server".to_owned(),
        Accepts::ProtocolVersion { versions } => format!("a Kafka version up to {}", versions.rsplit(',').next()?),
    })
}
