//! Connections kept open between calls, so that a look at a cluster costs no handshakes.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kafka_protocol::messages::ApiVersionsResponse;

use crate::address::Address;
use crate::connection::Connection;
use crate::wire::Request;
use crate::{Error, Security};

/// Load balancers drop idle connections without a word, some after less than six minutes.
const MAX_IDLE_TIME: Duration = Duration::from_secs(240);
const MAX_IDLE_PER_ADDRESS: usize = 4;

type Idle = HashMap<Address, Vec<(Connection, Instant)>>;

pub(crate) struct Pool {
    security: Security,
    idle: Mutex<Idle>,
}

impl Pool {
    pub fn new(security: Security) -> Self {
        Self { security, idle: Mutex::default() }
    }

    /// One request and its reply. It may be sent twice, so it must be idempotent.
    pub async fn call<R: Request>(&self, to: &Address, request: &R, limit: Duration) -> Result<R::Response, Error> {
        within(limit, to, async {
            if let Some(mut connection) = self.take(to) {
                match connection.call(request).await {
                    // The node restarted, or ended an idle or expired session. Only a new connection can tell.
                    Err(Error::Closed { .. }) => drop(self.lock().remove(to)),
                    reply => return self.keep(connection, reply),
                }
            }
            let mut connection = Connection::open(to, &self.security).await?;
            let reply = connection.call(request).await;
            self.keep(connection, reply)
        })
        .await
    }

    /// As `call`, for a request that must not be sent twice.
    pub async fn call_once<R: Request>(
        &self,
        to: &Address,
        request: &R,
        limit: Duration,
    ) -> Result<R::Response, Error> {
        within(limit, to, async {
            let mut connection = self.tested(to).await?;
            let reply = connection.call(request).await;
            self.keep(connection, reply)
        })
        .await
    }

    /// What the node offers right now.
    pub async fn api_versions(&self, to: &Address, limit: Duration) -> Result<ApiVersionsResponse, Error> {
        let connection = within(limit, to, self.tested(to)).await?;
        let versions = connection.versions.clone();
        self.keep(connection, Ok(versions))
    }

    /// A connection on which the node has just said what it offers.
    async fn tested(&self, to: &Address) -> Result<Connection, Error> {
        if let Some(mut connection) = self.take(to) {
            match connection.negotiate().await {
                Err(Error::Closed { .. }) => drop(self.lock().remove(to)),
                outcome => return outcome.map(|()| connection),
            }
        }
        Connection::open(to, &self.security).await
    }

    fn take(&self, address: &Address) -> Option<Connection> {
        let mut idle = self.lock();
        idle.retain(|_, connections| {
            connections.retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
            !connections.is_empty()
        });
        Some(idle.get_mut(address)?.pop()?.0)
    }

    /// Puts the connection back if `reply` left it usable.
    fn keep<T>(&self, connection: Connection, reply: Result<T, Error>) -> Result<T, Error> {
        if matches!(reply, Ok(_) | Err(Error::Unsupported { .. })) {
            let mut idle = self.lock();
            let connections = idle.entry(connection.address.clone()).or_default();
            if connections.len() < MAX_IDLE_PER_ADDRESS {
                connections.push((connection, Instant::now()));
            }
        }
        reply
    }

    fn lock(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The call is boxed: a handshake's state would otherwise swell every future above it, until stacks overflow.
fn within<T>(
    limit: Duration,
    to: &Address,
    call: impl Future<Output = Result<T, Error>>,
) -> impl Future<Output = Result<T, Error>> {
    let call = Box::pin(call);
    let timeout = move |_| Error::Timeout { address: to.to_string(), seconds: limit.as_secs() };
    async move { tokio::time::timeout(limit, call).await.map_err(timeout)? }
}
