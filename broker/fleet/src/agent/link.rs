//! The agent's side of its one call to the service.

use std::convert::Infallible;
use std::time::Duration;

use kafconf_openapi::Client;
use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{Directive, NodeId};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::error::AgentError;

/// Leave to restart is good only at once. An older one is asked for again.
pub(super) const FRESH: Duration = Duration::from_secs(3);
/// Between calls that changed nothing.
const PAUSE: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// The service's latest answer.
#[derive(Clone, Debug)]
pub(super) struct Answer {
    pub directive: Option<Directive>,
    /// When we asked. The service decided no earlier than this.
    pub asked: Instant,
}

/// The service that an agent reports to.
pub(super) struct Link {
    pub client: Client,
    pub cluster: String,
    pub node: NodeId,
}

impl Link {
    /// Reports each state and passes on each answer. A refusal ends this only if we have never been accepted: that
    /// is a mistake in the set-up, while a later one may pass.
    pub async fn run(
        &self,
        mut states: watch::Receiver<AgentSync>,
        answers: watch::Sender<Option<Answer>>,
    ) -> Result<Infallible, AgentError> {
        let Self { client, cluster, node } = self;
        let mut accepted = false;
        let mut failure = None::<String>;
        let mut backoff = Duration::ZERO;
        let mut at_once = true;
        // The last directive, and the state in which it found us.
        let mut last_exchange = None;
        loop {
            let mut sync = states.borrow_and_update().clone();
            sync.no_wait |= at_once;
            let asked = Instant::now();
            let reply = tokio::select! {
                reply = client.sync_agent(cluster, *node, &sync) => reply,
                Ok(()) = states.changed() => continue,
            };
            let pause = match reply {
                Ok(reply) => {
                    if failure.take().is_some() || !accepted {
                        tracing::info!(cluster, node, "connected to {}", client.url());
                    }
                    let restart = reply.directive.as_ref().and_then(|directive| directive.restart.as_ref());
                    let was_quick = at_once;
                    let exchange = Some((reply.directive.clone(), sync.report));
                    let has_failed = exchange.iter().any(|(asked, report)| asked.is_some() && report.error.is_some());
                    // The service repeats at once what we have not done, and a full disk does not pass that soon.
                    let is_stuck = has_failed && exchange == last_exchange && asked.elapsed() < PAUSE;
                    last_exchange = exchange;
                    at_once = restart.is_some() && !was_quick && asked.elapsed() > FRESH / 2;
                    let idle = reply.directive.is_none() && (was_quick || asked.elapsed() > PAUSE);
                    accepted = true;
                    backoff = if is_stuck { (backoff * 2).clamp(PAUSE * 2, MAX_BACKOFF) } else { Duration::ZERO };
                    answers.send_replace(Some(Answer { directive: reply.directive, asked }));
                    if at_once || idle { Duration::ZERO } else { backoff.max(PAUSE) }
                }
                Err(error) if !accepted && !error.is_transient() => return Err(AgentError::Refused(error)),
                Err(error) => {
                    let message = error.to_string();
                    if failure.as_ref() != Some(&message) {
                        tracing::warn!(cluster, node, "{message}; Kafka is left as it is, and the agent keeps trying");
                    }
                    (failure, at_once) = (Some(message), true);
                    backoff = (backoff + PAUSE / 2).min(MAX_BACKOFF);
                    backoff
                }
            };
            tokio::select! {
                () = sleep(pause) => {}
                Ok(()) = states.changed() => {}
            }
        }
    }
}
