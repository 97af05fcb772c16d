//! Checking each connector, and each credential that was given for one.

use gcs_contract::{ConnectorId, Error, ErrorKind, Pattern, Result, ReviewState, SecretLocation};

use super::finding::{Check, Fault};
use crate::host::handle::Host;

pub(super) async fn check_all(host: &Host) -> Vec<Check> {
    let mut checks = Vec::new();
    for (name, config) in &host.config().connectors {
        let subject = format!("connector {name}");
        let check = if config.disabled {
            Check::sound(subject, "it is disabled")
        } else {
            connector(host, name, &subject)
                .await
                .unwrap_or_else(|error| Check::failed(subject, fault_of(&error), error))
        };
        checks.push(check.about(name));
    }

    let credentials = host.admin().credentials();
    for record in credentials.list().await.unwrap_or_default() {
        let whose = record.terms.user.as_deref().unwrap_or("everyone");
        let subject = format!("credential of {} for {whose}", record.connector_id);
        let check = match credentials.check(&record).await {
            Ok(()) => Check::sound(subject, "its secret can be read"),
            Err(error) => Check::failed(subject, fault_of(&error), error),
        };
        checks.push(check.about(&record.connector_id));
    }
    checks
}

/// The first thing that is wrong with it, since the rest would mostly follow from that.
async fn connector(host: &Host, name: &ConnectorId, subject: &str) -> Result<Check> {
    let admin = host.admin();
    let faulty = |fault, detail: &str| Ok(Check::faulty(subject, fault, detail));
    if let Err(error) = host.connectors().attach(name).await {
        return Ok(Check::failed(subject, Fault::ConnectorSettings, error));
    }

    // In a team, each user connects their own account when they first need it.
    let records = admin.connectors().in_use();
    let references = records
        .iter()
        .filter(|record| record.connector_id == *name)
        .flat_map(|record| record.authority.credentials.values());
    let is_each_users = host.config().team.is_some()
        && references.map(|reference| &reference.location).any(|location| {
            matches!(location, SecretLocation::Broker | SecretLocation::Exchange(_))
        });

    let mut trial = admin.connectors().trial(name).await?;
    trial.causes.retain(|error| !is_each_users || error.kind() != ErrorKind::AuthorizationNeeded);
    if let Some(error) = trial.causes.into_iter().next() {
        return Err(error);
    }
    if admin.undiscovered().await?.contains(name) {
        return faulty(
            Fault::Undiscovered,
            "its settings are new or have changed since it was discovered",
        );
    }

    let mut entries = admin.list(&Pattern::connector(name)).await?.entries;
    entries.retain(|entry| entry.available);
    let running = entries.iter().filter(|entry| entry.state.runs()).count();
    match entries.iter().filter(|entry| entry.state == ReviewState::Suspended).count() {
        0 if running == 0 => faulty(Fault::Unapproved, "none of its contracts is approved"),
        0 => {
            Ok(Check::sound(subject, format!("approved contracts: {running} of {}", entries.len())))
        }
        suspended => faulty(
            Fault::Unapproved,
            &format!("contracts that changed and no longer run: {suspended}"),
        ),
    }
}

fn fault_of(error: &Error) -> Fault {
    match error.kind() {
        ErrorKind::SandboxUnavailable => Fault::NoSandbox,
        ErrorKind::Credential => Fault::SecretMissing,
        ErrorKind::AuthorizationNeeded | ErrorKind::Unauthorized => Fault::CredentialRefused,
        ErrorKind::Unavailable | ErrorKind::Timeout | ErrorKind::Provider => {
            Fault::ConnectorUnreachable
        }
        kind if kind.is_about_the_store() => Fault::StoreUnusable,
        _ => Fault::ConnectorSettings,
    }
}
