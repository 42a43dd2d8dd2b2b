//! Proposals: those that wait, and one with its plan and the forms to decide on it.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use axum::response::Response;
use kafconf_engine::Error;
use kafconf_openapi::phrases::{self, Mood};
use kafconf_openapi::{PageQuery, Proposal, ProposalFilter, ProposalState, Review, Role};
use kafconf_planner::{Maintenance, NodeId, Plan, StepKind};
use maud::{Markup, html};

use super::fields::Sent;
use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{
    action, ago, apply_url, badge, card, cluster_link, empty, escape, facts, heading, inline, more, notice,
    proposal_url, prose, revision_link, rollout_url, table, time, with_commas,
};
use super::{plan, scope, source};

type Id = Result<Path<String>, PathRejection>;

pub async fn list(visitor: Visitor, sent: Sent) -> Response {
    let page = async {
        let fields = sent?.0;
        let filter = ProposalFilter { cluster: fields.given("cluster"), open: false };
        let query = PageQuery { cursor: fields.given("cursor"), limit: Some(30) };
        let page = visitor.engine.proposals(&visitor.caller, &filter, &query).await?;
        let mine = waiting_for(&visitor, filter.cluster.clone()).await?;
        let all = scope::conceal(&visitor.caller, page.items)?;
        let kept = filter.cluster.as_ref().map(|cluster| format!("cluster={}&", escape(cluster))).unwrap_or_default();
        let body = html! {
            (heading("Proposals", html! {}, html! { "Starts that need approval. Newest first." }))
            div { @if !mine.is_empty() { (card("Waiting for you", rows("Waiting for you", &mine))) } }
            section.card {
                @if all.is_empty() {
                    (empty(html! { h2 { "No proposals" } }, html! { p.soft { "On a cluster that requires approvals, starting a change makes one." } }))
                } @else {
                    header { h2 { "All" } }
                    (rows("All proposals", &all))
                    (more(&kept, page.next_cursor.as_deref()))
                }
            }
        };
        Ok(Page::new("Proposals", body).refreshed_every(Some(10)))
    };
    visitor.show(Section::Proposals, page).await
}

/// For the front page and a cluster's: the proposals that this visitor could approve.
pub async fn reminder(visitor: &Visitor, cluster: Option<&str>) -> Result<Markup, Trouble> {
    let mine = waiting_for(visitor, cluster.map(str::to_owned)).await?;
    let body = html! {
        @for proposal in mine.iter().take(kafconf_planner::words::NAMED) {
            p { a href=(proposal_url(&proposal.id)) { (inline(&proposal.subject)) " on " (proposal.cluster) } ", by " (proposal.author) " " (ago(proposal.created_at)) }
        }
    };
    let title = format!("Waiting for your approval: {}", phrases::count(mine.len(), "proposal"));
    Ok(html! { @if !mine.is_empty() { (notice(Mood::Busy, &title, body)) } })
}

async fn waiting_for(visitor: &Visitor, cluster: Option<String>) -> Result<Vec<Proposal>, Trouble> {
    let mut mine = Vec::new();
    if !visitor.may(Role::Operator) {
        return Ok(mine);
    }
    let (filter, query) = (ProposalFilter { cluster, open: true }, PageQuery::first(PageQuery::MAX_LIMIT));
    for proposal in visitor.engine.proposals(&visitor.caller, &filter, &query).await?.items {
        let is_wanted = proposal.state == ProposalState::Pending && !has_approved(visitor, &proposal);
        if is_wanted && visitor.engine.may_approve(&visitor.caller, &proposal).await.is_ok() {
            mine.push(proposal);
        }
    }
    Ok(mine)
}

fn has_approved(visitor: &Visitor, proposal: &Proposal) -> bool {
    proposal.approvals.iter().any(|approval| approval.by == visitor.caller.name())
}

fn rows(label: &str, proposals: &[Proposal]) -> Markup {
    let rows = proposals.iter().map(|proposal| {
        [
            html! { a href=(proposal_url(&proposal.id)) { (inline(&proposal.subject)) } small { code { (proposal.id) } } },
            cluster_link(&proposal.cluster),
            badge(phrases::proposal_state(proposal)),
            html! { (ago(proposal.created_at)) small { "by " (phrases::author(&proposal.author, proposal.claims.as_ref())) } },
        ]
    });
    table(label, ["Proposal", "Cluster", "State", "Proposed"], rows)
}

pub async fn show(visitor: Visitor, id: Id) -> Response {
    let page = async { page(&visitor, &id?.0, "", None).await };
    visitor.show(Section::Proposals, page).await
}

pub async fn decide(visitor: Visitor, id: Id, sent: Sent) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let (Path(id), fields) = (id?, sent?.0);
        let review = Review { comment: fields.given("comment") };
        let outcome = match fields.text("decision").as_str() {
            "approve" => engine.approve_proposal(caller, &id, review).await,
            "reject" => engine.reject_proposal(caller, &id, review).await,
            "withdraw" => engine.withdraw_proposal(caller, &id, review).await,
            _ => return Err(Trouble::new(StatusCode::BAD_REQUEST, "`decision` is approve, reject or withdraw")),
        };
        match outcome {
            Ok(_) => Ok(Page::redirect(proposal_url(&id))),
            Err(error) => page(&visitor, &id, &fields.text("comment"), Some(error.into())).await,
        }
    };
    visitor.show(Section::Proposals, page).await
}

async fn page(visitor: &Visitor, id: &str, comment: &str, refusal: Option<Trouble>) -> Result<Page, Trouble> {
    let proposal = visitor.engine.proposal(&visitor.caller, id).await?;
    let may_approve = visitor.engine.may_approve(&visitor.caller, &proposal).await;
    let proposal = scope::conceal(&visitor.caller, proposal)?;
    let title = format!("{} on {}", proposal.subject, proposal.cluster);
    let below = html! {
        "Proposal " code { (proposal.id) }
        @if let Some(target) = proposal.plan.as_ref().filter(|plan| plan.maintenance.is_none()).and_then(|plan| plan.target.as_ref()) {
            " of " (revision_link(&target.configuration, target.revision))
        }
        " for " (cluster_link(&proposal.cluster)) ", made " (ago(proposal.created_at))
        " by " (phrases::author(&proposal.author, proposal.claims.as_ref()))
    };
    let options = proposal.options;
    let body = html! {
        (heading(&title, badge(phrases::proposal_state(&proposal)), below))
        @if let Some(refusal) = &refusal { (refusal.notice("Nothing was done")) }
        (standing(visitor, &proposal))
        section.card {
            (facts([
                ("Risks covered", html! { @if proposal.risks.is_empty() { "none" } @else { (phrases::list(&proposal.risks)) } }),
                ("Bake", html! { (phrases::period(options.bake_seconds.into())) " or more" }),
                ("Nodes at once", html! { (options.max_parallel) " at most" }),
                ("Expires", html! { (proposal.expires_at.strftime("%Y-%m-%d")) small { (proposal.expires_at.strftime("%H:%M UTC")) } }),
            ]))
        }
        @if let Some(plan) = &proposal.plan {
            p.soft { "Its plan, when it was proposed: " (phrases::plan_summary(plan)) "." }
            @if !plan.findings.is_empty() { (source::unplaced(&plan.findings)) }
            (plan::proposal(plan))
        }
        @if proposal.state.is_open() && visitor.may(Role::Operator) { (decision(visitor, &proposal, may_approve, comment)) }
    };
    Ok(Page::new(title, body).refused(refusal.as_ref()))
}

/// Who has said what, and what comes next.
fn standing(visitor: &Visitor, proposal: &Proposal) -> Markup {
    let (mood, state) = phrases::proposal_state(proposal);
    let because = |why: &Option<String>| html! { @if let Some(why) = why { ": " (why) } };
    let body = html! {
        @for approval in &proposal.approvals { p { "Approved by " b { (approval.by) } " at " (time(approval.at)) (because(&approval.comment)) } }
        @if let Some(by) = &proposal.closed_by { p { "Closed by " b { (by) } (because(&proposal.reason)) } }
        @if let Some(id) = &proposal.rollout { p { a href=(rollout_url(id)) { "See its rollout" } } }
        @if proposal.state == ProposalState::Pending { p { "It locks nothing, and nothing starts by itself." } }
        @if proposal.state == ProposalState::Approved {
            p { "Nothing starts by itself. The same request now goes through, once, unless a freeze, a window or a soak still holds it." }
            @if let Some(url) = start_url(proposal).filter(|_| visitor.may(Role::Operator)) { div.row { (action(&url, "Go on to start it")) } }
        }
    };
    notice(mood, &format!("It is {state}"), body)
}

/// The page that makes the same request, if the console has one. Text that is not stored has to come from its author.
fn start_url(proposal: &Proposal) -> Option<String> {
    let plan = proposal.plan.as_ref()?;
    let page = match plan.maintenance {
        // Of a hook, the proposal keeps only the words.
        Some(Maintenance::Restart) if !proposal.subject.contains('`') => {
            format!("/restart?cluster={}&nodes={}", escape(&proposal.cluster), restarted_nodes(plan))
        }
        None if proposal.configuration.is_some() => {
            let target = plan.target.as_ref().filter(|target| target.configuration != scope::ANOTHER)?;
            apply_url(&proposal.cluster, &target.configuration, target.revision)
        }
        _ => return None,
    };
    let options = proposal.options;
    Some(format!(
        "{page}&bake_seconds={}&max_parallel={}&on_failure={}",
        options.bake_seconds, options.max_parallel, options.on_failure
    ))
}

fn restarted_nodes(plan: &Plan) -> String {
    let nodes = plan.steps.iter().filter(|step| step.kind == StepKind::Restart).flat_map(|step| &step.nodes);
    with_commas(&nodes.copied().collect::<Vec<NodeId>>())
}

fn decision(visitor: &Visitor, proposal: &Proposal, may_approve: Result<(), Error>, comment: &str) -> Markup {
    let is_author = visitor.caller.name() == proposal.author;
    if proposal.configuration.as_deref() == Some(scope::ANOTHER) {
        return html! {};
    }
    let can_approve = may_approve.is_ok() && !has_approved(visitor, proposal);
    html! {
        form.card.pad.stack.tight.confirm method="post" {
            // Enter in the comment presses a form's first button. It must decide nothing.
            button disabled hidden {}
            @if can_approve { p { b { "Approving" } " lets this change start once on " (proposal.cluster) ", with the risks above and no other. It starts nothing." } }
            @if let Err(why) = may_approve { p.soft { (prose(&why.to_string())) "." } }
            p { b { @if is_author { "Withdrawing" } @else { "Rejecting" } } " closes it for good, whoever has approved it." }
            label.field { span { "Comment" } input name="comment" value=(comment) maxlength="1024"; }
            div.row {
                @if can_approve { button name="decision" value="approve" { "Approve" } }
                @if is_author {
                    button.plain name="decision" value="withdraw" { "Withdraw" }
                } @else {
                    button.plain name="decision" value="reject" { "Reject" }
                }
            }
        }
    }
}
