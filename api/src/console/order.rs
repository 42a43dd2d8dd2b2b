//! A request for a rollout as a form holds it: planned, started, or written as a command, always on the same terms.

use axum::http::StatusCode;
use kafconf_engine::{Error, quote};
use kafconf_openapi::{PlanRequest, RestartRequest, RollbackPlanRequest, RollbackRequest, RolloutRequest, phrases};
use kafconf_planner::{NodeId, NodeRole, OnFailure, Plan, RevisionRef, RiskCode, Rollout};

use super::fields::Fields;
use super::page::Trouble;
use super::session::Visitor;
use super::widgets::with_commas;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Apply,
    Rollback,
    Restart,
}

pub struct Order {
    pub cluster: String,
    pub work: Work,
    pub bake_seconds: Option<u32>,
    pub on_failure: Option<OnFailure>,
    pub max_parallel: Option<u32>,
}

pub enum Work {
    Apply(RevisionRef),
    /// `undo` is the rollout whose page offered it. Once another has followed, a rollback would undo that one.
    Rollback {
        undo: Option<String>,
    },
    Restart {
        nodes: Vec<NodeId>,
        role: Option<NodeRole>,
        stale: bool,
        hook: Option<String>,
    },
}

/// What the user has agreed to.
pub struct Consent {
    pub plan_id: String,
    pub accept: Vec<RiskCode>,
    /// The same for every press of one button.
    pub key: String,
}

impl Order {
    /// A revision that is left out is the latest, which is then fixed: a later one is never applied unseen.
    pub async fn read(visitor: &Visitor, kind: Kind, fields: &Fields) -> Result<Self, Trouble> {
        let work = match kind {
            Kind::Apply => {
                let configuration = fields.required("configuration")?;
                let revision = match fields.parsed("revision")? {
                    Some(number) => number,
                    None => visitor.engine.revision(&visitor.caller, &configuration, None).await?.info.revision,
                };
                Work::Apply(RevisionRef { configuration, revision })
            }
            Kind::Rollback => Work::Rollback { undo: fields.given("undo") },
            Kind::Restart => Work::Restart {
                nodes: fields.list("nodes")?,
                role: word(fields, "role", NodeRole::from_word)?,
                stale: fields.given("stale").is_some(),
                hook: fields.given("hook"),
            },
        };
        Ok(Self {
            cluster: fields.required("cluster")?,
            work,
            bake_seconds: fields.parsed("bake_seconds")?,
            on_failure: word(fields, "on_failure", OnFailure::from_word)?,
            max_parallel: fields.parsed("max_parallel")?,
        })
    }

    /// The fields from which [`Self::read`] gives this order again.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let mut fields = vec![
            ("cluster", Some(self.cluster.clone())),
            ("bake_seconds", self.bake_seconds.map(|seconds| seconds.to_string())),
            ("on_failure", self.on_failure.map(|action| action.to_string())),
            ("max_parallel", self.max_parallel.map(|nodes| nodes.to_string())),
        ];
        match &self.work {
            Work::Apply(target) => fields.extend([
                ("configuration", Some(target.configuration.clone())),
                ("revision", Some(target.revision.to_string())),
            ]),
            Work::Rollback { undo } => fields.push(("undo", undo.clone())),
            Work::Restart { nodes, role, stale, hook } => fields.extend([
                ("nodes", (!nodes.is_empty()).then(|| with_commas(nodes))),
                ("role", role.map(|role| role.to_string())),
                ("stale", stale.then(|| "on".to_owned())),
                ("hook", hook.clone()),
            ]),
        }
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    pub async fn plan(&self, Visitor { engine, caller }: &Visitor) -> Result<Plan, Error> {
        let (bake_seconds, max_parallel) = (self.bake_seconds, self.max_parallel);
        match &self.work {
            Work::Apply(target) => {
                let request = PlanRequest {
                    configuration: target.configuration.clone(),
                    revision: Some(target.revision),
                    bake_seconds,
                    max_parallel,
                    ..PlanRequest::default()
                };
                Box::pin(engine.plan(caller, &self.cluster, request)).await
            }
            Work::Rollback { undo } => {
                let request = RollbackPlanRequest { bake_seconds, max_parallel, ..RollbackPlanRequest::default() };
                let plan = Box::pin(engine.plan_rollback(caller, &self.cluster, request)).await?;
                match undo {
                    Some(id) if plan.undoes.as_ref().is_none_or(|undone| undone.id != *id) => {
                        let message = format!(
                            "a rollback would no longer undo {}, but another rollout. If that is what you want, roll \
                             back from the cluster's page",
                            quote(id)
                        );
                        Err(Error::conflict("plan-stale", message))
                    }
                    _ => Ok(plan),
                }
            }
            Work::Restart { .. } => Box::pin(engine.plan_restart(caller, &self.cluster, self.restart())).await,
        }
    }

    pub async fn start(&self, Visitor { engine, caller }: &Visitor, consent: &Consent) -> Result<Rollout, Error> {
        let (plan_id, accept, key) = (Some(consent.plan_id.clone()), consent.accept.clone(), Some(consent.key.clone()));
        let (bake_seconds, on_failure, max_parallel) = (self.bake_seconds, self.on_failure, self.max_parallel);
        match &self.work {
            Work::Apply(target) => {
                let request = RolloutRequest {
                    configuration: target.configuration.clone(),
                    revision: Some(target.revision),
                    plan_id,
                    accept,
                    bake_seconds,
                    on_failure,
                    max_parallel,
                    ..RolloutRequest::default()
                };
                Box::pin(engine.start_rollout(caller, &self.cluster, request, key)).await
            }
            Work::Rollback { .. } => {
                let request =
                    RollbackRequest { plan_id, accept, bake_seconds, on_failure, max_parallel, ..Default::default() };
                Box::pin(engine.rollback(caller, &self.cluster, request)).await
            }
            Work::Restart { .. } => {
                let request = RestartRequest { plan_id, accept, ..self.restart() };
                Box::pin(engine.restart(caller, &self.cluster, request, key)).await
            }
        }
    }

    fn restart(&self) -> RestartRequest {
        let (bake_seconds, on_failure, max_parallel) = (self.bake_seconds, self.on_failure, self.max_parallel);
        let terms = RestartRequest { bake_seconds, on_failure, max_parallel, ..RestartRequest::default() };
        match &self.work {
            Work::Restart { nodes, role, stale, hook } => {
                RestartRequest { nodes: nodes.clone(), role: *role, stale: *stale, hook: hook.clone(), ..terms }
            }
            Work::Apply(_) | Work::Rollback { .. } => terms,
        }
    }

    /// "Apply main@2 to prod".
    pub fn title(&self, plan: Option<&Plan>) -> String {
        let cluster = &self.cluster;
        match (&self.work, plan) {
            (Work::Apply(target), _) => format!("Apply {target} to {cluster}"),
            (Work::Rollback { .. }, Some(plan)) => {
                format!("Roll {cluster} back to {}", phrases::target(plan.target.as_ref()))
            }
            (Work::Rollback { .. }, None) => format!("Roll {cluster} back"),
            (Work::Restart { nodes, .. }, _) if nodes.is_empty() => format!("Restart nodes of {cluster}"),
            (Work::Restart { nodes, .. }, _) => format!("Restart {} of {cluster}", phrases::nodes(nodes)),
        }
    }

    /// Only for an order that has been planned, by which the engine has checked every name in it.
    pub fn command(&self) -> String {
        let cluster = &self.cluster;
        let mut words = Vec::new();
        match &self.work {
            Work::Apply(target) => words.push(format!("kafconf apply {cluster} {target}")),
            Work::Rollback { .. } => words.push(format!("kafconf rollback {cluster}")),
            Work::Restart { nodes, role, stale, hook } => {
                words.push(format!("kafconf restart {cluster}"));
                words.extend((!nodes.is_empty()).then(|| format!("--node {}", with_commas(nodes))));
                words.extend(role.map(|role| format!("--role {role}")));
                words.extend(stale.then(|| "--stale".to_owned()));
                words.extend(hook.as_ref().map(|hook| format!("--hook {hook}")));
            }
        }
        words.extend(self.bake_seconds.map(|seconds| format!("--bake {seconds}s")));
        words.extend(self.on_failure.map(|action| format!("--on-failure {action}")));
        words.extend(self.max_parallel.map(|nodes| format!("--max-parallel {nodes}")));
        words.join(" ")
    }
}

fn word<T>(fields: &Fields, name: &str, from_word: fn(&str) -> Option<T>) -> Result<Option<T>, Trouble> {
    let Some(word) = fields.given(name) else { return Ok(None) };
    let unknown = || Trouble::new(StatusCode::BAD_REQUEST, format!("`{name}` cannot be {}", quote(&word)));
    from_word(&word).map(Some).ok_or_else(unknown)
}
