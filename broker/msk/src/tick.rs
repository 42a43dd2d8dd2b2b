//! The two halves of a rollout's tick: the look that the planner decides from, and the one change that it asks for.

use kafconf_planner::NodeId;
use kafconf_planner::msk::{Call, CallResult, Conditions, Fault, Look, Next, Push, Report, TopicView};

use crate::{Error, Msk};

impl Msk {
    pub async fn look(&self, push: &Push) -> Result<Look, Fault> {
        self.look_following(push.following()).await
    }

    /// Returns the ARN of the operation. The call is not repeated.
    pub async fn reboot(&self, broker: NodeId) -> Result<String, Fault> {
        Ok(self.reboot_broker(broker).await?)
    }

    /// With that one operation, or else with all. The cluster is read last, so that it is never older than an
    /// operation that has ended.
    pub async fn look_following(&self, operation: Option<&str>) -> Result<Look, Fault> {
        let operations = match operation {
            Some(arn) => vec![self.operation(arn).await?],
            None => self.operations().await?,
        };
        Ok(Look { cluster: self.describe().await?, operations, topics: TopicView::NotAsked })
    }

    /// Makes the call that a rollout asks for. `label` describes, in MSK's console, a revision that this stores.
    pub async fn call(&self, call: Call, label: &str) -> CallResult {
        match call {
            Call::Store(document) => {
                CallResult::Stored(self.store(document.as_bytes(), label).await.map_err(Fault::from))
            }
            Call::Attach { revision, current_version } => {
                CallResult::Attached(self.attach(&revision, &current_version).await.map_err(Fault::from))
            }
        }
    }

    /// For programs that drive a [`Push`] themselves. The service uses [`Self::call`].
    ///
    /// Does what [`Push::step`] asked for, and tells `push` the result. If that is then lost, a tick of the older
    /// state is safe. `label` describes, in MSK's console, a revision that this stores.
    pub async fn perform(&self, next: Next, push: &mut Push, label: &str, conditions: &Conditions) -> Report {
        match next {
            Next::Report(report) => report,
            Next::Store(document) => {
                push.stored(self.store(document.as_bytes(), label).await.map_err(Fault::from), conditions)
            }
            Next::Attach { revision, current_version } => {
                push.sent(self.attach(&revision, &current_version).await.map_err(Fault::from), conditions)
            }
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable { .. } => Self::Unknown(error.to_string()),
            Error::Denied { .. } | Error::Refused { .. } | Error::Unusable(_) => Self::Refused(error.to_string()),
        }
    }
}
