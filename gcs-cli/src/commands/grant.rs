//! `grant`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use gcs_capability::policy::{FlowDestination, GrantTerms, StandingGrant};
use gcs_capability::{
    CatalogEntry, Clock, ConnectorId, ErrorKind, Host, NetworkAccess, Pattern, SystemClock,
};
use serde_json::{Value, json};

use super::call::read_arguments;
use super::selection::some_matching;
use crate::arguments::{Grant, GrantAction};
use crate::failure::{Failure, Outcome};
use crate::format::grant::{allowance, bounds};
use crate::format::joined;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::table;

pub(super) async fn run(home: &Location, ui: &Ui, options: Grant) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    match options.action {
        None => give(&host, ui, options).await?,
        Some(GrantAction::List) => {
            let grants = host.admin().grants().list().await?;
            let row = |it: &StandingGrant| {
                [it.grant_id.clone(), allowance(it), bounds(&it.terms), it.granted_by.clone()]
            };
            ui.result(&grants, || {
                if grants.is_empty() {
                    "No grant stands.".into()
                } else {
                    table(["ID", "ALLOWS", "BOUNDS", "BY"], grants.iter().map(row))
                }
            });
        }
        Some(GrantAction::Revoke { id }) => {
            host.admin().grants().revoke(&id, &host.reviewer()).await?;
            ui.result(&json!({ "revoked": id }), || format!("Revoked the grant {id}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn give(host: &Host, ui: &Ui, options: Grant) -> Outcome<()> {
    let mut entries = Vec::new();
    if let Some(pattern) = &options.pattern {
        entries = some_matching(host, ui, pattern).await?.entries;
        entries.retain(|entry| entry.state.runs());
        if entries.is_empty() {
            return Err(Failure::new(
                ErrorKind::NotApproved,
                format!("no contract that matches {pattern} is approved"),
            ));
        }
    }
    let known = |name: &str| {
        let name = name.parse()?;
        host.connectors().config(&name).map(|_| name)
    };
    let mut terms = GrantTerms::default();
    terms.source = options.from.map(|name| known(name.as_str())).transpose()?;
    if let Some(to) = &options.to {
        let Ok(destination) = to.parse::<FlowDestination>() else {
            return Err(Failure::usage(
                "--to takes an origin such as https://example.com, connector:NAME, or model",
            ));
        };
        if let Some(name) = destination.connector_id() {
            check_reaches_anywhere(host, &known(name.as_str())?).await?;
        }
        terms.destination = Some(destination);
    }
    terms.user =
        (!options.everyone).then(|| options.user.unwrap_or_else(|| host.user().to_owned()));
    (terms.session, terms.reads_only) = (options.session, options.reads_only);
    terms.expires_at_ms =
        options.time.map(|time| SystemClock.now_ms().saturating_add(time.as_millis() as u64));
    terms.arguments = match read_arguments(options.args.as_deref(), &host.config().limits)? {
        Value::Object(arguments) => arguments,
        _ if options.args.is_none() => Default::default(),
        _ => return Err(Failure::usage("--args must be a JSON object")),
    };
    let grant = host.admin().grants().give(&entries, terms, &host.reviewer()).await?;
    ui.result(&grant, || {
        format!("Granted {} ({}), as {}.", allowance(&grant), bounds(&grant.terms), grant.grant_id)
    });
    let sends_private_data_back = |it: &&CatalogEntry| {
        let contract = &it.contract;
        !contract.is_read()
            && contract.privacy.default_scope.is_private()
            && contract.execution.network != NetworkAccess::None
    };
    if let Some(entry) =
        entries.iter().find(sends_private_data_back).filter(|_| grant.terms.destination.is_none())
    {
        let from = &entry.contract.provider.connector_id;
        let declared = entry.contract.execution.destinations.first();
        let to = declared.map_or(FlowDestination::connector(from), FlowDestination::origin);
        ui.note(&format!("Results of {from} are private, so a write after one still asks, unless that flow is granted too: --from {from} --to {to}"));
    }
    Ok(())
}

/// Flows to any other connector are named by origin, so such a grant would never apply.
async fn check_reaches_anywhere(host: &Host, name: &ConnectorId) -> Outcome<()> {
    let entries = host.admin().list(&Pattern::connector(name)).await?.entries;
    let all = || entries.iter().map(|it| &it.contract.execution);
    if all().any(|it| it.network == NetworkAccess::Unrestricted) {
        return Ok(());
    }
    let origins: BTreeSet<_> =
        all().flat_map(|it| &it.destinations).map(|it| it.origin()).collect();
    Err(Failure::usage(match origins.is_empty() {
        true => format!("{name} uses no network, so data needs no grant to go there"),
        false => format!("{name} reaches only {}, so give that origin to --to", joined(origins)),
    }))
}
