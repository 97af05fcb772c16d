//! `policy`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use gcs_capability::{
    CallRequest, Caller, CedarPolicy, Host, Pattern, PolicyEngine, PolicyFolder, ToolIntermediary,
    ToolProposal,
};
use serde_json::json;

use super::call::read_arguments;
use crate::arguments::Policy;
use crate::failure::Outcome;
use crate::format::count;
use crate::home::Location;
use crate::terminal::{Ui, plan};

pub(super) async fn run(home: &Location, ui: &Ui, action: Policy) -> Outcome {
    match action {
        Policy::Check { files } => {
            let files = match &files[..] {
                [] => {
                    let host = home.open().await?;
                    let files = host.policy().files()?;
                    warn_of_unknown_names(&host, ui, &files).await?;
                    files
                }
                _ => files
                    .iter()
                    .map(|path| Ok((path.display().to_string(), PolicyFolder::read_file(path)?)))
                    .collect::<Outcome<_>>()?,
            };
            let policy = CedarPolicy::new(files.iter().map(|(name, text)| (&**name, &**text)))?;
            let names = policy.rule_names();
            ui.result(
                &json!({ "ok": true, "rules": names, "policy_hash": policy.policy_hash() }),
                || {
                    format!(
                        "The policy is valid: {} in {}.",
                        count(names.len(), "rule"),
                        count(files.len(), "file")
                    )
                },
            );
        }
        Policy::Explain { id, args, user, role, session, model } => {
            let host = home.open_with_connectors(ui).await?;
            let sessions = host.admin().sessions().list().await?;
            if let Some(id) = session
                .as_ref()
                .filter(|id| !sessions.iter().any(|it| it.session.as_ref() == Some(*id)))
            {
                ui.warn(&format!("no session {id} holds private data"));
            }
            let mut caller = Caller::new(user.unwrap_or_else(|| host.user().to_owned()))
                .in_tenant(host.admin().tenant().clone())
                .with_model(model);
            (caller.roles, caller.session) = (role.into_iter().collect(), session.clone());
            let proposal =
                ToolProposal::new(id, read_arguments(args.as_deref(), &host.config().limits)?);
            let request = CallRequest::new(caller, proposal).dry_run();
            let outcome = host
                .tools()
                .call(if session.is_some() { request } else { request.in_session_of_its_own() })
                .await;
            let decision = match &outcome.dry_run {
                Some(dry_run) if dry_run.human_approval_required => "ask",
                Some(dry_run) if dry_run.dry_run_ok => "allow",
                _ => "deny",
            };
            ui.result(&json!({ "decision": decision, "dry_run": outcome.dry_run, "error": outcome.error }), || {
                let refused = || format!("It would not run: {}", outcome.error.as_ref().map_or("", |it| it.message()));
                outcome.dry_run.as_ref().map_or_else(refused, plan::dry_run)
            });
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Such a rule is valid and matches nothing, which for a `forbid` is not what its author believes.
async fn warn_of_unknown_names(
    host: &Host,
    ui: &Ui,
    files: &BTreeMap<String, String>,
) -> Outcome<()> {
    let entries = host.admin().list(&Pattern::all()).await?.entries;
    for (file, text) in files {
        for (id, _) in text.split("Capability::\"").skip(1).filter_map(|it| it.split_once('"')) {
            if entries.iter().all(|it| it.contract.capability_id != id) {
                let meant = host.admin().catalog().similar(id).await?.into_iter().next();
                let hint = meant.map(|it| format!("; did you mean {it}?")).unwrap_or_default();
                ui.warn(&format!("{file} names {id}, which is not in the catalog{hint}"));
            }
        }
    }
    Ok(())
}
