//! Promotion: rolling out on one cluster the revision that another runs. And comparing what two clusters run.

use kafconf_openapi::{PlanRequest, PromoteRequest, Role, RolloutRequest};
use kafconf_planner::{
    ClusterComparison, Depth, DriftReport, NodeStatus, Plan, Promotion, RevisionRef, Rollout, Warning, WarningCode,
    words,
};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::Settings;
use kafconf_validator::selector::{self, Member, PerNode, Selector};

use crate::clusters::stored::unfinished_rollout;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// The plan is made afresh for the cluster `name`.
    pub async fn plan_promotion(&self, caller: &Caller, name: &str, request: PromoteRequest) -> Result<Plan> {
        caller.require_on(Role::Viewer, name)?;
        let (source, RevisionRef { configuration, revision }) = self.promoted(caller, name, &request.from).await?;
        let settings = kafconf_validator::settings(&self.revision(caller, &configuration, Some(revision)).await?.text);
        let PromoteRequest { from, bake_seconds, max_parallel, .. } = request;
        let request = PlanRequest {
            configuration,
            revision: Some(revision),
            bake_seconds,
            max_parallel,
            ..PlanRequest::default()
        };
        let mut plan = Box::pin(self.plan(caller, name, request)).await?;

        let (nodes, drift) = Box::pin(self.look_at_source(&source)).await;
        let untried_lines = untried_lines(&settings, &from, &Vec::from_iter(nodes.iter().map(member)), name);
        plan.promotion = Some(Promotion { from, untried_lines });
        plan.warnings.extend(warn_of_source(&source.info.name, drift));
        Ok(plan)
    }

    /// Starts a rollout like any other, or returns the one that this request has started before.
    pub async fn promote(
        &self,
        caller: &Caller,
        name: &str,
        request: PromoteRequest,
        idempotency_key: Option<String>,
    ) -> Result<Rollout> {
        let PromoteRequest { from, plan_id, accept, bake_seconds, on_failure, max_parallel, claims, emergency } =
            request;
        let event = caller.event("rollout.promote", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Operator, name)?;
            if let Some(rollout) = self.repeated(name, idempotency_key.as_deref()).await? {
                return Ok(rollout);
            }
            let (_, RevisionRef { configuration, revision }) = self.promoted(caller, name, &from).await?;
            let request = RolloutRequest {
                configuration,
                revision: Some(revision),
                plan_id,
                accept,
                bake_seconds,
                on_failure,
                max_parallel,
                claims,
                emergency,
                ..RolloutRequest::default()
            };
            let event = event.clone().detail(format!("from `{from}`"));
            Box::pin(self.start_as(caller, name, request, idempotency_key, &event)).await
        })
        .await
    }

    /// From a fresh look at both.
    pub async fn compare_clusters(&self, caller: &Caller, left: &str, right: &str) -> Result<ClusterComparison> {
        caller.require_on(Role::Viewer, left)?;
        caller.require_on(Role::Viewer, right)?;
        let (left_values, right_values) =
            tokio::try_join!(Box::pin(self.values(caller, left)), Box::pin(self.values(caller, right)))?;
        for (name, values) in [(left, &left_values), (right, &right_values)] {
            if values.rows.iter().flat_map(|row| &row.cells).all(Option::is_none) {
                let message = format!(
                    "no node of `{name}` answers, so nothing can be compared; see `kafconf cluster show {name}`"
                );
                return Err(Error::ClusterUnreachable(message));
            }
        }
        Ok(ClusterComparison::of((left, &left_values), (right, &right_values)))
    }

    /// The cluster `from`, and the one revision that it runs.
    async fn promoted(&self, caller: &Caller, to: &str, from: &str) -> Result<(ClusterRecord, RevisionRef)> {
        let source = self.cluster_record(caller, Role::Viewer, from).await?;
        if from == to {
            return Err(Error::BadRequest(format!("`{from}` is on both sides; name another cluster to promote to")));
        }
        let running = unfinished_rollout(&mut self.registry.read().await?, from).await?;
        let fault = match (running.filter(|rollout| rollout.maintenance.is_none()), source.ledger.applied()) {
            (Some(rollout), _) => format!("rollout {} is changing `{from}`; wait for it to end", rollout.id),
            (None, _) if source.ledger.unfinished => {
                format!("a rollout has left `{from}` half-way between two revisions; apply or roll back there first")
            }
            (None, None) => format!("no revision is applied on `{from}`; apply one there first"),
            (None, Some(applied)) => return Ok((source.clone(), applied.clone())),
        };
        Err(Error::conflict("nothing-to-promote", fault))
    }

    /// Its nodes and its drift, from one look. Nodes that are silent are listed too.
    async fn look_at_source(&self, source: &ClusterRecord) -> (Vec<NodeStatus>, Result<DriftReport>) {
        let began = now();
        let look = match Box::pin(self.look_at(source, Depth::Nodes)).await {
            Ok(look) => look,
            Err(error) => return (Vec::new(), Err(error)),
        };
        let drift = match look.require_answer() {
            Ok(()) => Box::pin(self.drift_in(source, &look, began)).await,
            Err(error) => Err(error),
        };
        (look.status().nodes, drift)
    }
}

/// That a revision is applied on `from` proves little if the nodes run something else.
fn warn_of_source(from: &str, drift: Result<DriftReport>) -> Option<Warning> {
    let message = match drift {
        Ok(report) if !report.drift.is_empty() => {
            let keys: std::collections::BTreeSet<_> = report.drift.iter().map(|drift| &drift.key).collect();
            format!("`{from}` does not run this revision's {}; see `kafconf drift {from}`", words::list(keys))
        }
        Ok(report) if !report.silent.is_empty() => {
            format!("there is no answer from {} of `{from}`, which runs this revision", words::nodes(&report.silent))
        }
        Ok(_) => return None,
        Err(error) => format!("nothing shows that `{from}` still runs this revision: {error}"),
    };
    Some(Warning { code: WarningCode::SourceInDoubt, message })
}

fn member(node: &NodeStatus) -> Member {
    let has = |role: &str| node.roles.iter().any(|it| it == role);
    Member { id: node.id, broker: has("broker"), controller: has("controller") }
}

/// The lines that hold on `to`, and that none of the `members` of `from` has run: because they are for `to` alone, for
/// nodes that `from` lacks, or lie under a line of its own.
fn untried_lines(settings: &Settings, from: &str, members: &[Member], to: &str) -> Vec<String> {
    let (on_source, on_target) =
        (PerNode::new(&selector::for_cluster(settings, from)), selector::for_cluster(settings, to));
    let tried: Vec<Settings> = members.iter().map(|member| on_source.of(*member)).collect();
    let is_untried = |(line, value): &(&String, &String)| {
        let (Selector { cluster, nodes }, key) = selector::split(line);
        if let Some(cluster) = cluster {
            return cluster == to;
        }
        let holds = on_target.get(&format!("{}{key}", Selector { cluster: None, nodes })) == Some(value);
        holds && !tried.iter().any(|node| node.get(key) == Some(value))
    };
    settings.iter().filter(is_untried).map(|(line, value)| format!("{line}={value}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_untried_unless_a_node_of_the_source_ran_it() {
        let text = "a=1\nb=77\n%cluster-staging.b=15\n%node-1.c=3\n%node-2.d=12\n%cluster-prod.e=4\n%cluster-other.f=5\n\
                    g=1\n%cluster-staging.g=2\n%cluster-prod.g=3\n";
        let members = [Member { id: 1, broker: true, controller: true }];
        let lines = untried_lines(&kafconf_validator::settings(text.as_bytes()), "staging", &members, "prod");
        assert_eq!(lines, ["%cluster-prod.e=4", "%cluster-prod.g=3", "%node-2.d=12", "b=77"]);
    }
}
