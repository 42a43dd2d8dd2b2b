//! Has one broker read its stores again, and judges the certificates that it then shows.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::Action;
use super::direct::{Direct, DirectAnswer, RESEND_AFTER};
use crate::rollout::{Answer, Cause, Turn};
use crate::{Alteration, Certificate, Edit, Node, NodeId, Risk, RiskCode, Stage, Values, words};

/// Kafka says nothing when it has read a store, and only logs it when it refuses one.
const LONGEST_RELOAD: Duration = Duration::from_secs(10);

/// What a rollout that reloads certificates remembers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reload {
    /// What each broker showed when the rollout was planned.
    before: BTreeMap<NodeId, Vec<Certificate>>,
    /// The overrides that a broker gets only for the occasion.
    borrowed: BTreeMap<NodeId, Vec<String>>,
    /// How far the broker of the current step has come.
    pub(super) attempt: Option<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Attempt {
    Asking,
    Watching { since: Timestamp },
    TidyingUp,
}

impl Reload {
    /// Takes in a broker as it is, and the overrides that it is to get.
    pub fn note(&mut self, node: &Node, edits: &[Edit]) {
        let is_new = |edit: &&Edit| node.config.as_ref().is_none_or(|config| !config.broker.contains_key(&edit.key));
        self.borrowed.insert(node.id, edits.iter().filter(is_new).map(|edit| edit.key.clone()).collect());
        self.before.insert(node.id, node.certificates.clone());
    }

    /// Kafka has accepted a request.
    pub(super) fn accepted(&mut self, now: Timestamp) {
        if self.attempt == Some(Attempt::Asking) {
            self.attempt = Some(Attempt::Watching { since: now });
        }
    }
}

impl Direct<'_> {
    pub(super) fn begin_reload(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        if let Some(waiting) = self.absence() {
            return Answer::Wait(waiting);
        }
        let step = &mut turn.rollout.steps[index];
        step.start(turn.now);
        let nodes = step.nodes.clone();
        turn.record(&nodes, Stage::Live, "reading its stores again");
        self.progress.touched.extend(nodes);
        self.enter_attempt(turn, Some(Attempt::Asking))
    }

    /// An attempt that has begun is finished even by an abort, so that no borrowed override stays.
    pub(super) fn follow_reload(&mut self, turn: &mut Turn) -> Option<DirectAnswer> {
        let reload = self.progress.reload.clone()?;
        let (attempt, step) = (reload.attempt?, turn.rollout.current_step()?.clone());
        let id = *step.nodes.first()?;
        let Some((node, config)) = self.observation.node(id).and_then(|node| Some((node, node.config.as_ref()?)))
        else {
            return Some(Answer::wait(format!("no answer from node {id}"), vec![id]));
        };
        let before = reload.before.get(&id).map_or(&[][..], Vec::as_slice);
        Some(match attempt {
            Attempt::Asking => {
                let set = step.edits.iter().map(|edit| (edit.key.clone(), edit.value.clone())).collect();
                self.ask(turn, id, set)
            }
            Attempt::Watching { since } => {
                let has_heard = step.edits.iter().all(|edit| config.broker.contains_key(&edit.key));
                let is_settled = doubt(before, &node.certificates).is_none();
                if has_heard && (is_settled || turn.has_passed(since, LONGEST_RELOAD)) {
                    self.enter_attempt(turn, Some(Attempt::TidyingUp))
                } else {
                    Answer::wait(format!("node {id} has yet to show a new certificate"), vec![id])
                }
            }
            Attempt::TidyingUp => {
                let borrowed = reload.borrowed.get(&id).into_iter().flatten();
                let left: Values =
                    borrowed.filter(|key| config.broker.contains_key(*key)).map(|key| (key.clone(), None)).collect();
                if !left.is_empty() {
                    return Some(self.ask(turn, id, left));
                }
                self.enter_attempt(turn, None);
                judge(turn, before, node)
            }
        })
    }

    fn ask(&mut self, turn: &Turn, node: NodeId, set: Values) -> DirectAnswer {
        if self.has_just_sent(turn, RESEND_AFTER) {
            return Answer::wait(format!("node {node} has yet to take the request"), vec![node]);
        }
        self.send(turn, Action::Alter(vec![Alteration { node: Some(node), set }]))
    }

    fn enter_attempt(&mut self, turn: &mut Turn, attempt: Option<Attempt>) -> DirectAnswer {
        self.progress.reload.iter_mut().for_each(|reload| reload.attempt = attempt);
        self.progress.clocks.sent = None;
        turn.made_progress = true;
        Answer::Moved
    }
}

fn judge(turn: &mut Turn, before: &[Certificate], node: &Node) -> DirectAnswer {
    let (id, cluster) = (node.id, turn.rollout.cluster.clone());
    let way_back = format!(
        "Put the old store back there, and run `kafconf reload-certs {cluster} --node {id} --accept already-unhealthy`. Do not restart the service first: its open connection may be the only way in"
    );
    let mut risks = Vec::new();
    for old in before {
        let on_listener = format!("node {id} on its listener {}", old.listener);
        let Some(new) = node.certificates.iter().find(|new| new.listener == old.listener) else {
            return Answer::failed(
                Cause::Request,
                format!("{on_listener} no longer completes a handshake. {way_back}"),
            );
        };
        if new.fingerprint != old.fingerprint && new.expires_at <= turn.now {
            return Answer::failed(Cause::Request, format!("{on_listener} shows an expired certificate. {way_back}"));
        }
        if old.trusted && !new.trusted {
            let reason =
                format!("{on_listener} now shows a certificate of {} that is not trusted. {way_back}", new.issuer);
            return Answer::failed(Cause::Request, reason);
        }
        if !new.trusted && (&new.issuer, &new.authority_key) != (&old.issuer, &old.authority_key) {
            let message = format!(
                "{on_listener} now shows a certificate of another authority, {}, and nothing tells whether its clients \
                 trust that. If they do not: {way_back}",
                new.issuer
            );
            risks.push(Risk::new(RiskCode::ClientsRefused, message));
        }
    }
    let doubt = doubt(before, &node.certificates);
    risks.extend(doubt.iter().map(|doubt| {
        let message = format!(
            "node {id} {doubt}. Either its key store has not been replaced, or Kafka has refused the new one, which its \
             log then says. Mend that and resume, or accept this if only other stores are new"
        );
        Risk::new(RiskCode::CertificateUnchanged, message)
    }));
    if let Some(risk) = risks.into_iter().find(|risk| !turn.rollout.accepted.contains(&risk.code)) {
        return Answer::NeedsConsent(risk);
    }
    let shown = node.certificates.iter().filter(|new| is_new(new, before));
    let shown = shown.map(|it| format!("{} until {}", it.listener, it.expires_at.strftime("%Y-%m-%d %H:%M UTC")));
    let shown: Vec<String> = shown.collect();
    let news = (!shown.is_empty()).then(|| format!("shows a new certificate: {}", words::list(shown)));
    let message = news.into_iter().chain(doubt).collect::<Vec<_>>().join("; ");
    turn.record(&[id], Stage::Done, message);
    Answer::Done
}

fn is_new(certificate: &Certificate, before: &[Certificate]) -> bool {
    before.iter().any(|old| old.listener == certificate.listener && old.fingerprint != certificate.fingerprint)
}

/// Why the handshakes do not prove a reload, if they do not. A store that Kafka has refused looks like one that nobody
/// has replaced, so every listener counts.
fn doubt(before: &[Certificate], now: &[Certificate]) -> Option<String> {
    if before.is_empty() {
        return Some("has no TLS listener that kafconf can reach".to_owned());
    }
    let is_behind = |old: &&Certificate| !now.iter().any(|new| new.listener == old.listener && is_new(new, before));
    let behind: Vec<_> = before.iter().filter(is_behind).map(|old| &old.listener).collect();
    (!behind.is_empty()).then(|| format!("shows the same certificate as before on {}", words::list(behind)))
}
