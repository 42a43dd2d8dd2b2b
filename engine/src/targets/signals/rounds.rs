//! Measurements that are too slow for a tick. Each repeats in the background for as long as somebody asks for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use kafconf_planner::{NodeId, Reading};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const INTERVAL: Duration = Duration::from_secs(1);
/// Longer than any pause between two ticks.
const LINGER: Duration = Duration::from_secs(20);

/// What is measured.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Probe {
        cluster_uid: String,
        broker: NodeId,
    },
    /// One that is removed and added again under its name is another.
    Monitor {
        cluster_uid: String,
        name: String,
        created_at: Timestamp,
    },
}

#[derive(Clone, Default)]
pub(crate) struct Rounds(Arc<Mutex<HashMap<Subject, Series>>>);

struct Series {
    measure: Arc<dyn Fn() -> BoxFuture<'static, Reading> + Send + Sync>,
    asked_at: Instant,
    latest: Option<Reading>,
}

impl Rounds {
    /// The latest finished round, if there is one yet. Further rounds use `measure`.
    pub(super) fn latest<F>(&self, subject: Subject, measure: impl Fn() -> F + Send + Sync + 'static) -> Option<Reading>
    where
        F: Future<Output = Reading> + Send + 'static,
    {
        let mut all = self.0.lock();
        let running = all.remove(&subject);
        if running.is_none() {
            tokio::spawn(self.clone().repeat(subject.clone()));
        }
        let latest = running.and_then(|series| series.latest);
        let measure = Arc::new(move || measure().boxed());
        all.insert(subject, Series { measure, asked_at: Instant::now(), latest: latest.clone() });
        latest
    }

    async fn repeat(self, subject: Subject) {
        while let Some(round) = self.next_round(&subject) {
            let began = Instant::now();
            let reading = round.await;
            if let Some(series) = self.0.lock().get_mut(&subject) {
                series.latest = Some(reading);
            }
            sleep_until(began + INTERVAL).await;
        }
    }

    /// Forgets the subject once nobody asks for it.
    fn next_round(&self, subject: &Subject) -> Option<BoxFuture<'static, Reading>> {
        let mut all = self.0.lock();
        let series = all.get(subject)?;
        if series.asked_at.elapsed() < LINGER {
            return Some((series.measure)());
        }
        all.remove(subject);
        None
    }
}

#[cfg(test)]
mod tests {
    use kafconf_planner::SignalState;

    use super::*;

    #[tokio::test]
    async fn rounds_run_while_they_are_asked_for_and_then_end() {
        let (rounds, subject) = (Rounds::default(), Subject::Probe { cluster_uid: "a".into(), broker: 1 });
        let reading = Reading { began_at: Timestamp::UNIX_EPOCH, state: SignalState::Well, detail: "ok".into() };
        let ask = || {
            let reading = reading.clone();
            rounds.latest(subject.clone(), move || std::future::ready(reading.clone()))
        };
        assert_eq!(ask(), None);
        tokio::task::yield_now().await;
        assert_eq!(ask(), Some(reading.clone()));

        rounds.0.lock().get_mut(&subject).unwrap().asked_at -= LINGER;
        tokio::time::sleep(2 * INTERVAL).await;
        assert!(rounds.0.lock().is_empty());
    }
}
