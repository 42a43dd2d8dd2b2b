//! One tick of a rollout: look, let the planner decide, make at most one change.

use kafconf_planner::msk::{Conditions, Fault, Look, Next, Push, Report};

use crate::{Error, Msk};

impl Msk {
    /// Moves `push` on. The caller stores it before the next tick; if it cannot, ticking the older state again is safe.
    /// `label` describes, in MSK's console, the revisions that this stores.
    pub async fn tick(&self, push: &mut Push, label: &str, conditions: &Conditions) -> Report {
        let look = self.look(push.following()).await.map_err(Fault::from);
        match push.step(&look, conditions) {
            Next::Report(report) => report,
            Next::Store(document) => {
                push.stored(self.store(document.as_bytes(), label).await.map_err(Fault::from), conditions)
            }
            Next::Attach { revision, current_version } => {
                push.sent(self.attach(&revision, &current_version).await.map_err(Fault::from), conditions)
            }
        }
    }

    /// The cluster, with one operation or all of them. The cluster is read last, so that it is never older than an
    /// operation that has ended.
    pub async fn look(&self, operation: Option<&str>) -> Result<Look, Error> {
        let operations = match operation {
            Some(arn) => vec![self.operation(arn).await?],
            None => self.operations().await?,
        };
        Ok(Look { cluster: self.describe().await?, operations })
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
