//! Connections kept open between calls, so that a look at a cluster costs no handshakes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use kafka_protocol::messages::ApiVersionsResponse;
use parking_lot::Mutex;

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
                    Err(Error::Closed { .. }) => drop(self.idle.lock().remove(to)),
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
                Err(Error::Closed { .. }) => drop(self.idle.lock().remove(to)),
                outcome => return outcome.map(|()| connection),
            }
        }
        Connection::open(to, &self.security).await
    }

    fn take(&self, address: &Address) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|_, connections| {
            connections.retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
            !connections.is_empty()
        });
        Some(idle.get_mut(address)?.pop()?.0)
    }

    /// Puts the connection back if `reply` left it usable.
    fn keep<T>(&self, connection: Connection, reply: Result<T, Error>) -> Result<T, Error> {
        if matches!(reply, Ok(_) | Err(Error::Unsupported { .. })) {
            let mut idle = self.idle.lock();
            let connections = idle.entry(connection.address.clone()).or_default();
            if connections.len() < MAX_IDLE_PER_ADDRESS {
                connections.push((connection, Instant::now()));
            }
        }
        reply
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use kafka_protocol::messages::{ApiKey, SaslHandshakeRequest};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    const LIMIT: Duration = Duration::from_secs(60);

    /// The body of an ApiVersions reply that offers SaslHandshake alone.
    const VERSIONS: &[u8] = &[0, 0, 2, 0, 17, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];

    /// A peer that negotiates properly. Each other request it counts, and answers with `reply` from the correlation id;
    /// then it hangs up if `reply` says so.
    async fn peer(reply: fn(&[u8]) -> (Vec<u8>, bool)) -> (Address, Arc<AtomicUsize>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string().parse().unwrap();
        let requests = Arc::new(AtomicUsize::new(0));
        let seen = requests.clone();
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                while let Ok(length) = stream.read_u32().await {
                    let mut request = vec![0; length as usize];
                    stream.read_exact(&mut request).await.unwrap();
                    let (bytes, hang_up) = if request[1] == ApiKey::ApiVersions as u8 {
                        (frame(&request[4..8], VERSIONS), false)
                    } else {
                        seen.fetch_add(1, Ordering::Relaxed);
                        reply(&request[4..8])
                    };
                    if stream.write_all(&bytes).await.is_err() || hang_up {
                        break;
                    }
                }
            }
        });
        (address, requests)
    }

    fn frame(correlation_id: &[u8], body: &[u8]) -> Vec<u8> {
        [&(4 + body.len() as u32).to_be_bytes(), correlation_id, body].concat()
    }

    async fn outcome(reply: fn(&[u8]) -> (Vec<u8>, bool), limit: Duration) -> Error {
        let (address, _) = peer(reply).await;
        Pool::new(Security::default()).call(&address, &SaslHandshakeRequest::default(), limit).await.unwrap_err()
    }

    #[tokio::test]
    async fn a_connection_that_the_peer_has_closed_is_replaced() {
        let (address, requests) = peer(|id| (frame(id, &[0; 6]), true)).await;
        let (pool, request) = (Pool::new(Security::default()), SaslHandshakeRequest::default());
        pool.call(&address, &request, LIMIT).await.unwrap();
        pool.call(&address, &request, LIMIT).await.unwrap();
        pool.call_once(&address, &request, LIMIT).await.unwrap();
        assert_eq!(requests.load(Ordering::Relaxed), 3);
    }

    #[tokio::test]
    async fn a_change_whose_reply_is_lost_is_not_sent_again() {
        let (address, requests) = peer(|_| (Vec::new(), true)).await;
        let pool = Pool::new(Security::default());
        pool.api_versions(&address, LIMIT).await.unwrap();
        let error = pool.call_once(&address, &SaslHandshakeRequest::default(), LIMIT).await.unwrap_err();
        assert!(error.is_transient() && !error.is_refusal(), "{error}");
        assert_eq!(requests.load(Ordering::Relaxed), 1);
    }

    #[tokio::test]
    async fn what_is_not_a_whole_kafka_reply_is_an_error() {
        let http = outcome(|_| (b"HTTP/1.1 400 Bad Request\r\n\r\n".into(), false), LIMIT).await;
        assert!(matches!(http, Error::Malformed { .. }), "{http}");
        let cut_short = outcome(|id| (frame(id, &[0; 6])[..9].into(), true), LIMIT).await;
        assert!(matches!(cut_short, Error::Closed { .. }), "{cut_short}");
        let endless = outcome(|_| (vec![7, 0, 0, 0], false), Duration::from_millis(100)).await;
        assert!(matches!(endless, Error::Timeout { .. }), "{endless}");
    }
}
