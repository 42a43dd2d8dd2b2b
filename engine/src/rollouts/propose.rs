//! Plans for a revision, for unsaved text and for a rollback. Nothing here writes.

use kafconf_openapi::{Document, PlanRequest, Role, RollbackPlanRequest};
use kafconf_planner::{Depth, Drift, Layer, Plan, RevisionRef, RolloutOptions, Target};
use kafconf_registry::{ClusterRecord, Revision};
use kafconf_validator::{Options, Validated};

use crate::input::{check_bake, check_name, check_text, validated};
use crate::targets::{Direction, Planned, kinds};
use crate::{Caller, Engine, Error, Result};

const SOURCE_CHARS: usize = 256;

/// What a request asks to have running.
pub(super) enum Requested {
    Stored(RevisionRef, Target),
    Unsaved(Box<Validated>, Target),
    /// The state before kafconf.
    Origin,
}

impl Requested {
    fn stored(revision: &Revision) -> Self {
        let info = &revision.info;
        let target =
            Target { text: revision.text.clone(), platform: info.platform, kafka_version: info.kafka_version.clone() };
        Self::Stored(RevisionRef { configuration: info.name.clone(), revision: info.revision }, target)
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Stored(_, target) | Self::Unsaved(_, target) => Some(target),
            Self::Origin => None,
        }
    }

    pub fn hash(&self) -> String {
        self.target().map(Target::hash).unwrap_or_default()
    }
}

impl Engine {
    pub async fn plan(&self, caller: &Caller, cluster: &str, request: PlanRequest) -> Result<Plan> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let options = options(&cluster, request.bake_seconds, request.max_parallel)?;
        check_source(request.source.as_deref())?;
        let requested = match self.requested(&cluster, &request.configuration, request.revision, request.document).await
        {
            Err(Error::Invalid(findings)) => return Ok(Plan { findings, ..Plan::default() }),
            requested => requested?,
        };
        let mut plan = self.plan_requested(&cluster, &requested, options, Direction::Forward).await?.plan;
        let running =
            self.registry.read().await?.unfinished_execution(&cluster.info.name).await?.map(|run| run.rollout);
        if let Some(source) = &request.source {
            let is_ours = running.as_ref().is_some_and(|rollout| rollout.source.as_ref() == Some(source));
            plan.pending = is_ours || cluster.ledger.is_pending(source, &requested.hash());
            plan.superseded = cluster.ledger.is_superseded(source);
        }
        plan.notes.extend(
            running.map(|rollout| format!("rollout {} holds the cluster, and may change this plan", rollout.id)),
        );
        Ok(plan)
    }

    pub async fn plan_rollback(&self, caller: &Caller, cluster: &str, request: RollbackPlanRequest) -> Result<Plan> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let options = options(&cluster, request.bake_seconds, request.max_parallel)?;
        let requested = self.rollback_target(&cluster).await?;
        Ok(self.plan_requested(&cluster, &requested, options, Direction::Back).await?.plan)
    }

    pub(super) async fn plan_requested(
        &self,
        cluster: &ClusterRecord,
        requested: &Requested,
        options: RolloutOptions,
        direction: Direction,
    ) -> Result<Planned> {
        let mut planned = self.plan_on(cluster, requested.target(), options, direction).await?;
        if let Requested::Stored(revision, _) = requested {
            planned.plan.target = Some(revision.clone());
        }
        Ok(planned)
    }

    pub(super) async fn requested(
        &self,
        cluster: &ClusterRecord,
        name: &str,
        revision: Option<u64>,
        document: Document,
    ) -> Result<Requested> {
        check_name(name)?;
        if !document.has_properties() {
            if document.platform.is_some() || document.kafka_version.is_some() {
                let message = "a stored revision has its own platform and version; give them only with properties";
                return Err(Error::bad_request(message));
            }
            return Ok(Requested::stored(&*self.find_revision(name, revision).await?));
        }
        if revision.is_some() {
            return Err(Error::bad_request("give `revision` or `properties`, not both"));
        }
        let inherited = match self.registry.latest_revision(name).await? {
            Some(latest) => (latest.info.platform, latest.info.kafka_version.clone()),
            None => self.survey(cluster, Depth::Nodes, true).await?.terms(cluster),
        };
        let options = Options::shared(
            document.platform.unwrap_or(inherited.0),
            document.kafka_version.clone().unwrap_or(inherited.1),
        );
        let validated = validated(document, options).await?;
        let (platform, kafka_version) = (validated.platform(), validated.kafka_version().clone());
        let target = Target { text: validated.bytes().to_vec(), platform, kafka_version };
        Ok(Requested::Unsaved(Box::new(validated), target))
    }

    /// The applied revision if the cluster is not on it, and otherwise whatever came before.
    pub(super) async fn rollback_target(&self, cluster: &ClusterRecord) -> Result<Requested> {
        let (name, ledger) = (&cluster.info.name, &cluster.ledger);
        if ledger.applied().is_none() && !ledger.unfinished {
            return Err(Error::conflict(
                "nothing-to-roll-back",
                format!("no revision is applied on `{name}`, so there is nothing to undo"),
            ));
        }
        // On MSK, applying the revision again would not remove an override.
        let repairable =
            |drift: &Drift| kinds::removes_overrides(cluster) || matches!(drift.source, Layer::File | Layer::Default);
        let converged = !ledger.unfinished && !self.drift_of(cluster).await?.drift.iter().any(repairable);
        let Some(success) = ledger.rollback_target(converged) else { return Ok(Requested::Origin) };
        let RevisionRef { configuration, revision } = &success.revision;
        let found = self.registry.read().await?.revision(configuration, Some(*revision)).await?;
        found
            .map(|revision| Requested::stored(&revision))
            .filter(|requested| requested.hash() == success.hash)
            .ok_or_else(|| {
                let message =
                    format!("`{name}` ran {} before, which has been deleted; apply another revision", success.revision);
                Error::conflict("rollback-target-deleted", message)
            })
    }
}

/// What the request leaves out is the cluster's own default, or else the usual one.
pub(super) fn options(
    cluster: &ClusterRecord,
    bake_seconds: Option<u32>,
    max_parallel: Option<u32>,
) -> Result<RolloutOptions> {
    check_bake(bake_seconds)?;
    if max_parallel == Some(0) {
        return Err(Error::bad_request("`max_parallel` must be at least 1"));
    }
    let usual = RolloutOptions::default();
    Ok(RolloutOptions {
        bake_seconds: bake_seconds.or(cluster.info.bake_seconds).unwrap_or(usual.bake_seconds),
        max_parallel: max_parallel.unwrap_or(usual.max_parallel),
        ..usual
    })
}

pub(super) fn check_source(source: Option<&str>) -> Result<()> {
    check_text("source", source, SOURCE_CHARS)
}
