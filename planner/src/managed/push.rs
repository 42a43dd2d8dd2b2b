//! A rollout on MSK: the updates to make, and how far the current one has come.
//!
//! MSK can neither rehearse nor cancel an update, and each one restarts every broker, so none may be sent twice.
//! Before an update is sent, the stored state holds the cluster's `currentVersion` and the operations that it already
//! had. After any lost reply or crash, a new operation for our revision is ours; and while the version stands, MSK
//! has accepted nothing, so the same call is safe to make again.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Cluster, Operation, Outcome, Revision};

/// How long MSK's answers get to agree with each other before we conclude that an operation does not exist.
const SETTLE: SignedDuration = SignedDuration::from_secs(10);
/// MSK typically takes 5 to 15 minutes a broker, and reports nothing meanwhile.
const PER_BROKER: SignedDuration = SignedDuration::from_mins(30);

/// The stored state of a rollout on MSK.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Push {
    /// What was attached when the rollout was planned.
    earlier: Option<Revision>,
    /// The updates not yet confirmed, the current one first.
    updates: Vec<Content>,
    /// What must be attached when the current update is sent. Anything else is somebody's change.
    expected: Option<Revision>,
    stage: Stage,
    /// Why the updates were replaced by one that attaches `earlier` again.
    reverting: Option<String>,
    /// MSK has accepted an update of ours.
    touched: bool,
    /// The last of those has not completed, so brokers may differ from the attached revision.
    doubtful: bool,
    /// What we wait for, and since when.
    waiting: Option<(String, Timestamp)>,
}

/// What an update attaches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// A document that has to be stored in MSK first.
    Document(String),
    Revision(Revision),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// The current update has certainly not been sent.
    Prepare,
    /// It may have been sent.
    Send {
        version: String,
        known: BTreeSet<String>,
        refusals: Vec<String>,
    },
    Follow {
        operation: String,
    },
    Bake {
        until: Timestamp,
    },
}

/// What MSK says now.
#[derive(Clone, Debug)]
pub struct Look {
    pub cluster: Cluster,
    /// The one that [`Push::following`] names, or else all of them.
    pub operations: Vec<Operation>,
}

/// All that a step depends on besides MSK.
#[derive(Clone, Debug)]
pub struct Conditions {
    pub now: Timestamp,
    pub bake: SignedDuration,
    /// How long a wait without progress lasts before the rollout pauses.
    pub patience: SignedDuration,
    pub revert_on_failure: bool,
    /// Send nothing more, and end once MSK has finished what it is doing.
    pub aborting: bool,
    /// Why the brokers are in no state to be restarted, if we can see them and they are not.
    pub unhealthy: Option<String>,
}

/// Why a call to MSK gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// AWS said no, and the call had no effect.
    Refused(String),
    /// The call may or may not have had its effect.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Store this document, and hand the result to [`Push::stored`].
    Store(String),
    /// Attach this revision, and hand the result to [`Push::sent`].
    Attach {
        revision: Revision,
        current_version: String,
    },
    Report(Report),
}

/// The result of a tick, with its reason. The state must be stored before the next one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Did(String),
    Waiting(String),
    Paused(String),
    Succeeded,
    Failed(String),
    RolledBack(String),
    Aborted,
}

impl Push {
    pub fn new(attached: Option<Revision>, updates: Vec<Content>) -> Self {
        let (earlier, expected) = (attached.clone(), attached);
        Self {
            earlier,
            updates,
            expected,
            stage: Stage::Prepare,
            reverting: None,
            touched: false,
            doubtful: false,
            waiting: None,
        }
    }

    /// The operation under way.
    pub fn following(&self) -> Option<&str> {
        match &self.stage {
            Stage::Follow { operation } => Some(operation),
            _ => None,
        }
    }

    /// Whether MSK has, or may have, accepted an update of ours.
    pub(super) fn touched(&self) -> bool {
        self.touched || matches!(self.stage, Stage::Send { .. })
    }

    /// Whether brokers may differ from the attached revision because of an update of ours.
    pub(super) fn is_doubtful(&self) -> bool {
        self.doubtful
    }

    pub(super) fn reverting(&self) -> Option<&str> {
        self.reverting.as_deref()
    }

    /// How many updates, and bakes between them, are not yet done.
    pub(super) fn steps_left(&self) -> usize {
        (2 * self.updates.len()).saturating_sub(usize::from(!matches!(self.stage, Stage::Bake { .. })))
    }

    /// Whether the next step depends on [`Conditions::unhealthy`].
    pub fn needs_health(&self) -> bool {
        self.reverting.is_none() && self.following().is_none() && !self.updates.is_empty()
    }

    /// Counts the current wait afresh, as after a pause or a restart of the service.
    pub fn restart_clock(&mut self) {
        self.waiting = None;
    }

    /// Decides from a fresh look.
    pub fn step(&mut self, look: &Result<Look, Fault>, conditions: &Conditions) -> Next {
        let Some(update) = self.updates.first().cloned() else {
            return Next::Report(self.finish());
        };
        if conditions.aborting && matches!(self.stage, Stage::Prepare | Stage::Bake { .. }) {
            return Next::Report(Report::Aborted);
        }
        let look = match look {
            Ok(look) => look,
            Err(Fault::Refused(reason)) if self.is_untouched() => return Next::Report(Report::Failed(reason.clone())),
            Err(Fault::Refused(reason) | Fault::Unknown(reason)) => {
                return Next::Report(self.wait_unobserved(reason, conditions));
            }
        };
        if look.cluster.is_lost() && self.following().is_none() {
            return Next::Report(Report::Failed(format!("the cluster is {}", look.cluster.describe_state())));
        }
        Next::Report(match (self.stage.clone(), update) {
            (Stage::Bake { until }, _) => self.bake(until, conditions),
            (_, Content::Document(document)) => return Next::Store(document),
            (Stage::Prepare, Content::Revision(revision)) => self.arm(&revision, known(look), look, conditions),
            (Stage::Send { version, known, refusals }, Content::Revision(revision)) => {
                return self.send(revision, version, known, refusals, look, conditions);
            }
            (Stage::Follow { operation }, Content::Revision(revision)) => {
                self.follow(&revision, &operation, look, conditions)
            }
        })
    }

    /// Takes the result of [`Next::Store`].
    pub fn stored(&mut self, result: Result<Revision, Fault>, conditions: &Conditions) -> Report {
        match result {
            Ok(revision) => {
                let report = self.did(format!("MSK holds the document as {revision}"));
                if let Some(update) = self.updates.first_mut() {
                    *update = Content::Revision(revision);
                }
                report
            }
            Err(Fault::Refused(reason)) => self.fail(reason, conditions),
            Err(Fault::Unknown(reason)) => self.wait_unobserved(&reason, conditions),
        }
    }

    /// Takes the result of [`Next::Attach`]: the ARN of the operation.
    pub fn sent(&mut self, result: Result<String, Fault>, conditions: &Conditions) -> Report {
        match result {
            Ok(operation) => self.adopt(operation),
            // A busy cluster and a stale version are refusals too. A final one repeats while the cluster stays as it is.
            Err(Fault::Refused(reason)) => {
                if let Stage::Send { refusals, .. } = &mut self.stage {
                    refusals.push(reason.clone());
                }
                Report::Waiting(reason)
            }
            Err(Fault::Unknown(reason)) => self.wait_unobserved(&reason, conditions),
        }
    }

    fn arm(&mut self, revision: &Revision, known: BTreeSet<String>, look: &Look, conditions: &Conditions) -> Report {
        let cluster = &look.cluster;
        if !cluster.is_active() {
            return self.wait_until_active(cluster, conditions);
        }
        if cluster.attached != self.expected {
            let attached = name(cluster.attached.as_ref());
            return self.give_up(format!("somebody else has attached {attached} since the plan; plan again"));
        }
        if let Some(reason) = self.health(conditions) {
            return self.wait(reason, conditions.patience, conditions);
        }
        self.stage = Stage::Send { version: cluster.current_version.clone(), known, refusals: Vec::new() };
        self.did(format!("asking MSK to attach {revision}"))
    }

    fn send(
        &mut self,
        revision: Revision,
        version: String,
        known: BTreeSet<String>,
        refusals: Vec<String>,
        look: &Look,
        conditions: &Conditions,
    ) -> Next {
        let cluster = &look.cluster;
        let is_ours = |it: &&Operation| !known.contains(&it.arn) && it.target.as_ref() == Some(&revision);
        if let Some(ours) = look.operations.iter().find(is_ours) {
            return Next::Report(self.adopt(ours.arn.clone()));
        }
        if !cluster.is_active() {
            self.stage = Stage::Send { version, known, refusals: Vec::new() };
            return Next::Report(self.wait_until_active(cluster, conditions));
        }
        if cluster.current_version == version && !conditions.aborting {
            return match (refusals.into_iter().nth(1), self.health(conditions)) {
                (Some(reason), _) => Next::Report(self.fail(reason, conditions)),
                (None, Some(reason)) => Next::Report(self.wait(reason, conditions.patience, conditions)),
                (None, None) => Next::Attach { revision, current_version: version },
            };
        }

        let reason = format!("making sure that MSK, now at version {}, has no update of ours", cluster.current_version);
        if conditions.now.duration_since(self.waiting_since(&reason, conditions.now)) < SETTLE {
            return Next::Report(Report::Waiting(reason));
        }
        Next::Report(if conditions.aborting {
            Report::Aborted
        } else if cluster.attached.as_ref() == Some(&revision) {
            let reason = format!("MSK reports {revision} as attached, but lists no operation that says how it went");
            Report::Paused(format!("{reason}; look at the cluster in AWS, then resume or abort"))
        } else {
            self.arm(&revision, known, look, conditions)
        })
    }

    fn follow(&mut self, revision: &Revision, arn: &str, look: &Look, conditions: &Conditions) -> Report {
        let cluster = &look.cluster;
        let Some(operation) = look.operations.iter().find(|operation| operation.arn == arn) else {
            return self.wait_unobserved(&format!("MSK does not show the operation {arn}"), conditions);
        };
        match operation.outcome() {
            Outcome::Running => {
                let limit = PER_BROKER.saturating_mul(i32::try_from(cluster.brokers).unwrap_or(i32::MAX).max(1));
                let reason = format!("MSK is restarting the brokers with {revision} ({})", operation.progress());
                self.wait(reason, limit, conditions)
            }
            Outcome::Complete if cluster.attached.as_ref() == Some(revision) => self.confirm(revision, conditions),
            Outcome::Complete => {
                let attached = name(cluster.attached.as_ref());
                let reason = format!("MSK calls the update complete, but reports {attached} in place of {revision}");
                self.wait(reason, conditions.patience, conditions)
            }
            Outcome::Failed => {
                let cause = operation.error.as_deref().unwrap_or("it gives no reason");
                let reason = format!("MSK failed to apply {revision} ({}): {cause}", operation.state);
                // Only our own revision may be replaced by a rollback or a retry.
                if cluster.attached.as_ref() == Some(revision) {
                    self.expected = Some(revision.clone());
                }
                self.stage = Stage::Prepare;
                if cluster.is_lost() {
                    return Report::Failed(format!("{reason}; the cluster is {}", cluster.describe_state()));
                }
                if self.is_untouched() {
                    let attached = name(cluster.attached.as_ref());
                    let doubt = "but brokers that it had already restarted may run the new values";
                    return self.fail(format!("{reason}. It reports {attached} as attached, {doubt}"), conditions);
                }
                self.fail(reason, conditions)
            }
        }
    }

    fn adopt(&mut self, operation: String) -> Report {
        let report = self.did(format!("MSK accepted the update as {operation}"));
        self.stage = Stage::Follow { operation };
        (self.touched, self.doubtful) = (true, true);
        report
    }

    fn confirm(&mut self, revision: &Revision, conditions: &Conditions) -> Report {
        self.updates.remove(0);
        self.doubtful = false;
        self.expected = Some(revision.clone());
        self.stage = Stage::Bake { until: conditions.now.saturating_add(conditions.bake).unwrap_or(Timestamp::MAX) };
        self.did(format!("MSK completed the update, and reports {revision} as attached"))
    }

    fn bake(&mut self, until: Timestamp, conditions: &Conditions) -> Report {
        if let Some(reason) = self.health(conditions) {
            return self.wait(reason, conditions.patience, conditions);
        }
        if conditions.now < until {
            self.waiting = None;
            return Report::Waiting(format!("baking until {until:.0}, before the changes that come last"));
        }
        self.stage = Stage::Prepare;
        self.did("the bake is over".to_owned())
    }

    fn finish(&self) -> Report {
        match &self.reverting {
            Some(reason) => Report::RolledBack(reason.clone()),
            None => Report::Succeeded,
        }
    }

    /// The current update is known not to have taken place, or to have failed.
    fn fail(&mut self, reason: String, conditions: &Conditions) -> Report {
        self.stage = Stage::Prepare;
        self.waiting = None;
        if self.reverting.is_some() || conditions.aborting {
            return self.give_up(reason);
        }
        if !conditions.revert_on_failure {
            return Report::Paused(format!("{reason}; resume to try again"));
        }
        if self.is_untouched() {
            return Report::Failed(reason);
        }
        // MSK cannot detach a configuration. An empty one gives its defaults.
        self.updates = vec![self.earlier.clone().map_or(Content::Document(String::new()), Content::Revision)];
        let report = Report::Did(format!("{reason}; going back to {}", name(self.earlier.as_ref())));
        self.reverting = Some(reason);
        report
    }

    fn give_up(&self, reason: String) -> Report {
        Report::Failed(match &self.reverting {
            Some(first) => format!("{first}; the rollback failed too: {reason}"),
            None => reason,
        })
    }

    /// MSK has attached nothing of ours, and is not about to.
    fn is_untouched(&self) -> bool {
        self.stage == Stage::Prepare && self.expected == self.earlier
    }

    /// A rollback does not wait for health: it is the way back to it.
    fn health(&self, conditions: &Conditions) -> Option<String> {
        conditions.unhealthy.clone().filter(|_| self.reverting.is_none())
    }

    fn did(&mut self, what: String) -> Report {
        self.waiting = None;
        Report::Did(what)
    }

    fn wait_until_active(&mut self, cluster: &Cluster, conditions: &Conditions) -> Report {
        let reason = format!("the cluster is {}, and MSK updates only an ACTIVE one", cluster.describe_state());
        self.wait(reason, conditions.patience, conditions)
    }

    /// One clock for every kind of silence, since a changing error message is no progress.
    fn wait_unobserved(&mut self, reason: &str, conditions: &Conditions) -> Report {
        match self.wait("an answer".to_owned(), conditions.patience, conditions) {
            Report::Waiting(_) => Report::Waiting(reason.to_owned()),
            _ if conditions.aborting => Report::Aborted,
            _ => Report::Paused(format!("no progress for {:#}: {reason}", conditions.patience)),
        }
    }

    fn wait(&mut self, reason: String, limit: SignedDuration, conditions: &Conditions) -> Report {
        if conditions.now.duration_since(self.waiting_since(&reason, conditions.now)) <= limit {
            return Report::Waiting(reason);
        }
        self.waiting = None;
        if conditions.aborting {
            Report::Aborted
        } else {
            Report::Paused(format!("no progress for {limit:#}: {reason}"))
        }
    }

    fn waiting_since(&mut self, reason: &str, now: Timestamp) -> Timestamp {
        self.waiting.take_if(|(current, _)| current != reason);
        self.waiting.get_or_insert_with(|| (reason.to_owned(), now)).1
    }
}

fn known(look: &Look) -> BTreeSet<String> {
    look.operations.iter().map(|operation| operation.arn.clone()).collect()
}

fn name(attached: Option<&Revision>) -> String {
    attached.map_or("MSK's default configuration".to_owned(), ToString::to_string)
}
