//! What a command that keeps running follows: the configuration, the policy files, and signals.

use std::collections::BTreeSet;
use std::time::Duration;

use gcs_capability::{AppliedConfig, ConnectorConfig, Error, Result, blocking};

use crate::host::{Host, apply};
use crate::terminal::Ui;

const CONFIG_INTERVAL: Duration = Duration::from_millis(500);

/// Connectors that are added, changed or removed while we serve take effect without a restart.
pub(super) async fn follow_configuration(
    host: &Host,
    ui: &Ui,
    mut applied: AppliedConfig,
    is_served: impl Fn(&ConnectorConfig) -> bool,
    drift_interval: Option<Duration>,
) {
    let (mut monitors, mut tenants) = (tokio::task::JoinSet::new(), BTreeSet::new());
    let mut complaint = None;
    loop {
        for tenant in applied.tenants().into_iter().filter(|it| tenants.insert(it.clone())) {
            let admin = host.admin.for_tenant(&tenant);
            if let Some(interval) = drift_interval {
                monitors.spawn(async move { admin.monitor(interval).await });
            }
        }
        tokio::time::sleep(CONFIG_INTERVAL).await;
        let file = host.file.clone();
        let following = async {
            let mut config = blocking(move || file.load()).await?;
            config.connectors.retain(|_, it| is_served(it));
            apply(&mut applied, &config, ui).await
        };
        complain_once(ui, "configuration", following.await, &mut complaint);
    }
}

pub(super) async fn follow_rules(host: &Host, ui: &Ui) {
    let mut complaint = host.rules_problem.clone();
    loop {
        tokio::time::sleep(CONFIG_INTERVAL).await;
        let rules = host.rules.clone();
        complain_once(ui, "policy", blocking(move || rules.load()).await, &mut complaint);
    }
}

fn complain_once(ui: &Ui, what: &str, followed: Result<()>, last: &mut Option<Error>) {
    let problem = followed.err();
    if let Some(error) = problem.as_ref().filter(|_| problem != *last) {
        ui.warn(&format!("the last good {what} stays in force: {error}"));
    }
    *last = problem;
}

pub(super) async fn asked_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminated) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminated.recv() => return,
            Ok(()) = tokio::signal::ctrl_c() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
