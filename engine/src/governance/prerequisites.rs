//! Which of a cluster's rules a start is under, and which of those it does not meet.

use kafconf_openapi::Role;
use kafconf_planner::{
    Change, Claims, Emergency, Maintenance, Plan, Prerequisite, RiskCode, Rollout, RolloutOptions, words,
};
use kafconf_registry::{ClusterRecord, now, sha256};
use serde_json::json;

use super::{approval, holds};
use crate::input::check_line;
use crate::rollouts::requested::Requested;
use crate::{Caller, Engine, Error, Result};

/// What somebody wants to start, in the terms that an approval is bound to.
pub(crate) struct Wish {
    pub subject: String,
    /// The configuration whose text it brings, if it brings one.
    pub configuration: Option<String>,
    /// Of that text; or for other work, of what it does.
    pub hash: String,
    /// The value that each key gets, as `KEY=VALUE`.
    pub changes: Vec<String>,
    pub risks: Vec<RiskCode>,
    pub options: RolloutOptions,
}

/// What a caller says about a start, besides what is to be done.
pub(crate) struct Grounds {
    pub claims: Option<Claims>,
    pub emergency: Option<Emergency>,
}

impl Wish {
    /// `None` where no rule applies, as it brings nothing new and at most starts nodes that are down. Undoing the last
    /// change is free of the rules too, and never asks.
    pub fn of(cluster: &ClusterRecord, requested: &Requested, plan: &Plan, options: RolloutOptions) -> Option<Self> {
        let brings_nothing = match requested {
            Requested::Maintenance(_) => requested.hook().is_none(),
            _ => is_applied(cluster, &requested.hash()),
        };
        if brings_nothing && plan.leaves_running_nodes_alone() {
            return None;
        }
        let (subject, hash) = match requested {
            Requested::Maintenance(_) => of_maintenance(plan, requested.hook()),
            Requested::Unsaved(name, ..) => (format!("a new revision of {name}"), requested.hash()),
            Requested::Stored(..) | Requested::Origin => (words::target(plan.target.as_ref()), requested.hash()),
        };
        let configuration = requested.configuration().map(str::to_owned);
        let changes = plan.changes.iter().filter(|change| !change.keeps_value()).flat_map(Change::each_variant);
        let changes = changes.map(|change| format!("{}={}", change.key, change.to.unwrap_or_default())).collect();
        Some(Self { subject, configuration, hash, changes, risks: plan.risk_codes(), options })
    }

    /// To let a rollout go on with risks that its own approval does not name.
    pub fn to_go_on(rollout: &Rollout, risks: Vec<RiskCode>) -> Self {
        let subject = format!("going on with rollout {} at a new risk", rollout.id);
        let hash = Self::hash_of_going_on(rollout);
        Self { subject, configuration: None, hash, changes: Vec::new(), risks, options: rollout.options }
    }

    pub fn hash_of_going_on(rollout: &Rollout) -> String {
        sha256(format!("go on with {}", rollout.id).as_bytes())
    }
}

impl Grounds {
    pub fn checked(caller: &Caller, claims: Option<Claims>, emergency: Option<String>) -> Result<Self> {
        let claims = claims.filter(|claims| *claims != Claims::default());
        if let Some(Claims { commit, person }) = &claims {
            check_claim("commit", commit.as_deref())?;
            check_claim("person", person.as_deref())?;
        }
        if emergency.is_some() && caller.require(Role::Admin).is_err() {
            let message = format!("only an admin can declare an emergency, and token `{}` is none", caller.name());
            return Err(Error::Forbidden(message));
        }
        check_line("emergency", emergency.as_deref())?;
        let emergency = emergency.map(|reason| Emergency { by: caller.name().to_owned(), reason, at: now() });
        Ok(Self { claims, emergency })
    }
}

impl Engine {
    /// Has the plan say what its start would be refused for now.
    pub(crate) async fn add_prerequisites(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        requested: &Requested,
        options: RolloutOptions,
        plan: &mut Plan,
    ) -> Result<()> {
        if !plan.valid {
            // Its start is refused for its errors, before any rule is asked.
            return Ok(());
        }
        let Some(wish) = Wish::of(cluster, requested, plan, options) else { return Ok(()) };
        plan.prerequisites.extend(holds::on_start(cluster, now()));
        plan.prerequisites.extend(self.unmet_soak(caller, cluster, requested).await?);
        plan.prerequisites.extend(approval::outlook(&mut self.registry.read().await?, cluster, &wish).await?);
        Ok(())
    }

    /// Only a new text has to have soaked. Repairing drift need not, nor a restart.
    pub(crate) async fn unmet_soak(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        requested: &Requested,
    ) -> Result<Option<Prerequisite>> {
        let hash = requested.hash();
        if requested.configuration().is_none() || is_applied(cluster, &hash) {
            return Ok(None);
        }
        Box::pin(self.unmet_soak_of(caller, cluster, &hash)).await
    }
}

fn is_applied(cluster: &ClusterRecord, hash: &str) -> bool {
    cluster.ledger.applied_hash() == Some(hash)
}

/// The values that wait in the nodes' files are to a restart what the text is to a change.
fn of_maintenance(plan: &Plan, hook: Option<String>) -> (String, String) {
    let changes: Vec<Change> = plan.changes.iter().flat_map(Change::each_variant).collect();
    let changes: Vec<_> = changes.iter().map(|change| (&change.key, &change.to, &change.nodes)).collect();
    let worked_on = plan.worked_on();
    let hash = sha256(json!([plan.maintenance, worked_on, hook, changes]).to_string().as_bytes());

    let nodes = words::nodes(&worked_on);
    let subject = match (plan.maintenance, hook) {
        (Some(Maintenance::ReloadCerts), _) => format!("a reload of certificates on {nodes}"),
        (_, Some(hook)) => format!("a restart of {nodes} with the hook `{hook}`"),
        (_, None) => format!("a restart of {nodes}"),
    };
    (subject, hash)
}

fn check_claim(field: &str, claim: Option<&str>) -> Result<()> {
    const CLAIM_CHARS: usize = 256;
    crate::input::check_text(field, claim, CLAIM_CHARS)?;
    check_line(field, claim)
}
