//! Connections kept open between calls. They save handshakes, and they are the way back: a change that makes a broker
//! refuse new connections can be undone only over an old one. So none is given up while it may still work.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use kafka_protocol::messages::ApiVersionsResponse;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::address::Address;
use crate::connection::Connection;
use crate::wire::Request;
use crate::{Error, Security};

/// Brokers and load balancers drop idle connections, some after a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
/// How long a connection waits for a reply, even if its caller has given up.
const LONGEST_REPLY: Duration = Duration::from_secs(60);
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(15);
const MAX_IDLE_PER_ADDRESS: usize = 4;

pub(crate) struct Pool {
    security: Arc<Security>,
    hosts: Mutex<HashMap<Address, Arc<Host>>>,
}

/// The connections to one address.
struct Host {
    address: Address,
    security: Arc<Security>,
    held: Mutex<Held>,
    /// A connection has come back, or has been lost.
    changed: Notify,
}

#[derive(Default)]
struct Held {
    idle: Vec<Connection>,
    lent: usize,
}

/// A connection in use. It goes back when this is dropped, unless it has broken.
struct Loan {
    host: Arc<Host>,
    connection: Option<Connection>,
}

impl Pool {
    pub fn new(security: Arc<Security>) -> Self {
        Self { security, hosts: Mutex::default() }
    }

    /// One request and its reply. It may be sent twice, so it must be idempotent.
    pub async fn call<R: Request>(&self, to: &Address, request: &R, limit: Duration) -> Result<R::Response, Error> {
        let host = self.host(to);
        within(limit, to, async {
            match host.borrow().await?.call(request).await {
                // The node restarted, or ended an expired session; or it will not take this request.
                Err(Error::Closed { .. }) => host.borrow_tested().await?.0.call(request).await,
                reply => reply,
            }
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
        let host = self.host(to);
        within(limit, to, async { host.borrow_tested().await?.0.call(request).await }).await
    }

    /// What the node offers right now.
    pub async fn api_versions(&self, to: &Address, limit: Duration) -> Result<ApiVersionsResponse, Error> {
        let (_, versions) = within(limit, to, self.host(to).borrow_tested()).await?;
        Ok(versions)
    }

    fn host(&self, address: &Address) -> Arc<Host> {
        let mut hosts = self.hosts.lock();
        let host = hosts.entry(address.clone()).or_insert_with(|| {
            let (address, security) = (address.clone(), self.security.clone());
            let host = Arc::new(Host { address, security, held: Mutex::default(), changed: Notify::new() });
            tokio::spawn(keep_alive(Arc::downgrade(&host)));
            host
        });
        host.clone()
    }
}

impl Host {
    /// An idle connection; or else a new one or one that comes back, whichever is first.
    async fn borrow(self: &Arc<Self>) -> Result<Loan, Error> {
        if let Some(loan) = self.take_idle() {
            return Ok(loan);
        }
        // In a task of its own, so that the pool gains it even if another comes back first.
        let mut opening = tokio::spawn(self.clone().open());
        let mut refusal = None;
        loop {
            let mut changed = pin!(self.changed.notified());
            changed.as_mut().enable();
            if let Some(loan) = self.take_idle() {
                return Ok(loan);
            }
            if self.holds_none()
                && let Some(error) = refusal.take()
            {
                return Err(error);
            }
            tokio::select! {
                () = changed => {}
                opened = &mut opening, if refusal.is_none() => match opened.unwrap_or_else(|_| Err(self.closed())) {
                    Ok(loan) => return Ok(loan),
                    Err(error) => refusal = Some(error),
                },
            }
        }
    }

    /// A connection on which the node has just said what it offers.
    async fn borrow_tested(self: &Arc<Self>) -> Result<(Loan, ApiVersionsResponse), Error> {
        // After a restart every idle one is closed, and the next is new.
        for _ in 0..MAX_IDLE_PER_ADDRESS {
            match self.borrow().await?.test().await {
                Err(Error::Closed { .. }) => {}
                outcome => return outcome,
            }
        }
        self.borrow().await?.test().await
    }

    async fn open(self: Arc<Self>) -> Result<Loan, Error> {
        let opening = Connection::open(&self.address, &self.security);
        let connection = within(LONGEST_HANDSHAKE, &self.address, opening).await?;
        self.held.lock().lent += 1;
        Ok(Loan { host: self, connection: Some(connection) })
    }

    fn take_idle(self: &Arc<Self>) -> Option<Loan> {
        let mut held = self.held.lock();
        let connection = held.idle.pop()?;
        held.lent += 1;
        Some(Loan { host: self.clone(), connection: Some(connection) })
    }

    fn holds_none(&self) -> bool {
        let held = self.held.lock();
        held.lent == 0 && held.idle.is_empty()
    }

    /// Uses each idle connection once, which also weeds out the dead.
    async fn exercise_idle(self: &Arc<Self>) {
        let loans: Vec<_> = std::iter::from_fn(|| self.take_idle()).collect();
        futures_util::future::join_all(loans.into_iter().map(|loan| async { drop(loan.test().await) })).await;
    }

    fn closed(&self) -> Error {
        Error::Closed { address: self.address.to_string(), hint: "" }
    }
}

// Each exchange runs in a task of its own. One that was cancelled half way would cost its connection.
impl Loan {
    async fn call<R: Request>(mut self, request: &R) -> Result<R::Response, Error> {
        let (request, closed) = (request.clone(), self.host.closed());
        let exchange = tokio::spawn(async move {
            let mut connection = self.connection.take().ok_or_else(|| self.host.closed())?;
            let reply = within(LONGEST_REPLY, &self.host.address, connection.call(&request)).await;
            if matches!(reply, Ok(_) | Err(Error::Unsupported { .. })) {
                self.put_back(connection);
            }
            reply
        });
        exchange.await.unwrap_or(Err(closed))
    }

    async fn test(mut self) -> Result<(Self, ApiVersionsResponse), Error> {
        let closed = self.host.closed();
        let exchange = tokio::spawn(async move {
            let mut connection = self.connection.take().ok_or_else(|| self.host.closed())?;
            within(LONGEST_REPLY, &self.host.address, connection.negotiate()).await?;
            let versions = connection.versions.clone();
            self.connection = Some(connection);
            Ok((self, versions))
        });
        exchange.await.unwrap_or(Err(closed))
    }

    fn put_back(mut self, connection: Connection) {
        self.connection = Some(connection);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut held = self.host.held.lock();
        held.lent -= 1;
        if held.idle.len() < MAX_IDLE_PER_ADDRESS {
            held.idle.extend(self.connection.take());
        }
        drop(held);
        self.host.changed.notify_waiters();
    }
}

/// Ends with the pool.
async fn keep_alive(host: Weak<Host>) {
    loop {
        sleep(KEEP_ALIVE).await;
        let Some(host) = host.upgrade() else { return };
        host.exercise_idle().await;
    }
}

/// The call is boxed: a handshake's state would otherwise swell every future above it, until stacks overflow.
pub(crate) fn within<T>(
    limit: Duration,
    to: &Address,
    call: impl Future<Output = Result<T, Error>>,
) -> impl Future<Output = Result<T, Error>> {
    let call = Box::pin(call);
    let too_late = move |_| Error::Timeout { address: to.to_string(), seconds: limit.as_secs() };
    async move { timeout(limit, call).await.map_err(too_late)? }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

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
        Pool::new(Arc::default()).call(&address, &SaslHandshakeRequest::default(), limit).await.unwrap_err()
    }

    #[tokio::test]
    async fn a_connection_that_the_peer_has_closed_is_replaced() {
        let (address, requests) = peer(|id| (frame(id, &[0; 6]), true)).await;
        let (pool, request) = (Pool::new(Arc::default()), SaslHandshakeRequest::default());
        pool.call(&address, &request, LIMIT).await.unwrap();
        pool.call(&address, &request, LIMIT).await.unwrap();
        pool.call_once(&address, &request, LIMIT).await.unwrap();
        assert_eq!(requests.load(Ordering::Relaxed), 3);
    }

    #[tokio::test]
    async fn a_change_whose_reply_is_lost_is_not_sent_again() {
        let (address, requests) = peer(|_| (Vec::new(), true)).await;
        let pool = Pool::new(Arc::default());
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

    /// A peer that takes a while over each request, and serves its first connection alone. It closes each later one,
    /// or leaves it unanswered if it is to `ignore` them. The flag tells that it was asked for its versions again.
    async fn peer_of_one_connection(ignore: bool) -> (Address, Arc<AtomicBool>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string().parse().unwrap();
        let asked_again = Arc::new(AtomicBool::new(false));
        let flag = asked_again.clone();
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            let _ignoring = ignore.then_some(listener);
            let mut is_first = true;
            while let Ok(length) = stream.read_u32().await {
                let mut request = vec![0; length as usize];
                stream.read_exact(&mut request).await.unwrap();
                let is_for_versions = request[1] == ApiKey::ApiVersions as u8;
                flag.fetch_or(is_for_versions && !is_first, Ordering::Relaxed);
                is_first = false;
                sleep(Duration::from_millis(30)).await;
                let body = if is_for_versions { VERSIONS } else { &[0; 6] };
                stream.write_all(&frame(&request[4..8], body)).await.unwrap();
            }
        });
        (address, asked_again)
    }

    #[tokio::test]
    async fn calls_share_the_one_held_connection_while_no_new_one_is_served() {
        for ignore in [false, true] {
            let (address, _) = peer_of_one_connection(ignore).await;
            let (pool, request) = (Pool::new(Arc::default()), SaslHandshakeRequest::default());
            pool.api_versions(&address, LIMIT).await.unwrap();
            let call = || pool.call(&address, &request, LIMIT);
            tokio::try_join!(call(), call(), pool.call_once(&address, &request, LIMIT), call()).unwrap();
        }
    }

    #[tokio::test]
    async fn a_call_that_is_given_up_loses_no_connection() {
        let (address, _) = peer_of_one_connection(false).await;
        let (pool, request) = (Pool::new(Arc::default()), SaslHandshakeRequest::default());
        pool.api_versions(&address, LIMIT).await.unwrap();
        let error = pool.call(&address, &request, Duration::from_millis(1)).await.unwrap_err();
        assert!(matches!(error, Error::Timeout { .. }), "{error}");
        pool.call(&address, &request, LIMIT).await.unwrap();
    }

    #[tokio::test]
    async fn an_idle_connection_is_exercised_and_kept() {
        let (address, asked_again) = peer_of_one_connection(false).await;
        let pool = Pool::new(Arc::default());
        pool.call(&address, &SaslHandshakeRequest::default(), LIMIT).await.unwrap();
        assert!(!asked_again.load(Ordering::Relaxed));
        pool.host(&address).exercise_idle().await;
        assert!(asked_again.load(Ordering::Relaxed));
        pool.call(&address, &SaslHandshakeRequest::default(), LIMIT).await.unwrap();
    }
}
