//! Plans for a revision, for unsaved text and for a rollback. Nothing here writes.

use kafconf_openapi::{Document, PlanRequest, Role, RollbackPlanRequest};
use kafconf_planner::{Depth, Plan, Rollout, RolloutOptions, Target, hazards};
use kafconf_registry::ClusterRecord;
use kafconf_validator::{Options, Settings};

use super::requested::Requested;
use super::rollback::{Rollback, RollbackTarget};
use super::warnings::{warn_of_author, warn_of_text};
use crate::clusters::stored::unfinished_rollout;
use crate::input::{check_bake, check_name, check_text, validated};
use crate::targets::{Direction, Planned};
use crate::{Caller, Engine, Error, Result};

const SOURCE_CHARS: usize = 256;

impl Engine {
    pub async fn plan(&self, caller: &Caller, cluster: &str, request: PlanRequest) -> Result<Plan> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let options = options(&cluster, request.bake_seconds, request.max_parallel)?;
        check_source(request.source.as_deref())?;
        let requested =
            match self.requested(caller, &cluster, &request.configuration, request.revision, request.document).await {
                Err(Error::Invalid(findings)) => return Ok(Plan { findings, ..Plan::default() }),
                requested => requested?,
            };
        let mut plan = self.plan_requested(&cluster, &requested, options, Direction::Forward).await?.plan;
        let settings = requested.settings();
        let of_text = warn_of_text(&mut self.registry.read().await?, &cluster, &requested, &settings, &plan).await?;
        plan.warnings.extend(of_text);
        plan.warnings.extend(self.warn_of_setbacks(caller, &cluster, &requested.hash()).await?);
        plan.warnings.extend(self.warn_of_unknown_clusters(caller, &settings).await?);
        let running = unfinished_rollout(&mut self.registry.read().await?, &cluster.info.name).await?;
        // A rollout of this very text is past the rules already.
        if running.as_ref().is_none_or(|rollout| rollout.target_hash != requested.hash()) {
            self.add_prerequisites(caller, &cluster, &requested, options, &mut plan).await?;
        }
        if let Some(source) = &request.source {
            let is_ours = running.as_ref().is_some_and(|rollout| rollout.source.as_ref() == Some(source));
            plan.pending = is_ours || cluster.ledger.is_pending(source, &requested.hash());
            plan.superseded = cluster.ledger.is_superseded(source);
            plan.source_rollout = cluster.ledger.rollout_of(source).cloned();
            let same = running.as_ref().filter(|rollout| is_ours && rollout.target_hash == requested.hash());
            plan.joins = same.map(|rollout| rollout.id.clone());
        }
        plan.notes.extend(running.as_ref().map(note_of_holder));
        Ok(plan)
    }

    pub async fn plan_rollback(&self, caller: &Caller, cluster: &str, request: RollbackPlanRequest) -> Result<Plan> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let options = options(&cluster, request.bake_seconds, request.max_parallel)?;
        let RollbackTarget { requested, undoes, direction, undoes_last_change } =
            match self.resolve_rollback(caller, &cluster, request.to.as_ref()).await? {
                Rollback::TurnRound(paused) => {
                    let mut plan = cluster.ledger.plan_turning_round(&paused);
                    Box::pin(self.name_whom_risks_concern(&cluster, &mut plan)).await;
                    return Ok(plan);
                }
                Rollback::To(target) => target,
            };
        let mut plan = Plan { undoes, ..self.plan_requested(&cluster, &requested, options, direction).await?.plan };
        if let Some(to) = &request.to {
            plan.warnings.extend(cluster.ledger.warn_of_rollback(&cluster.info.name, to, &requested.hash()));
        }
        plan.warnings.extend(cluster.ledger.warn_of_return(&requested.hash()));
        plan.warnings.extend(self.warn_of_setbacks(caller, &cluster, &requested.hash()).await?);
        plan.warnings.extend(warn_of_author(&mut self.registry.read().await?, &cluster, &requested).await?);
        if !undoes_last_change {
            self.add_prerequisites(caller, &cluster, &requested, options, &mut plan).await?;
        }
        Ok(plan)
    }

    /// For a plan that was made without a look. It stands as it is if the cluster cannot be seen.
    async fn name_whom_risks_concern(&self, cluster: &ClusterRecord, plan: &mut Plan) {
        if plan.risks.is_empty() {
            return;
        }
        let Ok(look) = self.survey(cluster, Depth::Partitions).await else { return };
        let Some(observation) = look.observation() else { return };
        // Consent is to the plan's id, which holds its risks' codes. So only their words may change.
        for seen in hazards::of_changes(&plan.changes, &Settings::new(), Some(observation)) {
            if let Some(risk) = plan.risks.iter_mut().find(|risk| risk.code == seen.code) {
                *risk = seen;
            }
        }
        self.add_lost_records(cluster, observation, plan).await;
    }

    pub(super) async fn plan_requested(
        &self,
        cluster: &ClusterRecord,
        requested: &Requested,
        options: RolloutOptions,
        direction: Direction,
    ) -> Result<Planned> {
        if let Requested::Maintenance(task) = requested {
            return Box::pin(self.plan_task(cluster, task, options)).await;
        }
        let mut planned = Box::pin(self.plan_on(cluster, requested.target(), options, direction)).await?;
        if let Requested::Stored(revision, _) = requested {
            planned.plan.target = Some(revision.clone());
        }
        Ok(planned)
    }

    pub(super) async fn requested(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        name: &str,
        revision: Option<u64>,
        document: Document,
    ) -> Result<Requested> {
        caller.require_configuration(name)?;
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
            None => self.survey(cluster, Depth::Nodes).await?.terms(cluster),
        };
        let options = Options::shared(
            document.platform.unwrap_or(inherited.0),
            document.kafka_version.clone().unwrap_or(inherited.1),
        );
        let validated = validated(document, options).await?;
        let (platform, kafka_version) = (validated.platform(), validated.kafka_version().clone());
        let target = Target { text: validated.bytes().to_vec(), platform, kafka_version };
        Ok(Requested::Unsaved(name.to_owned(), Box::new(validated), target))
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

pub(super) fn note_of_holder(holder: &Rollout) -> String {
    format!("rollout {} holds the cluster, and may change this plan", holder.id)
}

pub(super) fn check_source(source: Option<&str>) -> Result<()> {
    check_text("source", source, SOURCE_CHARS)
}
