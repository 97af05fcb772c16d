//! What a command that keeps running follows: the configuration, the policy files, and signals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gcs_capability::{ConnectorConfig, ConnectorId};

use crate::host::Host;
use crate::terminal::Ui;

const CONFIG_INTERVAL: Duration = Duration::from_millis(500);

/// Connectors that are added, changed or removed while we serve take effect without a restart.
pub(super) async fn follow_configuration(
    host: &Host,
    ui: &Ui,
    mut current: BTreeMap<ConnectorId, ConnectorConfig>,
    is_served: impl Fn(&ConnectorConfig) -> bool,
    drift_interval: Option<Duration>,
) {
    let (mut groups, mut complaint) = (host.config.groups.clone(), None);
    let (mut monitors, mut tenants) = (tokio::task::JoinSet::new(), BTreeSet::new());
    loop {
        for tenant in
            current.values().map(|it| &it.tenant).filter(|it| tenants.insert((*it).clone()))
        {
            let admin = host.admin.for_tenant(tenant);
            if let Some(interval) = drift_interval {
                monitors.spawn(async move { admin.monitor(interval).await });
            }
        }
        tokio::time::sleep(CONFIG_INTERVAL).await;
        let file = host.file.clone();
        let wanted =
            match gcs_capability::blocking(move || file.load()).await.and_then(|mut config| {
                config.connectors.retain(|_, it| is_served(it));
                for tenant in
                    config.connectors.values().map(|it| &it.tenant).collect::<BTreeSet<_>>()
                {
                    host.admin.for_tenant(tenant).set_budgets(config.budgets.clone())?;
                }
                if config.groups != groups {
                    host.admin.set_groups(config.groups.clone())?;
                    groups = config.groups;
                }
                Ok(config.connectors)
            }) {
                Ok(connectors) => connectors,
                Err(error) => {
                    if complaint.replace(error.clone()).as_ref() != Some(&error) {
                        ui.warn(&format!("the last good configuration stays in force: {error}"));
                    }
                    continue;
                }
            };
        for (name, config) in
            current.iter().filter(|(name, config)| wanted.get(*name) != Some(config))
        {
            host.admin.for_tenant(&config.tenant).detach_connector(name).await;
        }
        for (name, config) in
            wanted.iter().filter(|(name, config)| current.get(*name) != Some(config))
        {
            host.attach_or_warn(ui, name, config).await;
        }
        (current, complaint) = (wanted, None);
    }
}

pub(super) async fn follow_rules(host: &Host, ui: &Ui) {
    let (mut last, mut complaint) = (None, host.rules_problem.clone());
    loop {
        tokio::time::sleep(CONFIG_INTERVAL).await;
        let (rules, known) = (host.rules.clone(), last.take());
        let following = gcs_capability::blocking(move || {
            let files = rules.read()?;
            if known.as_ref() != Some(&files) {
                rules.adopt(&files)?;
            }
            Ok(files)
        });
        match following.await {
            Ok(files) => (last, complaint) = (Some(files), None),
            Err(error) if complaint.replace(error.clone()).as_ref() != Some(&error) => {
                ui.warn(&format!("the last good policy stays in force: {error}"));
            }
            Err(_) => {}
        }
    }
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
