//! Whether a freeze or a closed window holds a cluster's changes now, and until when.

use jiff::Timestamp;
use kafconf_openapi::{Freeze, Policy, phrases};
use kafconf_planner::{Prerequisite, PrerequisiteCode, Rollout};
use kafconf_registry::{ClusterRecord, Transaction, now};

use super::window::Window;
use crate::Result;
use crate::rollouts::record::{Transition, record};

/// What keeps a change from starting now.
pub(crate) fn on_start(cluster: &ClusterRecord, now: Timestamp) -> Option<Prerequisite> {
    let (name, policy) = (&cluster.info.name, &cluster.info.policy);
    match policy.freeze_at(now) {
        Some(freeze) => Some(frozen(name, policy, freeze)),
        None => outside_windows(name, policy, now),
    }
}

/// What keeps a running rollout from beginning on another node now.
pub(crate) fn on_rollout(cluster: &ClusterRecord, rollout: &Rollout, now: Timestamp) -> Option<Prerequisite> {
    if rollout.undoes_last_change || rollout.reverting {
        return None;
    }
    let Some(emergency) = &rollout.emergency else { return on_start(cluster, now) };
    // An emergency goes past the rules that its admin knew of. Whoever freezes afterwards means this rollout too.
    let freeze = cluster.info.policy.freeze_at(now).filter(|freeze| freeze.since > emergency.at)?;
    // It waits for no window after the freeze, so none is named.
    Some(frozen(&cluster.info.name, &Policy::default(), freeze))
}

/// Tells the cluster's running rollout of a new policy. That overtakes whatever the worker has decided under the old one.
pub(crate) async fn pass_on(transaction: &mut Transaction, cluster: &ClusterRecord) -> Result<()> {
    let Some(mut execution) = transaction.unfinished_execution(&cluster.info.name).await? else { return Ok(()) };
    let hold = on_rollout(cluster, &execution.rollout, now());
    if execution.rollout.state.is_under_way() && execution.rollout.hold != hold {
        execution.rollout.hold = hold;
        record(transaction, &mut execution, Transition::Progressed).await?;
    }
    Ok(())
}

fn frozen(name: &str, policy: &Policy, freeze: &Freeze) -> Prerequisite {
    let mut message = format!("`{name}` is {}", phrases::freeze(freeze));
    let mut until = freeze.until;
    if let Some(end) = freeze.until
        && let Some((opening, local)) = next_opening(policy, end).filter(|(opening, _)| *opening > end)
    {
        message += &format!(". The first window after that opens on {local}");
        until = Some(opening);
    }
    Prerequisite { code: PrerequisiteCode::Frozen, message, until }
}

fn outside_windows(name: &str, policy: &Policy, now: Timestamp) -> Option<Prerequisite> {
    if policy.windows.is_empty() {
        return None;
    }
    let (until, outlook) = match next_opening(policy, now) {
        Some((opening, _)) if opening == now => return None,
        Some((opening, local)) => (Some(opening), format!("the next window opens on {local}")),
        // As with a zone that this replica does not know. A window that cannot be read is not an open one.
        None => (None, format!("no such window opens; set them again with `kafconf cluster set {name} --window`")),
    };
    let message = format!("`{name}` takes changes only in {}, and {outlook}", policy.windows.join(" or "));
    Some(Prerequisite { code: PrerequisiteCode::OutsideWindow, message, until })
}

/// The first moment in any window from `from` on, and that moment in the window's own zone.
fn next_opening(policy: &Policy, from: Timestamp) -> Option<(Timestamp, String)> {
    let windows = policy.windows.iter().filter_map(|window| window.parse::<Window>().ok());
    windows.filter_map(|window| window.next_open(from).map(|opening| (opening, window.local(opening)))).min()
}

#[cfg(test)]
mod tests {
    use kafconf_openapi::ClusterKind;

    use super::*;
    use crate::clusters::stored::new_record;

    #[test]
    fn a_hold_lasts_until_the_freeze_is_over_and_a_window_is_open() {
        let time = |text: &str| text.parse::<Timestamp>().unwrap();
        let mut cluster = new_record("prod", ClusterKind::Fleet);
        let (monday_noon, monday_night) = (time("2026-03-02T12:00:00Z"), time("2026-03-02T22:00:00Z"));
        assert_eq!(on_start(&cluster, monday_night), None);

        cluster.info.policy.windows = vec!["Sat 00:00-24:00 UTC".into(), "Mon-Thu 09:00-16:00 Europe/Berlin".into()];
        assert_eq!(on_start(&cluster, monday_noon), None);
        let hold = on_start(&cluster, monday_night).unwrap();
        assert_eq!((hold.code, hold.until), (PrerequisiteCode::OutsideWindow, Some(time("2026-03-03T08:00:00Z"))));
        assert!(hold.message.ends_with("opens on Tue 2026-03-03 09:00 Europe/Berlin"), "{}", hold.message);

        let until = Some(time("2026-03-06T10:00:00Z"));
        cluster.info.policy.freeze =
            Some(Freeze { reason: "sale".into(), by: "ana".into(), since: monday_noon, until });
        let hold = on_start(&cluster, monday_noon).unwrap();
        assert_eq!((hold.code, hold.until), (PrerequisiteCode::Frozen, Some(time("2026-03-07T00:00:00Z"))));
        assert_eq!(on_start(&cluster, time("2026-03-07T00:00:00Z")), None);

        cluster.info.policy = Policy { windows: vec!["Mon 00:00-24:00 Mars/Olympus".into()], ..Policy::default() };
        assert_eq!(on_start(&cluster, monday_noon).unwrap().until, None);
    }
}
