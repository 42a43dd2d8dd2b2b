//! Whether a node would start from a file, and serve.
//!
//! The validator judges, with two reservations. It also reports mistakes that Kafka passes over, and it cannot see
//! what a start command adds with `--override`. So an error that the file shares with one that the node has served
//! with is no fault.

use kafconf_validator::{Finding, HIDDEN, Options, Platform, Release, Scope, Settings, Severity, catalog};

/// The oldest release that a node of ours can run.
const OLDEST: Release = Release::new(3, 6);

/// Why a node would not start from `file`, if it would not. `served` is a file with which it has served.
///
/// Without a `release`, the file passes if any release would take it: it may be written for the next upgrade.
pub fn start_fault(file: &Settings, served: Option<&Settings>, release: Option<Release>) -> Option<String> {
    let supported = catalog::releases().rev().filter(|release| *release >= OLDEST);
    let releases: Vec<Release> = release.map_or_else(|| supported.collect(), |release| vec![release]);
    let mut verdicts = Vec::new();
    for release in releases {
        let mut faults = start_errors(file, release);
        if faults.is_empty() {
            return None;
        }
        let harmless = served.map(|served| start_errors(served, release)).unwrap_or_default();
        faults.retain(|fault| !harmless.iter().any(|known| is_same(fault, file, known, served)));
        verdicts.push((harmless.len(), faults));
    }
    // The node runs one of the releases that have the least against the file that it served with.
    let (_, faults) = verdicts.into_iter().min_by_key(|(harmless, faults)| (*harmless, faults.len()))?;
    let first = faults.first()?;
    Some(match faults.len() {
        1 => first.message.clone(),
        count => format!("{} (and {} more)", first.message, count - 1),
    })
}

fn is_same(fault: &Finding, file: &Settings, known: &Finding, served: Option<&Settings>) -> bool {
    let same_value = fault.key.as_ref().is_none_or(|key| file.get(key) == served.and_then(|served| served.get(key)));
    (&fault.rule, &fault.key, &fault.message) == (&known.rule, &known.key, &known.message) && same_value
}

/// The validator's errors that stop a node. It gets the settings as Kafka reads them, so how they were written
/// does not count.
pub(crate) fn start_errors(file: &Settings, release: Release) -> Vec<Finding> {
    let mut own_keys = file.clone();
    own_keys.retain(|key, _| is_read_at_start(key, file, release));
    let options = Options { scope: Scope::Node, ..Options::shared(Platform::Kafka, release.into()) };
    let mut findings = kafconf_validator::check(kafconf_validator::render(&own_keys).as_bytes(), &options).findings;
    findings.retain(|finding| finding.severity == Severity::Error && finding.rule != "too-large");
    // The authorizer's own keys were left out above, so the super users only seem to be missing.
    findings.retain(|finding| finding.rule != "node-not-super-user");
    findings.retain(|finding| finding.key.as_ref().is_none_or(|key| !is_withheld(key, file)));
    findings
}

/// Kafka passes over keys that it does not define, and over those of a listener that the node does not have.
fn is_read_at_start(key: &str, file: &Settings, release: Release) -> bool {
    if let Some((listener, _)) = catalog::split_listener(key) {
        let listeners = file.get("listeners").map_or("PLAINTEXT://:9092", String::as_str);
        // A node reaches the controllers through the first of their listeners.
        let first_name = file.get("controller.listener.names").and_then(|names| names.split(',').next());
        let dialled = first_name.is_some_and(|name| name.trim().eq_ignore_ascii_case(listener));
        if !dialled && !listeners.to_ascii_lowercase().contains(&format!("{listener}://")) {
            return false;
        }
    }
    // With `zookeeper.connect`, a release without ZooKeeper says what is really wrong.
    catalog::key(release, key).is_some() || matches!(key, "config.providers" | "zookeeper.connect")
}

/// Whether the value, or the provider that it refers to, stayed on the node.
fn is_withheld(key: &str, file: &Settings) -> bool {
    let hides_providers = file.get("config.providers").is_some_and(|providers| providers == HIDDEN);
    file.get(key).is_some_and(|value| value == HIDDEN || (hides_providers && value.contains("${")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KRAFT: &str = "process.roles=broker,controller\nnode.id=1\ncontroller.quorum.voters=1@a:9093\n\
        listeners=PLAINTEXT://a:9092,CONTROLLER://a:9093\ncontroller.listener.names=CONTROLLER\nlog.dirs=/data\n";
    const ZOOKEEPER: &str = "broker.id=1\nzookeeper.connect=a:2181\n";

    fn fault(served: &str, added: &str, release: Option<Release>) -> Option<String> {
        let read = |text: &str| kafconf_validator::settings(text.as_bytes());
        start_fault(&read(&format!("{served}{added}")), Some(&read(served)), release)
    }

    #[test]
    fn what_stops_every_release_is_a_fault() {
        for served in [KRAFT, ZOOKEEPER] {
            for added in ["num.network.threads=three", "num.io.threads=8 # more", "log.cleaner.max.compaction.lag.ms=0"]
            {
                let key = added.split('=').next().unwrap();
                assert!(fault(served, added, None).is_some(), "{key}");
            }
            assert!(
                start_fault(&Settings::new(), Some(&kafconf_validator::settings(served.as_bytes())), None).is_some()
            );
        }
        assert!(fault(ZOOKEEPER, "zookeeper.session.timeout.ms=long", None).is_some());
    }

    #[test]
    fn mistakes_that_kafka_passes_over_are_no_fault() {
        for added in [
            "num.io.threads\u{FF1D}1",
            "allow.everyone.if.no.acl.found=yes",
            "listener.name.absent.num.network.threads=x",
            "vendor.key={{ template }}",
            "zookeeper.session.timeout.ms=long",
            "config.providers=[hidden]\nnum.io.threads=${env:THREADS}",
        ] {
            assert_eq!(fault(KRAFT, added, None), None, "{added}");
        }
    }

    #[test]
    fn the_keys_of_the_first_controller_listener_are_read_by_a_node_that_only_dials_it() {
        let file = Settings::from([("controller.listener.names".to_owned(), "NEW, OLD".to_owned())]);
        let is_read = |key| is_read_at_start(key, &file, Release::new(4, 2));
        assert!(is_read("listener.name.new.ssl.protocol") && !is_read("listener.name.old.ssl.protocol"));
    }

    #[test]
    fn a_file_passes_if_it_suits_the_release_or_with_none_known_any_release() {
        let added = "log.segment.bytes=100000";
        assert_eq!(fault(KRAFT, added, None), None);
        assert_eq!(fault(KRAFT, added, Some(Release::new(3, 9))), None);
        assert!(fault(KRAFT, added, Some(Release::new(4, 2))).is_some());
    }

    #[test]
    fn an_error_that_the_node_has_served_with_is_no_fault_and_hides_no_other() {
        let overridden = KRAFT.replace("node.id=1", "node.id=${ID}");
        assert_eq!(fault(&overridden, "num.io.threads=4", None), None);
        assert!(fault(&overridden, "num.io.threads=four", None).unwrap().contains("num.io.threads"));
    }
}
