//! Hooks. That of the stand-in host runs while the file `slow` exists, and fails with the text of the file `bad`.

use kafconf_planner::HookState;
use rustix::process::{Pid, Signal, kill_process_group};

use super::*;

impl Host {
    /// An agent in the middle of a slow hook.
    async fn in_a_hook(&self) -> Running {
        self.write("slow", "");
        let agent = self.run().await;
        let report = agent
            .restart_with_hook("patch", "a", |report| report.hook.is_some() && !self.read("wrapper").is_empty())
            .await;
        assert_eq!((report.hook, report.process), (Some(HookState::Running), Reported::Stopping));
        agent
    }

    async fn kill_the_hook(&self) {
        let wrapper = Pid::from_raw(self.read("wrapper").trim().parse().unwrap()).unwrap();
        kill_process_group(wrapper, Signal::KILL).unwrap();
        // Its lock goes only once it has.
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

#[tokio::test]
async fn a_hook_runs_once_between_stop_and_start_even_across_agents() {
    let host = Host::new();
    host.in_a_hook().await.kill().await;
    let agent = host.run().await;
    agent.restart_with_hook("patch", "a", |report| report.hook == Some(HookState::Running)).await;
    assert_eq!(host.read("calls"), "stop\nhook\n");
    host.remove("slow");
    let report = agent.restart_with_hook("patch", "a", restarted).await;
    assert_eq!((report.hook, host.read("calls").as_str()), (Some(HookState::Done), "stop\nhook\nstart\n"));
    assert_eq!(report.hooks, ["patch"]);
}

#[tokio::test]
async fn a_failed_hook_leaves_kafka_stopped_and_the_next_agent_still_has_its_output() {
    let host = Host::new();
    host.add_to_base("ssl.key.password=hunter2");
    host.write("bad", "no space left for hunter2\n");
    let agent = host.run().await;
    agent.restart_with_hook("patch", "a", |report| report.process == Reported::Stopped).await;
    agent.kill().await;
    let agent = host.run().await;
    let report = agent.until(|_| true).await;
    assert_eq!((report.hook, report.process), (Some(HookState::Failed), Reported::Stopped));
    assert_eq!(report.error.unwrap(), "the hook `patch` has failed with status 3\nno space left for [hidden]");

    host.remove("bad");
    let report = agent.restart_with_hook("patch", "b", restarted).await;
    assert_eq!((report.error, host.read("calls").as_str()), (None, "stop\nhook\nhook\nstart\n"));
}

#[tokio::test]
async fn after_a_reboot_kafka_is_started_once_by_whoever_comes_first() {
    for starts_at_boot in [false, true] {
        let host = Host::new();
        host.in_a_hook().await.kill().await;
        host.kill_the_hook().await;
        if starts_at_boot {
            host.write("up", "");
        }
        let report = host.run().await.until(restarted).await;
        assert_eq!(report.hook, Some(HookState::Unwitnessed));
        assert_eq!(host.read("calls"), if starts_at_boot { "stop\nhook\n" } else { "stop\nhook\nstart\n" });
    }
}

#[tokio::test]
async fn a_hook_that_is_killed_while_its_agent_lives_has_failed() {
    let host = Host::new();
    let agent = host.in_a_hook().await;
    host.kill_the_hook().await;
    let report = agent.until(|report| report.hook != Some(HookState::Running)).await;
    assert_eq!((report.hook, host.read("calls").as_str()), (Some(HookState::Failed), "stop\nhook\n"));
}

#[tokio::test]
async fn a_hook_that_the_agent_lacks_stops_nothing() {
    let host = Host::new();
    let report = host.run().await.restart_with_hook("other", "a", |report| report.error.is_some()).await;
    assert_eq!((report.restart, host.read("calls")), (None, String::new()));
}

#[tokio::test]
async fn an_edit_of_the_config_file_during_a_hook_does_not_reach_kafka() {
    let host = Host::new();
    let agent = host.in_a_hook().await;
    host.write("config", &format!("{}log.retention.hours=1\n", host.read("config")));
    host.remove("slow");
    agent.until(|_| !host.read("read").is_empty()).await;
    assert_eq!(host.read("read"), host.read("base"));
}

#[tokio::test]
async fn a_hook_that_starts_kafka_and_then_fails_keeps_its_output() {
    let host = Host::new();
    let agent = host.in_a_hook().await;
    host.write("up", "");
    host.write("bad", "disk full\n");
    host.remove("slow");
    let report = agent.until(|report| report.process == Reported::Running).await;
    assert!(report.hook == Some(HookState::Failed) && report.error.unwrap().contains("disk full"));
}
