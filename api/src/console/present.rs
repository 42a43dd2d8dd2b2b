//! How a cluster is doing now. A rollout's own record cannot say: nobody adds to it while it is paused.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kafconf_openapi::Cluster;
use kafconf_planner::Rollout;

use super::clusters;
use super::page::Trouble;
use super::scope;
use super::session::Visitor;

/// A page that asks every second must not have every broker asked every second.
const LOOK_EVERY: SignedDuration = SignedDuration::from_secs(4);
/// A look that is older is not called "now".
const OLDEST_LOOK: SignedDuration = SignedDuration::from_secs(15);
/// A hung node makes a look slow, and that is when the page and its buttons are needed.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The cluster from a recent look, if one can be had.
pub async fn cluster(visitor: &Visitor, name: &str) -> Result<Option<Cluster>, Trouble> {
    let last = clusters::last_seen(visitor, name).await?;
    let is_within =
        |cluster: &Cluster, age| cluster.status.checked_at.is_some_and(|at| Timestamp::now().duration_since(at) <= age);
    if last.as_ref().is_some_and(|last| is_within(last, LOOK_EVERY)) {
        return Ok(last);
    }
    // As a task, a slow look goes on, and the next request finds its result.
    let (engine, caller, name) = (visitor.engine.clone(), visitor.caller.clone(), name.to_owned());
    let look = tokio::spawn(async move { Box::pin(engine.cluster(&caller, &name)).await });
    match tokio::time::timeout(LONGEST_WAIT, look).await {
        Ok(Ok(Ok(fresh))) => Ok(Some(scope::conceal(&visitor.caller, fresh)?)),
        _ => Ok(last.filter(|last| is_within(last, OLDEST_LOOK))),
    }
}

pub async fn latest_rollout(visitor: &Visitor, cluster: &str) -> Result<Option<Rollout>, Trouble> {
    let latest = visitor.engine.latest_rollout(&visitor.caller, cluster).await?;
    Ok(scope::conceal(&visitor.caller, latest)?)
}
