//! Reading by key. Readers that arrive together share one query.
//!
//! Nobody joins a query that has begun. So each answer is newer than its question, as if it had been asked alone, and a
//! token that any replica has revoked is refused at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use crate::{Error, Reader, Registry, Result, Shared};

/// It bounds how many distinct statements a connection has to keep prepared.
const MAX_GROUP: usize = 32;
/// How long the next query waits for the one before, which may be on a connection that hangs.
const LONGEST_TURN: Duration = Duration::from_millis(20);

/// What can be read by key, many at a time.
pub(crate) trait Keyed: Sized + Send + Sync + 'static {
    /// Those that exist, each with its key.
    fn find(reader: &mut Reader, keys: &[&str]) -> impl Future<Output = Result<Vec<(String, Self)>>> + Send;
}

pub(crate) struct Lookups<T>(mpsc::Sender<Question<T>>);

struct Question<T> {
    key: String,
    reply: oneshot::Sender<Result<Option<Arc<T>>>>,
}

impl<T: Keyed> Lookups<T> {
    /// Its task ends with the last [`Registry`].
    pub fn start(shared: Weak<Shared>) -> Self {
        let (questions, queue) = mpsc::channel(256);
        tokio::spawn(answer_in_groups(shared, queue));
        Self(questions)
    }

    pub async fn get(&self, key: &str) -> Result<Option<Arc<T>>> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Question { key: key.to_owned(), reply }).await.map_err(|_| Error::closing())?;
        answer.await.map_err(|_| Error::closing())?
    }
}

async fn answer_in_groups<T: Keyed>(shared: Weak<Shared>, mut queue: mpsc::Receiver<Question<T>>) {
    let mut group = Vec::new();
    while queue.recv_many(&mut group, MAX_GROUP).await > 0 {
        let Some(registry) = shared.upgrade().map(Registry) else { return };
        let query = tokio::spawn(answer(registry, std::mem::take(&mut group)));
        let _ = tokio::time::timeout(LONGEST_TURN, query).await;
    }
}

async fn answer<T: Keyed>(registry: Registry, group: Vec<Question<T>>) {
    let mut keys: Vec<&str> = group.iter().map(|question| question.key.as_str()).collect();
    keys.sort_unstable();
    keys.dedup();
    let found = async { T::find(&mut registry.read().await?, &keys).await }.await;
    let found: Result<HashMap<String, Arc<T>>> =
        found.map(|found| found.into_iter().map(|(key, value)| (key, Arc::new(value))).collect());
    for Question { key, reply } in group {
        let _ = reply.send(found.as_ref().map(|found| found.get(&key).cloned()).map_err(Error::clone));
    }
}
