//! The records that a shorter retention would delete.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Topic;

/// What a topic stands to lose when its retention is shortened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Exposure {
    pub topic: String,
    /// An upper bound on the records that the new retention deletes.
    pub records: u64,
    /// The consumer groups that have not read all of those records.
    pub groups: Vec<GroupLag>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GroupLag {
    pub group: String,
    /// How many of the exposed records lie beyond the group's committed offsets.
    pub unread: u64,
}

/// A topic's shortened retention, for which an [`Exposure`] is wanted. `None` is a limit that does not shrink.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetentionCut {
    pub topic: String,
    pub ms: Option<i64>,
    /// Per partition.
    pub bytes: Option<i64>,
}

impl Topic {
    /// The topic key that turns tiered storage on. The look of a plan reads it.
    pub const TIERING: &str = "remote.storage.enable";

    /// Whether some of its records may be in tiered storage alone.
    pub fn is_tiered(&self) -> bool {
        self.settings.get(Self::TIERING).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
