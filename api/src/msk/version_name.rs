//! A cluster's Kafka version in MSK's spelling.

use kafconf_planner::ClusterStatus;
use kafconf_validator::{Mode, Release, msk};

/// MSK's name for what a cluster runs, which tells its mode too.
pub fn of(status: &ClusterStatus) -> Option<String> {
    let release: Release = status.kafka_version.as_ref()?.parse().ok()?;
    if status.mode != Some(Mode::Zookeeper) {
        return Some(format!("{release}.x.kraft"));
    }
    let mut listed = msk::versions().map(|(version, _)| version);
    let found = listed.find(|version| !version.ends_with(".kraft") && version.parse() == Ok(release));
    Some(found.map_or(format!("{release}.x"), str::to_owned))
}
