//! What another Kafka version makes of the same document.

use std::collections::HashSet;

use super::effect::NO_EFFECT;
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::{Mode, Severity, catalog, msk, value};

rules! {
    /// The version given with `--upgrade-to` refuses something that the present one accepts.
    ///
    /// The first node to be upgraded would not come back. Change the setting before the upgrade.
    UPGRADE_REFUSED = "upgrade-refused", Error;

    /// The version given with `--upgrade-to` no longer reads a key, or no longer runs in this mode.
    ///
    /// It starts, and ignores the key. Move to the successor that the finding names.
    UPGRADE_REMOVED = "upgrade-removed", Warning;

    /// The version given with `--upgrade-to` has another default for a key that the file leaves out, or deprecates a key.
    ///
    /// Behaviour changes though the file does not. To keep it, set the key to its present value. A warning that
    /// only the new version gets stays a warning.
    UPGRADE_CHANGED = "upgrade-changed", Note;
}

/// What is new `there`, given the findings on both sides.
pub(crate) fn compare(here: &Config, found_here: &[Draft], there: &Config, found_there: Vec<Draft>) -> Vec<Draft> {
    let version = &there.options.kafka_version;
    let known: HashSet<_> = found_here.iter().map(|draft| (draft.rule, draft.severity, draft.key.as_deref())).collect();
    let new =
        found_there.into_iter().filter(|draft| !known.contains(&(draft.rule, draft.severity, draft.key.as_deref())));
    let mut drafts: Vec<Draft> = new
        .map(|draft| {
            let rule = match draft.severity {
                Severity::Error => &UPGRADE_REFUSED,
                Severity::Warning if draft.rule == NO_EFFECT.name => &UPGRADE_REMOVED,
                _ => &UPGRADE_CHANGED,
            };
            let message = format!("after an upgrade to {version}: {}", draft.message);
            Draft { rule: rule.name, message, edits: Vec::new(), ..draft }
        })
        .collect();
    if !here.is_node() && here.mode == Mode::Zookeeper && there.since(4, 0) {
        let draft =
            UPGRADE_REMOVED.whole(format!("Kafka {version} runs only under KRaft, and this version uses ZooKeeper"));
        drafts.push(draft.help("migrate the cluster to KRaft on 3.9 first"));
    }
    drafts.extend(catalog::keys(there.release).filter_map(|key| new_default(here, there, key)));
    drafts
}

fn new_default(here: &Config, there: &Config, key: &catalog::Key) -> Option<Draft> {
    let old = catalog::key(here.release, key.name).filter(|old| !old.internal && !key.internal && !key.required)?;
    let platform = here.options.platform;
    let matters = here.entry(key.name).is_none()
        && catalog::has_effect(there.release, there.mode, key.name)
        && (there.role() != Some(Role::Controller) || catalog::acts_on_controller(key.name))
        // MSK manages the keys that a configuration cannot set, and has defaults of its own for some others.
        && (msk::allows(platform, key.name) || catalog::topic_key(key.name).is_some())
        && msk::default(platform, key.name, false, 3).is_none()
        // These only follow the release, or were respelled.
        && !["inter.broker.protocol.version", "listener.security.protocol.map", "listeners"].contains(&key.name);
    let meaning = |default: Option<&str>| value::canonical(there.release, key.name, default.unwrap_or_default());
    let (from, to) = (meaning(old.default), meaning(key.default));
    let show = |text: &str| {
        value::human(key.name, text).unwrap_or_else(|| if text.is_empty() { "none".to_owned() } else { quote(text) })
    };
    (matters && from != to).then(|| {
        let message = format!(
            "in {} the default of `{}` changes from {} to {}",
            there.options.kafka_version,
            key.name,
            show(&from),
            show(&to)
        );
        let help = if from.is_empty() {
            "set the key if you depend on it".to_owned()
        } else {
            format!("to keep it, set {}", quote(&format!("{}={from}", key.name)))
        };
        UPGRADE_CHANGED.absent(key.name, message).help(help)
    })
}
