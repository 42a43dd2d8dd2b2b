//! Adding, listing, testing and removing monitors.

use kafconf_openapi::{Monitor, MonitorResult, MonitorTest, NewMonitor, Page, PageQuery, Role, limits, phrases};
use kafconf_planner::SignalState;
use kafconf_registry::{MonitorRecord, now};

use super::endpoint::Endpoint;
use crate::clusters::stored::find;
use crate::input::{check_name, check_text};
use crate::{Caller, Engine, Error, Result, quote};

/// Each is asked every second of a bake.
const MOST_MONITORS: usize = 32;

impl Engine {
    /// Only admins may, as the service will call whatever address they name.
    pub async fn add_monitor(&self, caller: &Caller, cluster: &str, new: NewMonitor) -> Result<Monitor> {
        let event = caller.event("monitor.add", &new.name).on_cluster(cluster);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Admin, cluster)?;
            check_name(&new.name)?;
            let endpoint = Endpoint::of_new(&new)?;
            check_query(&new)?;
            let info = Monitor {
                name: new.name.clone(),
                url: None,
                query: new.query.clone(),
                min: new.min,
                max: new.max,
                advisory: new.advisory,
                has_credentials: new.header.is_some() || new.basic_auth.is_some(),
                created_at: now(),
            };

            let mut transaction = self.registry.write().await?;
            let sealed_endpoint = self.seal_endpoint(&find(&mut transaction, cluster).await?, &info.name, &endpoint)?;
            require_room(&transaction.monitors(cluster).await?, cluster, &info.name)?;
            transaction.put_monitor(cluster, &MonitorRecord { info: info.clone(), sealed_endpoint }).await?;
            let advisory = if info.advisory { "; advisory" } else { "" };
            let detail = format!("well while {}{advisory}", phrases::monitor_condition(&info));
            transaction.audit(&event.clone().detail(detail)).await?;
            transaction.commit().await?;
            Ok(Monitor { url: Some(endpoint.shown_url()?), ..info })
        })
        .await
    }

    /// By name. Only admins see their addresses.
    pub async fn monitors(&self, caller: &Caller, cluster: &str, page: &PageQuery) -> Result<Page<Monitor>> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let Page { items, next_cursor } = self.registry.read().await?.monitor_page(&cluster.info.name, page).await?;
        let is_admin = caller.require(Role::Admin).is_ok();
        let shown = |mut monitor: MonitorRecord| {
            // One that no key opens must still be listed, to be removed.
            if is_admin && let Ok(endpoint) = self.open_endpoint(&cluster, &monitor) {
                monitor.info.url = endpoint.shown_url().ok();
            }
            monitor.info
        };
        Ok(Page { items: items.into_iter().map(shown).collect(), next_cursor })
    }

    /// Asks each monitor now.
    pub async fn test_monitors(&self, caller: &Caller, cluster: &str) -> Result<MonitorTest> {
        let event = caller.event("monitor.test", cluster).on_cluster(cluster);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, cluster).await?;
            let mut monitors = Vec::new();
            for monitor in self.ask_monitors(&cluster).await? {
                let Some(reading) = monitor.latest else { continue };
                let (name, advisory) = (monitor.name, monitor.advisory);
                monitors.push(MonitorResult { name, advisory, state: reading.state, detail: reading.detail });
            }
            let well = monitors.iter().all(|monitor| monitor.advisory || monitor.state == SignalState::Well);
            self.record(&event.clone().detail(if well { "well" } else { "not well" })).await?;
            Ok(MonitorTest { well, monitors })
        })
        .await
    }

    /// A running rollout stops asking it, which is the way out of a pause for one that is broken.
    pub async fn remove_monitor(&self, caller: &Caller, cluster: &str, name: &str) -> Result<()> {
        let event = caller.event("monitor.remove", name).on_cluster(cluster);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Admin, cluster)?;
            let mut transaction = self.registry.write().await?;
            find(&mut transaction, cluster).await?;
            if !transaction.delete_monitor(cluster, name).await? {
                return Err(Error::UnknownMonitor { cluster: cluster.to_owned(), name: name.to_owned() });
            }
            transaction.audit(&event).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}

fn check_query(new: &NewMonitor) -> Result<()> {
    check_text("query", new.query.as_deref(), limits::DESCRIPTION_CHARS)?;
    if new.prometheus.is_none() {
        if new.query.is_some() || new.min.is_some() || new.max.is_some() {
            return Err(Error::bad_request("`query`, `min` and `max` go with `prometheus`, not with `url`"));
        }
        return Ok(());
    }
    if new.query.as_deref().is_none_or(|query| query.trim().is_empty()) {
        return Err(Error::bad_request("`prometheus` needs a `query`"));
    }
    match (new.min, new.max) {
        (Some(min), Some(max)) if min > max => {
            Err(Error::bad_request("`min` is above `max`, so nothing would be well"))
        }
        _ => Ok(()),
    }
}

fn require_room(monitors: &[MonitorRecord], cluster: &str, name: &str) -> Result<()> {
    if monitors.iter().any(|monitor| monitor.info.name == name) {
        let message = format!("`{cluster}` has a monitor {} already; remove it first", quote(name));
        return Err(Error::conflict("monitor-exists", message));
    }
    if monitors.len() >= MOST_MONITORS {
        let message =
            format!("a cluster is limited to {MOST_MONITORS} monitors; remove one, or join queries with `or`");
        return Err(Error::conflict("too-many-monitors", message));
    }
    Ok(())
}
