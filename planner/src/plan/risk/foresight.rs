//! Holds the verdict on a key against one cluster: which of its consequences follow there, and whom they meet.

use kafconf_validator::catalog::verdict::{self, Consequence, Transition, Whom};
use kafconf_validator::{Release, Settings, catalog};

use super::listeners::{self, Listener};
use crate::settings::readable;
use crate::{Change, Observation, Topic, words};

pub(crate) struct Foresight<'a> {
    observation: Option<&'a Observation>,
    /// What a broker runs today. Empty if none says.
    before: Settings,
    after: Settings,
}

impl<'a> Foresight<'a> {
    /// `after` holds what the brokers will run, as far as the caller knows.
    pub fn new(observation: Option<&'a Observation>, after: Settings) -> Self {
        Self { observation, before: observation.map(running_values).unwrap_or_default(), after }
    }

    /// For a cluster on which nothing changes but this.
    pub fn after(changes: &[Change], observation: &'a Observation) -> Self {
        let before = running_values(observation);
        let mut after = before.clone();
        for change in changes {
            match &change.to {
                Some(value) => after.insert(change.key.clone(), value.clone()),
                None => after.remove(&change.key),
            };
        }
        Self { observation: Some(observation), before, after }
    }

    pub fn values_after(&self) -> &Settings {
        &self.after
    }

    pub fn topics(&self) -> &'a [Topic] {
        self.observation.map_or(&[], |observation| &observation.topics)
    }

    /// What can follow from a change here. Whom the cluster shows not to exist cannot be harmed.
    pub fn consequences(&self, change: &Change) -> Vec<Consequence> {
        let Some(verdict) = verdict::of(&change.key) else { return Vec::new() };
        if verdict.creates.is_some_and(|name| self.topics().iter().any(|topic| topic.name == name)) {
            return Vec::new();
        }
        let brokers = self.observation.map(|observation| observation.brokers().count());
        let mut found = verdict.judge(&Transition {
            key: &change.key,
            from: change.from.as_deref(),
            to: change.to.as_deref(),
            release: self.observation.and_then(Observation::release).unwrap_or(Release::BUNDLED),
            brokers: brokers.filter(|count| *count > 0),
            before: &self.before,
            after: &self.after,
        });
        found.retain(|consequence| self.may_exist(change, consequence.whom));
        found
    }

    pub fn topics_met(&self, change: &Change, whom: Whom) -> impl Iterator<Item = &'a Topic> {
        self.topics().iter().filter(move |topic| Self::meets(change, whom, topic))
    }

    pub fn meets(change: &Change, whom: Whom, topic: &Topic) -> bool {
        let has_own = catalog::topic_key(&change.key).is_some_and(|key| topic.own.contains(key));
        match whom {
            _ if has_own => false,
            Whom::Topics => true,
            Whom::ExpiringTopics => topic.cleans_by("delete"),
            Whom::CompactedTopics => topic.cleans_by("compact"),
            Whom::TieredTopics => topic.is_tiered(),
            _ => false,
        }
    }

    /// The names of today's listeners on which a harm shows, where that is only some of them.
    pub fn listeners_met(&self, change: &Change, whom: Whom) -> Vec<String> {
        let named = listeners::named_in(&change.key);
        let is_met = |listener: &Listener| match whom {
            _ if named.is_some_and(|name| !listener.name.eq_ignore_ascii_case(name)) => false,
            Whom::Tls => listener.tls,
            Whom::Sasl => listener.sasl,
            Whom::Kerberos => listener.offers("GSSAPI", &self.before),
            Whom::Oauth => listener.offers("OAUTHBEARER", &self.before),
            _ => named.is_some(),
        };
        listeners::of(&self.before).into_iter().filter(is_met).map(|listener| listener.name).collect()
    }

    fn may_exist(&self, change: &Change, whom: Whom) -> bool {
        // Only a broker's own word rules anybody out.
        if self.before.is_empty() {
            return true;
        }
        match whom {
            Whom::TieredTopics => self.topics_met(change, whom).next().is_some(),
            Whom::Tls | Whom::Sasl | Whom::Kerberos | Whom::Oauth => {
                !self.before.contains_key("listeners") || !self.listeners_met(change, whom).is_empty()
            }
            Whom::Acls => {
                let authorizer =
                    |values: &Settings| values.get("authorizer.class.name").is_some_and(|it| !it.is_empty());
                authorizer(&self.before) || authorizer(&self.after)
            }
            _ => true,
        }
    }
}

/// The topics that take their value of a key from the brokers.
pub(crate) fn inheriting<'a>(key: &str, topics: &'a [Topic]) -> impl Iterator<Item = &'a Topic> + use<'a> {
    let topic_key = catalog::topic_key(key);
    topics.iter().filter(move |topic| topic_key.is_some_and(|key| !topic.own.contains(key)))
}

/// "log.retention.ms goes from 7 days to 1 day".
pub(crate) fn in_words(change: &Change) -> String {
    let value = |value: &Option<String>| match value {
        Some(value) if verdict::is_unknown(value) => "a value that only the nodes can tell".to_owned(),
        Some(_) if catalog::is_secret(&change.key) => "a secret".to_owned(),
        Some(value) if value.is_empty() => words::value(&change.key, None),
        _ => words::value(&change.key, value.as_deref()),
    };
    format!("{} goes from {} to {}", change.key, value(&change.from), value(&change.to))
}

/// What the first broker that describes itself runs, less what it keeps to itself.
pub(crate) fn running_values(observation: &Observation) -> Settings {
    let Some(config) = observation.brokers().find_map(|node| node.config.as_ref()) else { return Settings::new() };
    readable(observation.release().unwrap_or(Release::BUNDLED), &config.effective)
}
