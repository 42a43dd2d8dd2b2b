//! `kafconf apply` and `kafconf rollback`: show the plan, ask, start the rollout and watch it.

use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kafconf_openapi::{Client, ClientError, RollbackPlanRequest, RollbackRequest, RolloutRequest, phrases};
use kafconf_planner::{OnFailure, Plan, RevisionRef, RiskCode, Rollout, RolloutState, WarningCode};

use crate::ask::ask;
use crate::document::RevisionName;
use crate::failure::{Exit, Failure, Outcome};
use crate::output::{self, FormatArg, Tone};
use crate::plan::{Goal, Pace, Proposal};
use crate::{risk_names, service, view, watch};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    goal: Goal,
    /// Why this revision was made
    #[arg(long, short = 'm', value_name = "TEXT", requires = "files")]
    description: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Debug, clap::Args)]
pub struct RollbackArgs {
    /// The cluster
    cluster: String,
    /// Go back to this revision, in place of the one before the last change
    #[arg(long, value_name = "NAME@REV", value_parser = numbered_revision)]
    to: Option<RevisionRef>,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    terms: Terms,
}

// On what terms a rollout starts.
#[derive(Debug, clap::Args)]
pub struct Terms {
    /// Do not ask; this accepts no risk
    #[arg(long, short = 'y')]
    yes: bool,
    /// Accept a risk that the plan names; repeat it, or separate several with commas
    #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk_names::parse)]
    pub accept: Vec<RiskCode>,
    /// How long the first node must stay healthy before the others follow [default: the cluster's own, or 10s]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    pub bake: Option<u32>,
    /// What to do when a node fails [default: rollback]
    #[arg(long, value_name = "ACTION", value_parser = on_failure())]
    pub on_failure: Option<OnFailure>,
    /// Start the rollout and return at once
    #[arg(long)]
    no_wait: bool,
    /// List every step of the plan, and the way out of each finding
    #[arg(long, short = 'v')]
    pub verbose: bool,
    #[command(flatten)]
    format: FormatArg,
}

pub async fn run(Args { goal, description, terms }: Args) -> Outcome {
    if !terms.yes && goal.files.iter().any(|file| file == "-") {
        return Err(Failure::usage("standard input holds the properties, so it cannot hold your answer")
            .help("see the plan with `kafconf plan`, then apply with --yes"));
    }
    let proposal = goal.propose(description, terms.bake, terms.format).await;
    let proposal = proposal.map_err(|failure| risk_names::suspect(failure, &terms.accept))?;
    let accept = terms.agree(&goal.cluster, &proposal.plan, &proposal.text(&terms.accept, terms.verbose))?;
    let Proposal { client, request, plan, .. } = proposal;
    // The latest revision is the one that was shown, whatever has been stored since.
    let shown = plan.target.as_ref().filter(|_| !request.document.has_properties()).map(|target| target.revision);
    let request = RolloutRequest {
        configuration: request.configuration,
        revision: shown,
        document: request.document,
        source: None,
        plan_id: Some(plan.plan_id.clone()),
        accept,
        bake_seconds: terms.bake,
        on_failure: terms.on_failure,
        max_parallel: request.max_parallel,
    };
    let started = client.start_rollout(&goal.cluster, &request, None).await;
    terms.follow(&client, &plan, started).await
}

pub async fn rollback(RollbackArgs { cluster, to, pace, terms }: RollbackArgs) -> Outcome {
    let client = service::connect()?;
    let (bake_seconds, max_parallel) = (terms.bake, pace.max_parallel);
    let plan =
        client.plan_rollback(&cluster, &RollbackPlanRequest { to: to.clone(), bake_seconds, max_parallel }).await?;
    let target = phrases::target(plan.target.as_ref());
    let text = view::plan::plan(&format!("Plan for {cluster}: back to {target}"), &plan, &terms.accept, terms.verbose);
    let request = RollbackRequest {
        to,
        plan_id: Some(plan.plan_id.clone()),
        accept: terms.agree(&cluster, &plan, &text)?,
        bake_seconds,
        on_failure: terms.on_failure,
        max_parallel,
    };
    terms.follow(&client, &plan, client.rollback(&cluster, &request).await).await
}

impl Terms {
    /// Shows the plan and gets the user's consent. Gives the risks that are accepted.
    pub fn agree(&self, cluster: &str, plan: &Plan, text: &str) -> Result<Vec<RiskCode>, Failure> {
        risk_names::check_against(plan, &self.accept)?;
        match (self.format.is_json(), self.yes) {
            (false, _) => output::line(text.trim_end()),
            (true, false) => output::note(text.trim_end()),
            (true, true) if plan.warnings.is_empty() => {}
            (true, true) => output::note(view::plan::warnings(plan).trim_end()),
        }
        if !plan.valid {
            return Err(self.refuse(plan, Failure::refused("nothing was stored or changed")));
        }
        if !plan.blockers.is_empty() {
            let mut codes: Vec<_> = plan.blockers.iter().map(|blocker| blocker.code.to_string()).collect();
            codes.dedup();
            let blocked =
                Failure::refused(format!("the plan is blocked ({}), so nothing was changed", codes.join(", ")));
            return Err(self.refuse(plan, blocked.help("a blocker cannot be accepted; the plan gives its way out")));
        }
        // A slip in the name may change no value, and is asked about all the same. A script that pipes its one answer
        // in is only told.
        for warning in plan.warnings.iter().filter(|_| !self.yes && io::stdin().is_terminal()) {
            let question = match warning.code {
                WarningCode::OtherConfiguration => {
                    format!("Bind {} to another configuration?", Tone::Strong.paint(cluster))
                }
                WarningCode::EmptyRevision => {
                    format!("Take back all that kafconf has set on {}?", Tone::Strong.paint(cluster))
                }
                _ => continue,
            };
            output::note("");
            ask(&question).map_err(|declined| self.refuse(plan, declined))?;
        }
        let mut accepted = self.accept.clone();
        // With --yes the service is left to refuse the risks, so that its audit log has the attempt.
        if self.yes || view::plan::is_idle(plan) {
            return Ok(accepted);
        }
        let open: Vec<_> = plan.risk_codes().into_iter().filter(|code| !accepted.contains(code)).collect();
        // Only a person accepts a risk by answering: `yes | kafconf apply` must not.
        if !open.is_empty() && !io::stdin().is_terminal() {
            return Err(self.refuse(plan, not_accepted(&open)));
        }
        output::note("");
        let risks = open.iter().map(|code| format!("Accept the risk {}?", Tone::Warn.paint(code)));
        for question in risks.chain([format!("Apply this plan to {}?", Tone::Strong.paint(cluster))]) {
            ask(&question).map_err(|declined| self.refuse(plan, declined))?;
        }
        accepted.extend(open);
        Ok(accepted)
    }

    pub async fn follow(&self, client: &Client, plan: &Plan, started: Result<Rollout, ClientError>) -> Outcome {
        let rollout = started.map_err(|error| self.refuse(plan, not_started(error)))?;
        if !self.format.is_json() {
            output::line("");
        }
        if self.no_wait && rollout.finished_at.is_none() {
            let watch = Tone::Accent.paint(format_args!("kafconf rollout watch {}", rollout.id));
            self.format.print(&rollout, |rollout| format!("{}  Follow it: {watch}", view::rollout::title(rollout)));
            return Ok(Exit::Fine);
        }
        let id = rollout.id.clone();
        let exit = watch::until_settled(client, rollout, self.format).await?;
        // For a rollout that we have turned round, this end is the success.
        if plan.turns_round && exit == Exit::Refused && client.rollout(&id).await?.state == RolloutState::RolledBack {
            return Ok(Exit::Fine);
        }
        Ok(exit)
    }

    /// Prints the plan as `kafconf plan` does, and gives that command's exit status.
    pub fn only_show(&self, plan: &Plan, text: String) -> Exit {
        self.format.print(plan, |_| text);
        if plan.blockers.is_empty() { Exit::Fine } else { Exit::Refused }
    }

    /// A script that gets no rollout gets the plan instead, to see why.
    fn refuse(&self, plan: &Plan, failure: Failure) -> Failure {
        if self.format.is_json() {
            output::json(plan);
        }
        failure
    }
}

fn not_accepted(risks: &[RiskCode]) -> Failure {
    let flags: Vec<_> = risks.iter().map(|code| format!("--accept {code}")).collect();
    Failure::refused("the plan has risks that are not accepted, so nothing was stored or changed")
        .help(format!("`kafconf explain RISK` tells how to avoid one; to take them, add\n{}", flags.join(" ")))
}

fn not_started(error: ClientError) -> Failure {
    match error.problem() {
        Some(problem) if !problem.risks.is_empty() => {
            let codes: std::collections::BTreeSet<_> = problem.risks.iter().map(|risk| risk.code).collect();
            not_accepted(&Vec::from_iter(codes))
        }
        Some(_) => error.into(),
        None => Failure::from(error).help("the rollout may have started all the same; see `kafconf rollout list`"),
    }
}

/// A time such as `30s` or `2m`, rounded up to seconds. A bare number is seconds.
pub fn seconds(text: &str) -> Result<u32, String> {
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let time = time.map_err(|_| "write a time such as 0s, 30s or 5m")?;
    u32::try_from(time.as_nanos().div_ceil(1_000_000_000)).map_err(|_| "that is too long".to_owned())
}

/// The latest revision is seldom the way back, so it has to be spelled out.
fn numbered_revision(text: &str) -> Result<RevisionRef, &'static str> {
    let RevisionName { name, revision } = text.parse()?;
    let revision = revision.ok_or("give the revision's number, as in main@2; `kafconf config history` lists them")?;
    Ok(RevisionRef { configuration: name, revision })
}

fn on_failure() -> impl TypedValueParser<Value = OnFailure> {
    PossibleValuesParser::new(["rollback", "pause"])
        .map(|action| if action == "pause" { OnFailure::Pause } else { OnFailure::Rollback })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bake_is_never_rounded_down_to_none() {
        assert_eq!(["0", "0s", "45", "2m", "1ms"].map(super::seconds), [0, 0, 45, 120, 1].map(Ok));
        assert!(["", "-1s", "soon", "999years"].map(super::seconds).iter().all(Result::is_err));
    }
}
