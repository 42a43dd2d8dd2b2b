//! What a change of each key can do, and to whom. The data is `catalog/verdicts.tsv`.
//!
//! A row such as
//!
//! ```text
//! broker.heartbeat.interval.ms  brokers  -  above broker.session.timeout.ms/2  disrupts-nodes  nodes  one late ...
//! ```
//!
//! says that raising the key past half of what the session time-out will then be can disrupt the nodes.

mod condition;
mod table;
mod terms;

use serde::Serialize;

pub use self::condition::{Bound, Transition, When, is_unknown};
pub use self::terms::{Harm, ReadBy, Whom};
use crate::{catalog, value};

/// All that is foreseen of one key.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    /// Which KRaft roles read it.
    pub read_by: ReadBy,
    /// It acts only when a topic is created.
    pub at_creation: bool,
    /// The one internal topic whose creation that is.
    pub creates: Option<&'static str>,
    /// A value under this one stands for no limit at all.
    pub unlimited_below: Option<i32>,
    /// Empty if no value that Kafka takes is known to do harm.
    pub consequences: Vec<Consequence>,
}

/// One thing that can follow from a change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Consequence {
    pub when: When,
    pub harm: Harm,
    pub whom: Whom,
    /// What happens, as a clause.
    pub text: &'static str,
}

/// The verdict on a key of any release, in any unit and under any listener's prefix. A plugin's key has none.
pub fn of(key: &str) -> Option<&'static Verdict> {
    catalog::unprefixed(value::main_key(key)).find_map(table::get)
}

impl Verdict {
    /// What can follow from this change of the key.
    pub fn judge(&self, transition: &Transition) -> Vec<Consequence> {
        let mut found = Vec::new();
        for consequence in &self.consequences {
            if !consequence.when.holds(transition, self.unlimited_below, consequence.harm) {
                continue;
            }
            // Kafka's default suits Kafka's clients, so going back to it from some tuning is worth a note at most.
            let is_tuning = matches!(consequence.when, When::Lower | When::Higher);
            match consequence.harm {
                Harm::Slows if transition.ends_at_default() => {}
                Harm::RefusesClients if is_tuning && transition.ends_at_default() => {
                    found.push(Consequence { harm: Harm::Caveat, ..*consequence });
                }
                _ => found.push(*consequence),
            }
        }
        // Beside a real harm, the lesser ones would only repeat it.
        if found.iter().any(|consequence| !consequence.harm.is_minor()) {
            found.retain(|consequence| !consequence.harm.is_minor());
        }
        found
    }

    /// The same for a person: rows of a label and a text.
    pub(crate) fn facts(&self, key: &str) -> Vec<(&'static str, String)> {
        let mut facts = vec![("read by", self.read_by.describe().to_owned())];
        if self.at_creation {
            facts.push(("acts", format!("only when {} is created", self.creates.unwrap_or("a topic"))));
        }
        for consequence in &self.consequences {
            let when = consequence.when.describe(value::main_key(key));
            facts.push((consequence.harm.label(), format!("{when}: {}", consequence.text)));
        }
        if self.consequences.is_empty() {
            facts.push(("risk", "none is known".to_owned()));
        }
        facts
    }
}
