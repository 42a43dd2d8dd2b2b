//! Reading, approving, rejecting and withdrawing proposals.

use kafconf_openapi::{Approval, Page, PageQuery, Proposal, ProposalFilter, ProposalState, Review, Role, Token};
use kafconf_registry::{AuditEvent, Reader, now};

use super::approval::as_of_now;
use crate::clusters::stored::find;
use crate::input::check_line;
use crate::notifications::events;
use crate::{Caller, Engine, Error, Result};

/// Stops a walk through tokens' makers that a restored backup has bent into a circle.
const MOST_GENERATIONS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Approve,
    Reject,
    Withdraw,
}

impl Engine {
    /// Newest first, without their plans.
    pub async fn proposals(
        &self,
        caller: &Caller,
        filter: &ProposalFilter,
        page: &PageQuery,
    ) -> Result<Page<Proposal>> {
        match &filter.cluster {
            Some(cluster) => self.cluster_record(caller, Role::Viewer, cluster).await.map(drop)?,
            None => caller.require(Role::Viewer)?,
        }
        let mut reader = self.registry.snapshot().await?;
        let Page { items: stored, next_cursor } = reader.proposals(filter, caller.scope(), page).await?;
        let mut items = Vec::new();
        for proposal in stored {
            let policy = find(&mut reader, &proposal.cluster).await?.info.policy;
            items.push(as_of_now(proposal, &policy));
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn proposal(&self, caller: &Caller, id: &str) -> Result<Proposal> {
        caller.require(Role::Viewer)?;
        let mut proposal = find_proposal(&mut self.registry.read().await?, caller, id).await?;
        if proposal.state.is_open()
            && let Some(plan) = proposal.plan.as_mut()
        {
            // This names other clusters, so it is made for each reader and not stored.
            let cluster = find(&mut self.registry.read().await?, &proposal.cluster).await?;
            plan.warnings.extend(self.warn_of_setbacks(caller, &cluster, &proposal.hash).await?);
        }
        Ok(proposal)
    }

    /// Approving twice counts once.
    pub async fn approve_proposal(&self, caller: &Caller, id: &str, review: Review) -> Result<Proposal> {
        self.decide(caller, id, Decision::Approve, review).await
    }

    /// One rejection closes it, even after others have approved.
    pub async fn reject_proposal(&self, caller: &Caller, id: &str, review: Review) -> Result<Proposal> {
        self.decide(caller, id, Decision::Reject, review).await
    }

    /// For its author, or an admin.
    pub async fn withdraw_proposal(&self, caller: &Caller, id: &str, review: Review) -> Result<Proposal> {
        self.decide(caller, id, Decision::Withdraw, review).await
    }

    /// Fails as [`Engine::approve_proposal`] would for who the caller is. It changes nothing.
    pub async fn may_approve(&self, caller: &Caller, proposal: &Proposal) -> Result<()> {
        caller.require_on(Role::Operator, &proposal.cluster)?;
        require_reviewer(&mut self.registry.read().await?, caller, proposal).await
    }

    async fn decide(
        &self,
        caller: &Caller,
        id: &str,
        decision: Decision,
        Review { comment }: Review,
    ) -> Result<Proposal> {
        let action = match decision {
            Decision::Approve => "proposal.approve",
            Decision::Reject => "proposal.reject",
            Decision::Withdraw => "proposal.withdraw",
        };
        // A refusal belongs in the log of the proposal's cluster too.
        let cluster = self.registry.read().await?.proposal(id).await?.map(|proposal| proposal.cluster);
        let event = AuditEvent { cluster, ..caller.event(action, id) };
        self.auditing_refusal(&event, async {
            caller.require(Role::Operator)?;
            let comment = comment.filter(|comment| !comment.trim().is_empty());
            check_line("comment", comment.as_deref())?;
            let mut transaction = self.registry.write().await?;
            let mut proposal = find_proposal(&mut transaction, caller, id).await?;
            match decision {
                Decision::Approve => require_reviewer(&mut transaction, caller, &proposal).await?,
                Decision::Withdraw => require_owner(caller, &proposal)?,
                Decision::Reject => require_configuration(caller, &proposal)?,
            }
            if is_repeat(caller, &proposal, decision) {
                return Ok(proposal);
            }
            require_open(&proposal)?;

            let was = proposal.state;
            let detail = comment.as_ref().map_or(proposal.subject.clone(), |it| format!("{}: {it}", proposal.subject));
            if decision == Decision::Approve {
                proposal.approvals.push(Approval { by: caller.name().to_owned(), at: now(), comment });
                let policy = find(&mut transaction, &proposal.cluster).await?.info.policy;
                proposal = as_of_now(proposal, &policy);
            } else {
                proposal.state = closed_state(decision);
                (proposal.closed_by, proposal.reason) = (Some(caller.name().to_owned()), comment);
            }
            transaction.update_proposal(&proposal).await?;
            transaction.audit(&event.clone().detail(detail)).await?;
            if proposal.state != was
                && let Some(news) = events::proposal_decided(&proposal)
            {
                news.publish(&mut transaction).await?;
            }
            transaction.commit().await?;
            Ok(proposal)
        })
        .await
    }
}

async fn find_proposal(reader: &mut Reader, caller: &Caller, id: &str) -> Result<Proposal> {
    let found = reader.proposal(id).await?.ok_or_else(|| Error::UnknownProposal(id.to_owned()))?;
    caller.require_sight_of(&found.cluster, "that proposal's cluster")?;
    let policy = find(reader, &found.cluster).await?.info.policy;
    Ok(as_of_now(found, &policy))
}

fn closed_state(decision: Decision) -> ProposalState {
    if decision == Decision::Reject { ProposalState::Rejected } else { ProposalState::Withdrawn }
}

fn is_repeat(caller: &Caller, proposal: &Proposal, decision: Decision) -> bool {
    match decision {
        Decision::Approve => proposal.state.is_open() && proposal.approvals.iter().any(|it| it.by == caller.name()),
        Decision::Reject | Decision::Withdraw => proposal.state == closed_state(decision),
    }
}

fn require_open(proposal: &Proposal) -> Result<()> {
    if proposal.state.is_open() {
        return Ok(());
    }
    let why = proposal.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let message = format!("proposal {} is {}{why}; a new try to start makes a new one", proposal.id, proposal.state);
    Err(Error::conflict("proposal-closed", message))
}

fn require_configuration(caller: &Caller, proposal: &Proposal) -> Result<()> {
    proposal.configuration.as_deref().map_or(Ok(()), |name| caller.require_configuration(name))
}

fn require_owner(caller: &Caller, proposal: &Proposal) -> Result<()> {
    if caller.name() == proposal.author || caller.require(Role::Admin).is_ok() {
        return Ok(());
    }
    let (id, author) = (&proposal.id, &proposal.author);
    Err(Error::Forbidden(format!("only {author} or an admin can withdraw {id}; you can reject it")))
}

/// The caller is somebody other than the author, as far as tokens can tell.
async fn require_reviewer(reader: &mut Reader, caller: &Caller, proposal: &Proposal) -> Result<()> {
    require_configuration(caller, proposal)?;
    let (name, author) = (caller.name(), &proposal.author);
    let claimed = proposal.claims.as_ref().and_then(|claims| claims.person.as_deref());
    let fault = if name == author {
        format!("`{name}` has proposed it")
    } else if claimed.is_some_and(|person| person.eq_ignore_ascii_case(name)) {
        format!("`{author}` has proposed it for `{name}`")
    } else if descends_from(reader, caller.token(), author).await? {
        format!("`{author}` has proposed it, and token `{name}` goes back to that one")
    } else {
        return Ok(());
    };
    Err(Error::Forbidden(format!(
        "{fault}, so it cannot approve {}; ask an operator whose token `{author}` did not make",
        proposal.id
    )))
}

/// Whether `maker` made the token, or made the token that did, and so on.
async fn descends_from(reader: &mut Reader, token: &Token, maker: &str) -> Result<bool> {
    let mut token = token.clone();
    for _ in 0..MOST_GENERATIONS {
        if token.created_by == maker {
            return Ok(true);
        }
        match reader.token_at(&token.created_by, token.created_at).await? {
            Some(parent) => token = parent,
            None => return Ok(false),
        }
    }
    Ok(true)
}
