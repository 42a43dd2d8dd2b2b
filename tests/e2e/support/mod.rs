//! What the end-to-end tests share. Everything blocks, panics on the unexpected, and cleans up when dropped.
//!
//! A [`Sandbox`] is a home for the binary; a [`Service`] is `kafconf serve` or `up` in one; a [`Fleet`] adds real Kafka
//! nodes; and a [`Witness`] is Kafka's own client.

mod certificates;
mod fleet;
mod http;
mod java;
mod process;
mod sandbox;
mod service;
mod simulated;
mod tools;
mod witness;
mod workload;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use kafconf_fleet::Installation;
pub use kafconf_fleet::Shape;
pub use rustix::process::Signal;
use tokio::runtime::Runtime;

pub use self::fleet::{Fleet, Spec};
pub use self::http::{Reply, Request};
pub use self::process::{Output, Process};
pub use self::sandbox::Sandbox;
pub use self::service::Service;
pub use self::simulated::SimulatedAgents;
pub use self::tools::{installed, repository};
pub use self::witness::{Level, Partition, Setting, Witness, Writes};
pub use self::workload::{Pace, Workload};

/// Generous, since the machine may be busy. It only ever runs out when a test fails.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting: {what}");
        thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Runs async code from a test, on a runtime that all tests share.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// The first of `count` free loopback ports in a row, which no other test of this process gets.
///
/// They lie below the ephemeral range, where a client could take the port of a server that restarts.
pub fn free_ports(count: u16) -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    wait_for("free ports", || {
        let offset = (std::process::id() % 89) * 199 + TAKEN.fetch_add(count.into(), Ordering::Relaxed);
        let first = 10_000 + (offset % 17_900) as u16;
        (first..first + count).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).then_some(first)
    })
}

/// Java and the jars of the bundled release, fetched if need be.
pub fn bundled_kafka() -> &'static Installation {
    static KAFKA: LazyLock<Installation> =
        LazyLock::new(|| block_on(Installation::cached(kafconf_validator::BUNDLED_KAFKA, |_| {})).unwrap());
    &KAFKA
}

/// Leave to run Kafka, which one test has at a time: side by side, clusters starve each other of processor time.
pub struct KafkaTurn(());

static HOLDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
static TURN_ENDED: Condvar = Condvar::new();

impl KafkaTurn {
    pub fn take() -> Self {
        let me = thread::current().id();
        let holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        let mine = TURN_ENDED.wait_while(holders, |holders| holders.iter().any(|holder| *holder != me));
        mine.unwrap_or_else(PoisonError::into_inner).push(me);
        Self(())
    }
}

impl Drop for KafkaTurn {
    fn drop(&mut self) {
        HOLDERS.lock().unwrap_or_else(PoisonError::into_inner).pop();
        TURN_ENDED.notify_all();
    }
}
