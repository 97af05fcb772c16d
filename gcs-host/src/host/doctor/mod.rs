//! Finding out why a home does not work.

mod connectors;
mod finding;
mod folder;
mod node;
mod services;

pub use finding::{Check, Fault};

use gcs_contract::ErrorKind;
use gcs_intermediary::blocking;

use super::builder::HostBuilder;
use crate::config::ConfigFile;
use crate::home::Home;

impl HostBuilder {
    /// Checks the home, its settings, store, clock, sandbox and policy, each connector and credential, and
    /// the services that it names. It runs no operation, though it starts programs and contacts providers.
    ///
    /// What depends on something that is broken is not checked.
    pub async fn diagnose(self) -> Vec<Check> {
        let path = self.path.clone();
        let first = blocking(move || {
            let mut checks = folder::check(&path);
            if checks.iter().all(|check| {
                !matches!(check.fault, Some(Fault::NoHome | Fault::HomeUnusable | Fault::KeyLost))
            }) {
                let config = ConfigFile::in_home(&path).load();
                // Opening the home would make an empty one.
                let is_store_lost = config.as_ref().is_ok_and(|config| config.store.is_none())
                    && Home::has_lost_store(&path);
                let read = config.and_then(|config| config.network.load());
                checks.push(Check::of(
                    "settings",
                    Fault::Settings,
                    read.map(|_| "gcs.toml is well formed".into()),
                ));
                if is_store_lost {
                    checks.push(Check::faulty("store", Fault::StoreLost, "store.db is missing"));
                }
            }
            Ok(checks)
        });
        let mut checks = first
            .await
            .unwrap_or_else(|error| vec![Check::failed("home", Fault::HomeUnusable, error)]);
        if checks.last().is_none_or(|check| check.subject != "settings" || check.fault.is_some()) {
            return checks;
        }

        let host = match self.open_idle().await {
            Ok(host) => host,
            Err(error) => {
                let (subject, fault) = match error.kind() {
                    ErrorKind::Integrity => ("key", Fault::KeyLost),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported => {
                        ("settings", Fault::Settings)
                    }
                    _ => ("store", node::fault_of_store(&error)),
                };
                checks.push(Check::failed(subject, fault, error));
                return checks;
            }
        };

        let store = node::store(&host).await;
        let has_store = store.fault.is_none();
        checks.push(store);
        checks.push(node::policy(&host));
        checks.push(node::sandbox(&host).await);
        if has_store {
            checks.push(node::clock(&host).await);
            checks.extend(connectors::check_all(&host).await);
            checks.extend(services::check_all(&host).await);
        }

        host.admin().shut_down().await;
        checks
    }
}
