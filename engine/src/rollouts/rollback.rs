//! What a request for a rollback means now: a new rollout to some target, or turning the paused one round.

use kafconf_planner::{Ledger, NothingToUndo, RevisionRef, Rollout, RolloutRef, Success};
use kafconf_registry::{ClusterRecord, Reader};

use super::requested::Requested;
use crate::clusters::stored::{latest_rollouts, unfinished_rollout};
use crate::input::check_name;
use crate::targets::Direction;
use crate::{Caller, Engine, Error, Result};

/// How many of a cluster's rollouts are searched for what an earlier release left out of its ledger.
const RECALLED: u32 = 200;

pub(super) enum Rollback {
    To(RollbackTarget),
    TurnRound(Box<Rollout>),
}

/// Where a new rollout is to go.
pub(super) struct RollbackTarget {
    pub requested: Box<Requested>,
    pub undoes: Option<RolloutRef>,
    pub direction: Direction,
    pub undoes_last_change: bool,
}

impl Engine {
    pub(super) async fn resolve_rollback(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        to: Option<&RevisionRef>,
    ) -> Result<Rollback> {
        let name = &cluster.info.name;
        let mut reader = self.registry.read().await?;
        if let Some(holder) = unfinished_rollout(&mut reader, name).await? {
            if holder.stands_still() && holder.maintenance.is_some() {
                let id = holder.id;
                let message = format!(
                    "the waiting rollout {id} changes no revision, so it has nothing to put back. To undo an earlier \
                     change, first end it with `kafconf rollout abort {id}`"
                );
                return Err(Error::conflict("rollout-in-progress", message));
            }
            let leads_there = to.is_none() || to == cluster.ledger.applied();
            if holder.stands_still() && leads_there {
                return Ok(Rollback::TurnRound(Box::new(holder)));
            }
            return Err(Error::RolloutInProgress { cluster: name.clone(), id: holder.id });
        }
        let ledger = whole_ledger(&mut reader, cluster).await?;
        drop(reader);

        if let Some(to) = to {
            check_name(&to.configuration)?;
            let undoes_last_change = ledger.is_just_before_last_change(to);
            if !undoes_last_change {
                caller.require_configuration(&to.configuration)?;
            }
            let requested =
                Box::new(Requested::stored(&*self.find_revision(&to.configuration, Some(to.revision)).await?));
            // Nothing holds up the way back, so a revision that is new here must not pass for it.
            return Ok(if ledger.has_in_history(to, &requested.hash()) {
                let undoes = ledger.undone_by_going_to(to).cloned();
                Rollback::To(RollbackTarget { requested, undoes, direction: Direction::Back, undoes_last_change })
            } else {
                caller.require_configuration(&to.configuration)?;
                Rollback::To(RollbackTarget {
                    requested,
                    undoes: None,
                    direction: Direction::Forward,
                    undoes_last_change: false,
                })
            });
        }
        let goal = ledger.rollback_goal().map_err(|reason| refusal(name, &reason))?;
        let requested = match goal.target {
            Some(success) => self.still_stored(name, success).await?,
            None => Requested::Origin,
        };
        let (requested, undoes) = (Box::new(requested), goal.undoes.cloned());
        Ok(Rollback::To(RollbackTarget { requested, undoes, direction: Direction::Back, undoes_last_change: true }))
    }

    async fn still_stored(&self, cluster: &str, Success { revision, hash, .. }: &Success) -> Result<Requested> {
        let found = self.registry.read().await?.revision(&revision.configuration, Some(revision.revision)).await?;
        found.map(|found| Requested::stored(&found)).filter(|requested| requested.hash() == *hash).ok_or_else(|| {
            let message = format!(
                "`{cluster}` ran {revision} before, which has been deleted; name another revision with \
                 `kafconf rollback {cluster} --to NAME@REV`"
            );
            Error::conflict("rollback-target-deleted", message)
        })
    }
}

/// The cluster's ledger, with what an earlier release did not note in it.
pub(super) async fn whole_ledger(reader: &mut Reader, cluster: &ClusterRecord) -> Result<Ledger> {
    let mut ledger = cluster.ledger.clone();
    if ledger.needs_recall() {
        ledger.recall(&latest_rollouts(reader, &cluster.info.name, RECALLED).await?);
    }
    Ok(ledger)
}

fn refusal(cluster: &str, reason: &NothingToUndo) -> Error {
    let message = match reason {
        NothingToUndo::NothingApplied => format!("no revision is applied on `{cluster}`, so there is nothing to undo"),
        NothingToUndo::LeftAsItWas { last, applied, earlier } => {
            let way = match earlier {
                Some(earlier) => format!("`kafconf rollback {cluster} --to {earlier}`"),
                None => format!("`kafconf rollback {cluster} --to {applied}` and then `kafconf rollback {cluster}`"),
            };
            format!(
                "the last change tried on `{cluster}`, {last}, left nothing to undo, and {applied} is still applied. Only if \
                 {applied} is at fault too, undo it with {way}"
            )
        }
    };
    Error::conflict("nothing-to-roll-back", message)
}
