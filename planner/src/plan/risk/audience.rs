//! Who uses a cluster, which only further questions to Kafka can tell.

use std::collections::BTreeMap;

/// Which of those questions a plan has a use for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Questions {
    pub groups: bool,
    pub transactions: bool,
    pub acls: bool,
    /// The topics whose size of records matters.
    pub record_sizes: Vec<String>,
}

/// The answers. `None` is a question that was not asked, or not answered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    pub groups: Option<Vec<Group>>,
    /// Only those that ACLs let kafconf describe.
    pub transactional_ids: Option<Vec<String>>,
    pub acls: Option<Vec<Acl>>,
    /// For each topic that holds records, their mean size as stored, in the partition where that is highest.
    pub record_bytes: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub protocol: GroupProtocol,
    pub has_members: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupProtocol {
    Classic,
    Consumer,
    Share,
    Streams,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acl {
    pub resource: AclResource,
    /// A resource's name, `*` for all, or with `is_prefix` how their names begin.
    pub name: String,
    pub is_prefix: bool,
    pub principal: String,
    pub operation: AclOperation,
    pub allows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AclResource {
    Cluster,
    Topic,
    Group,
    Other,
}

/// The operations that kafconf needs to undo a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AclOperation {
    All,
    Alter,
    AlterConfigs,
    Other,
}

impl Questions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Acl {
    pub fn covers(&self, resource: AclResource, name: &str) -> bool {
        let matches = if self.is_prefix { name.starts_with(&self.name) } else { self.name == name || self.name == "*" };
        self.resource == resource && matches
    }
}
