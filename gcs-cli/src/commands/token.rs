//! `token`.

use std::process::ExitCode;

use gcs_capability::admin::TokenRecord;
use gcs_capability::{Caller, ExposeSecret};
use serde_json::json;

use crate::arguments::Token;
use crate::failure::Outcome;
use crate::format::{count, joined, time};
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::table;

const DAY_MS: u64 = 24 * 3_600_000;

pub(super) async fn run(home: &Location, ui: &Ui, action: Token) -> Outcome {
    let host = home.open().await?;
    let tokens = host.admin().tokens();
    match action {
        Token::Create { user, role, expires_in } => {
            let caller = role.into_iter().fold(
                Caller::new(user.unwrap_or_else(|| host.user().to_owned())),
                Caller::with_role,
            );
            let (record, secret) =
                tokens.create(caller, expires_in.map(|days| u64::from(days) * DAY_MS)).await?;
            let (id, secret) = (&record.token_id, secret.expose_secret());
            ui.result(&json!({ "token": secret, "token_id": id, "caller": record.caller }), || {
                secret.to_owned()
            });
            ui.note(&format!(
                "This is token {id} of {}. It is not shown again.",
                record.caller.user
            ));
        }
        Token::List => {
            let all = tokens.list().await?;
            let row = |it: &TokenRecord| {
                let expiry = it.expires_at_ms.map_or_else(|| "never".into(), time);
                [
                    it.token_id.clone(),
                    it.caller.user.clone(),
                    time(it.created_at_ms),
                    expiry,
                    joined(&it.caller.roles),
                ]
            };
            ui.result(&all, || {
                table(["ID", "USER", "CREATED", "EXPIRES", "ROLES"], all.iter().map(row))
            });
        }
        Token::Revoke { id } => {
            let revoked = tokens.revoke(&id).await?;
            ui.result(&json!({ "revoked": revoked }), || {
                format!("Revoked {}.", count(revoked.len(), "token"))
            });
        }
    }
    Ok(ExitCode::SUCCESS)
}
