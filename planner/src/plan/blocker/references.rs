//! Provider references that kafconf cannot write as they are meant.

use kafconf_validator::catalog::verdict::is_unknown;
use kafconf_validator::{Settings, selector};

use crate::{Blocker, BlockerCode};

/// kafconf writes every time under its `.ms` key, and cannot convert a value that it does not know. A reference to 168
/// hours of retention would reach Kafka as 168 ms.
pub fn of_references(revision: &Settings) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    for (key, text) in revision {
        let main = format!("{}{}", selector::split(key).0, selector::main_key(key));
        if main != *key && is_unknown(text) && !revision.contains_key(&main) {
            let message = format!(
                "{key} is a provider reference, which kafconf cannot convert to milliseconds. Set {main} instead, and \
                 have the provider give milliseconds"
            );
            blockers.push(Blocker::new(BlockerCode::UnsupportedChange, message));
        }
    }
    blockers
}
