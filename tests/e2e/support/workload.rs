//! An ordinary application on Kafka's own client. `Workload.java` is the other side.

use std::sync::atomic::{AtomicU32, Ordering};

use super::Process;
use super::java::java_client;

/// It writes records of 4 KiB to every partition of a topic, reads them in a group, and commits, until it is dropped.
pub struct Workload(Process);

#[derive(Clone, Copy, Debug)]
pub enum Pace {
    Steady,
    /// It writes for some seconds, and then rests for some.
    Bursty,
    /// Steady, and a second member keeps joining and leaving its group.
    Rebalancing,
}

impl Workload {
    /// Returns once it has written to every partition, and has committed past that in each.
    #[track_caller]
    pub fn start(bootstrap: &str, topic: &str, pace: Pace, properties: &[&str]) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        // A group of its own, so that it need not wait for the session of one that was killed.
        let group = format!("application-{}", STARTED.fetch_add(1, Ordering::Relaxed));
        let mut command = java_client("Workload", include_str!("Workload.java"));
        command.args([topic, &group, &format!("{pace:?}"), &format!("bootstrap.servers={bootstrap}")]).args(properties);
        let mut application = Self(Process::spawn(&mut command));
        application.0.wait_for_text("works");
        application
    }
}
