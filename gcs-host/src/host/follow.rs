//! Following changes to `gcs.toml` and the policy files.

use std::collections::BTreeSet;
use std::time::Duration;

use gcs_contract::Error;
use gcs_intermediary::blocking;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::state::HostState;
use super::warning::Warning;

/// How often the files are read. Other processes change them, and tell nobody.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Reloads `gcs.toml` for ever. With a `drift_interval`, it also monitors each tenant that has a connector.
pub(super) async fn follow_config(
    state: &HostState,
    drift_interval: Option<Duration>,
    warn: &impl Fn(Warning),
) {
    // The monitors end when this is dropped, with the future.
    let mut monitors = JoinSet::new();
    let mut monitored = BTreeSet::new();

    loop {
        if let Some(interval) = drift_interval {
            let tenants = state.applied.lock().await.tenants();
            for tenant in tenants {
                let admin = state.admin.for_tenant(&tenant);
                if monitored.insert(tenant) {
                    monitors.spawn(async move { admin.monitor(interval).await });
                }
            }
        }

        tokio::time::sleep(POLL_INTERVAL).await;
        reload_config(state).await.into_iter().for_each(warn);
    }
}

/// Reloads the policy files for ever.
pub(super) async fn follow_policy(state: &HostState, warn: &impl Fn(Warning)) {
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        if let Some(warning) = reload_policy(state).await {
            warn(warning);
        }
    }
}

/// Puts `gcs.toml` in force, and returns what is newly wrong with it.
pub(super) async fn reload_config(state: &HostState) -> Vec<Warning> {
    let (mut warnings, problem) = match state.apply_config().await {
        Ok(warnings) => (warnings, None),
        Err(error) => (Vec::new(), Some(error)),
    };

    if let Some(error) = if_new(problem, &state.config_problem) {
        warnings.push(Warning::ConfigRefused { error });
    }
    warnings
}

/// Puts the policy files in force, and returns what is newly wrong with them.
pub(super) async fn reload_policy(state: &HostState) -> Option<Warning> {
    let policy = state.policy.clone();
    let problem = blocking(move || policy.load()).await.err();

    let error = if_new(problem, &state.policy_problem)?;
    Some(Warning::PolicyRefused { error })
}

/// Records `problem` as the `last` one, and returns it unless it was that already.
fn if_new(problem: Option<Error>, last: &Mutex<Option<Error>>) -> Option<Error> {
    let before = std::mem::replace(&mut *last.lock(), problem.clone());
    if problem == before { None } else { problem }
}
