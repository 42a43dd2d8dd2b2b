//! Whether a text has run for long enough on the cluster that another one follows.

use jiff::{SignedDuration, Timestamp};
use kafconf_openapi::phrases;
use kafconf_planner::{Conformity, DriftReport, Prerequisite, PrerequisiteCode, Rollout, Soak, words};
use kafconf_registry::{ClusterRecord, now};

use crate::clusters::stored::latest_rollouts;
use crate::{Caller, Engine, Result};

/// How many of that cluster's rollouts are searched for the text.
const SEARCHED: u32 = 200;

/// Why a text has not soaked, and when it will have if nothing happens.
type Shortfall = (String, Option<Timestamp>);

impl Engine {
    /// `hash` is that of the text. This may look at the other cluster, so hold no transaction.
    pub(super) async fn unmet_soak_of(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        hash: &str,
    ) -> Result<Option<Prerequisite>> {
        let (name, policy) = (&cluster.info.name, &cluster.info.policy);
        let Some(after) = &policy.after else { return Ok(None) };
        let wanted = SignedDuration::from_secs(policy.soak_seconds.into());
        let upstream = self.registry.read().await?.cluster(after).await?;
        let shortfall = match upstream {
            Some(upstream) => self.shortfall(&upstream, hash, wanted).await?,
            None => {
                Some((format!("that cluster is no longer registered; see `kafconf cluster set {name} --help`"), None))
            }
        };
        let (after, wanted) = (caller.name_of(after), phrases::period(wanted.as_secs()));
        Ok(shortfall.map(|(fault, until)| {
            let message = format!("`{name}` takes only a text that has run on `{after}` for {wanted}, and {fault}");
            Prerequisite { code: PrerequisiteCode::NotSoaked, message, until }
        }))
    }

    async fn shortfall(
        &self,
        upstream: &ClusterRecord,
        hash: &str,
        wanted: SignedDuration,
    ) -> Result<Option<Shortfall>> {
        let name = &upstream.info.name;
        let rollouts = latest_rollouts(&mut self.registry.read().await?, name, SEARCHED).await?;
        let soak = Soak::of(hash, rollouts.iter().rev());
        if soak.is_running()
            && let Some(trouble) = present_trouble(Box::pin(self.drift_of(upstream)).await)
        {
            return Ok(Some((trouble, None)));
        }

        let breaks = self.registry.read().await?.breaks(name).await?;
        let ran = soak.longest(&breaks, now());
        Ok(match (&soak, soak.unbroken_since(&breaks, now())) {
            (Soak::NeverRan, _) => Some(("this one has not run there; apply it there first".to_owned(), None)),
            (Soak::Undone { rollout }, _) => {
                Some((format!("this one failed or was taken back there, in rollout {rollout}"), None))
            }
            _ if ran >= wanted => None,
            (_, Some(since)) => {
                let until = since.checked_add(wanted).ok();
                Some((format!("this one will have at {}", until.map(phrases::time).unwrap_or_default()), until))
            }
            (_, None) => {
                let ran = phrases::period(ran.as_secs());
                Some((format!("this one was replaced there, having run for {ran} without a break"), None))
            }
        })
    }

    /// Takes in a look that began at `began`. `latest` is the cluster's latest rollout, read after that look.
    pub(crate) async fn note_conformity(
        &self,
        cluster: &ClusterRecord,
        seen: Conformity,
        began: Timestamp,
        latest: Option<&Rollout>,
    ) -> Result<()> {
        let was_at_work = latest.is_some_and(|rollout| rollout.was_at_work_since(began));
        if was_at_work || cluster.ledger.applied().is_none() {
            return Ok(());
        }
        // Most looks bring no news, and must not queue up as writers.
        let name = &cluster.info.name;
        let known = self.registry.read().await?.breaks(name).await?;
        let mut breaks = known.clone();
        breaks.note(seen, began);
        if breaks == known {
            return Ok(());
        }
        let mut transaction = self.registry.write().await?;
        if transaction.breaks(name).await? == known && transaction.cluster(name).await?.is_some() {
            transaction.set_breaks(name, &breaks).await?;
        }
        Ok(transaction.commit().await?)
    }
}

/// The text may be the very cause. A node that a rollout is restarting is expected to be silent.
fn present_trouble(look: Result<DriftReport>) -> Option<String> {
    match look {
        Ok(report) if !report.drift.is_empty() => {
            Some("that cluster has drifted from it; the soak starts afresh once that is repaired".to_owned())
        }
        Ok(report) if !report.silent.is_empty() && report.rollout.is_none() => {
            Some(format!("that cluster, which runs it, has no answer from {}", words::nodes(&report.silent)))
        }
        Ok(_) => None,
        Err(_) => Some("that cluster, which runs it, cannot be seen now".to_owned()),
    }
}
