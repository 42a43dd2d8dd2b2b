//! Rollouts that bring in no revision: restarts, and reloads of certificates.

use kafconf_openapi::{ReloadRequest, RestartRequest, Role};
use kafconf_planner::{Claims, NodeId, NodeRole, OnFailure, Plan, RestartChoice, RiskCode, Rollout, RolloutOptions};
use kafconf_registry::ClusterRecord;

use super::admit::StartRequest;
use super::propose::{note_of_holder, options};
use super::requested::Requested;
use super::start::check_idempotency_key;
use crate::clusters::stored::unfinished_rollout;
use crate::governance::prerequisites::Grounds;
use crate::input::check_name_with;
use crate::targets::{Direction, Task};
use crate::{Caller, Engine, Error, Result, quote};

const MOST_NODES: usize = 10_000;

/// A request for either kind of work.
struct TaskRequest {
    task: Task,
    plan_id: Option<String>,
    accept: Vec<RiskCode>,
    bake_seconds: Option<u32>,
    on_failure: Option<OnFailure>,
    max_parallel: Option<u32>,
    claims: Option<Claims>,
    emergency: Option<String>,
}

impl Engine {
    pub async fn plan_restart(&self, caller: &Caller, cluster: &str, request: RestartRequest) -> Result<Plan> {
        self.plan_maintenance(caller, cluster, request.into()).await
    }

    pub async fn plan_reload(&self, caller: &Caller, cluster: &str, request: ReloadRequest) -> Result<Plan> {
        self.plan_maintenance(caller, cluster, request.into()).await
    }

    /// Starts a rollout that restarts nodes, or returns the one that this request has started before.
    pub async fn restart(
        &self,
        caller: &Caller,
        cluster: &str,
        request: RestartRequest,
        idempotency_key: Option<String>,
    ) -> Result<Rollout> {
        self.start_maintenance(caller, cluster, "rollout.restart", request.into(), idempotency_key).await
    }

    /// Starts a rollout that has brokers read their stores again, or returns the one that this request has started.
    pub async fn reload_certs(
        &self,
        caller: &Caller,
        cluster: &str,
        request: ReloadRequest,
        idempotency_key: Option<String>,
    ) -> Result<Rollout> {
        self.start_maintenance(caller, cluster, "rollout.reload-certs", request.into(), idempotency_key).await
    }

    async fn plan_maintenance(&self, caller: &Caller, name: &str, request: TaskRequest) -> Result<Plan> {
        let cluster = self.cluster_record(caller, Role::Viewer, name).await?;
        let options = request.check(&cluster)?;
        let requested = Requested::Maintenance(request.task);
        let mut plan = self.plan_requested(&cluster, &requested, options, Direction::Forward).await?.plan;
        self.add_prerequisites(caller, &cluster, &requested, options, &mut plan).await?;
        let holder = unfinished_rollout(&mut self.registry.read().await?, name).await?;
        plan.notes.extend(holder.as_ref().map(note_of_holder));
        Ok(plan)
    }

    async fn start_maintenance(
        &self,
        caller: &Caller,
        name: &str,
        action: &'static str,
        request: TaskRequest,
        idempotency_key: Option<String>,
    ) -> Result<Rollout> {
        let event = caller.event(action, name).on_cluster(name);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            check_idempotency_key(idempotency_key.as_deref())?;
            let start = StartRequest {
                options: request.check(&cluster)?,
                requested: Requested::Maintenance(request.task),
                description: None,
                rollback: false,
                undoes_last_change: false,
                undoes: None,
                source: None,
                idempotency_key,
                plan_id: request.plan_id,
                accept: request.accept,
                grounds: Grounds::checked(caller, request.claims, request.emergency)?,
            };
            Box::pin(self.place(caller, cluster, start, &event)).await
        })
        .await
    }
}

impl TaskRequest {
    fn check(&self, cluster: &ClusterRecord) -> Result<RolloutOptions> {
        let nodes: &[NodeId] = match &self.task {
            Task::ReloadCerts(nodes) => nodes,
            Task::Restart(choice) => {
                if let Some(NodeRole::Unrecognized(role)) = choice.role {
                    return Err(Error::BadRequest(format!(
                        "{} is no role; use broker or controller",
                        quote(role.as_str())
                    )));
                }
                choice.hook.as_deref().map(|hook| check_name_with(hook, "-_.")).transpose()?;
                &choice.nodes
            }
        };
        if nodes.len() > MOST_NODES {
            return Err(Error::BadRequest(format!("`nodes` is limited to {MOST_NODES} ids; leave it out for all")));
        }
        let on_failure = self.on_failure.unwrap_or_default();
        Ok(RolloutOptions { on_failure, ..options(cluster, self.bake_seconds, self.max_parallel)? })
    }
}

impl From<RestartRequest> for TaskRequest {
    fn from(request: RestartRequest) -> Self {
        let RestartRequest {
            nodes,
            role,
            stale,
            hook,
            plan_id,
            accept,
            bake_seconds,
            on_failure,
            max_parallel,
            claims,
            emergency,
        } = request;
        let task = Task::Restart(RestartChoice { nodes, role, stale, hook });
        Self { task, plan_id, accept, bake_seconds, on_failure, max_parallel, claims, emergency }
    }
}

impl From<ReloadRequest> for TaskRequest {
    fn from(request: ReloadRequest) -> Self {
        let ReloadRequest { nodes, plan_id, accept, bake_seconds, on_failure, claims, emergency } = request;
        let task = Task::ReloadCerts(nodes);
        Self { task, plan_id, accept, bake_seconds, on_failure, max_parallel: None, claims, emergency }
    }
}
