//! `grant`.

use std::process::ExitCode;

use gcs_capability::{Clock, ErrorKind, Flow, GrantTerms, StandingGrant, SystemClock, is_url};
use serde_json::{Value, json};

use super::call::read_arguments;
use super::selection::some_matching;
use crate::arguments::{Grant, GrantAction};
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location};
use crate::terminal::Ui;
use crate::terminal::text::table;
use crate::words::standing::{bounds, what};

pub(super) async fn run(home: &Location, ui: &Ui, options: Grant) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    match options.action {
        None => give(&host, ui, options).await?,
        Some(GrantAction::List) => {
            let grants = host.admin.grants().await?;
            let row = |it: &StandingGrant| {
                [it.grant_id.clone(), what(it), bounds(&it.terms), it.granted_by.clone()]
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
            host.admin.revoke_grant(&id, &host.reviewer()).await?;
            ui.result(&json!({ "revoked": id }), || format!("Revoked the grant {id}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn give(host: &Host, ui: &Ui, options: Grant) -> Outcome<()> {
    let mut entries = Vec::new();
    if let Some(pattern) = &options.pattern {
        entries = some_matching(host, ui, pattern).await?;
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
        if host.config.connectors.contains_key(&name) {
            Ok(name)
        } else {
            Err(host.unknown_connector(&name))
        }
    };
    let mut terms = GrantTerms::default();
    terms.source = options.from.map(|name| known(name.as_str())).transpose()?;
    terms.destination = match options.to {
        Some(to) if to != Flow::MODEL && !is_url(&to) => {
            let name = to.strip_prefix("connector:").ok_or_else(|| {
                Failure::usage(
                    "--to takes an origin such as https://example.com, connector:NAME, or model",
                )
            })?;
            known(name).map(|_| Some(to.clone()))?
        }
        to => to,
    };
    terms.user = (!options.everyone).then(|| options.user.unwrap_or_else(|| host.user.clone()));
    (terms.session, terms.reads_only) = (options.session, options.reads_only);
    terms.expires_at_ms =
        options.time.map(|time| SystemClock.now_ms().saturating_add(time.as_millis() as u64));
    terms.arguments = match read_arguments(options.args.as_deref(), &host.config.limits)? {
        Value::Object(arguments) => arguments,
        _ if options.args.is_none() => Default::default(),
        _ => return Err(Failure::usage("--args must be a JSON object")),
    };
    let grant = host.admin.give_grant(&entries, terms, &host.reviewer()).await?;
    ui.result(&grant, || {
        format!("Granted {} ({}), as {}.", what(&grant), bounds(&grant.terms), grant.grant_id)
    });
    Ok(())
}
