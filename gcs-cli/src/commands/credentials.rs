//! `credentials` and `login`.

use std::io::Read;
use std::process::ExitCode;

use gcs_capability::{
    Clock, Connector, ConnectorId, ConnectorKinds, CredentialRecord, CredentialReference,
    CredentialTerms, Error, ErrorKind, LoginFlow, LoginPrompt, NewCredential, OAuthSettings,
    SecretKeeping, SecretLocation, SecretString, SystemClock, blocking,
};
use serde_json::json;

use super::settings::{absolute_text, secret_variable};
use crate::arguments::{Binding, Credentials, Login, SecretStore};
use crate::failure::{Failure, Outcome};
use crate::host::{Host, Location};
use crate::terminal::Ui;
use crate::terminal::text::table;
use crate::words::standing;
use crate::words::{count, joined};

const DAY_MS: u64 = 24 * 3_600_000;
const MAX_SECRET_BYTES: u64 = 64 << 10;

pub(super) async fn run(home: &Location, ui: &Ui, action: Credentials) -> Outcome {
    let host = home.open()?;
    match action {
        Credentials::List => list(&host, ui).await?,
        Credentials::Set { binding, from_env, from_file, scope, command } => {
            let (mut new, is_first) = prepare(&host, binding).await?;
            new.terms.scopes = scope.into_iter().collect();
            let location = match (from_env, from_file) {
                (Some(name), _) => {
                    Some(SecretLocation::Env(secret_variable(ui, "--from-env", name)?))
                }
                (_, Some(path)) => Some(SecretLocation::File(absolute_text(&path)?.into())),
                _ => (!command.is_empty()).then_some(SecretLocation::Command(command)),
            };
            let record = match location {
                Some(location) => {
                    host.admin.set_secret_location(&new, location, &host.reviewer()).await
                }
                None => {
                    host.admin
                        .set_secret(
                            &new,
                            ask_secret(ui, new.connector_id.as_str()).await?,
                            &host.reviewer(),
                        )
                        .await
                }
            };
            conclude(&host, ui, &record.map_err(advise)?, is_first).await?;
        }
        Credentials::Revoke { connector, name, user } => {
            let mut all = host.admin.credentials().await?;
            all.retain(|it| {
                it.connector_id == connector
                    && name.as_ref().is_none_or(|name| it.name == *name)
                    && (user.is_none() || it.terms.user == user)
            });
            if all.is_empty() {
                return Err(Failure::new(
                    ErrorKind::NotFound,
                    format!(
                        "no such credential was given to {connector}; one that gcs.toml names is removed there"
                    ),
                ));
            }
            for record in &all {
                host.admin
                    .revoke_credential(record, &host.reviewer())
                    .await?
                    .unfinished
                    .inspect(|trouble| ui.warn(trouble.message()));
            }
            ui.result(&json!({ "revoked": all }), || {
                format!("Revoked {}.", count(all.len(), "credential"))
            });
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(host: &Host, ui: &Ui) -> Outcome<()> {
    let made = host.config.connectors.iter().map(|(id, it)| ConnectorKinds::builtin().make(id, it));
    let records = made.flatten().map(|connector| connector.record());
    let rows = standing::credentials(&host.admin.credentials().await?, records);
    let header = ["CONNECTOR", "NAME", "USER", "KEPT IN", "EXPIRES", "SCOPES"];
    ui.result(&rows, || table(header, rows.iter().map(standing::Credential::cells)));
    Ok(())
}

pub(super) async fn login(home: &Location, ui: &Ui, login: Login) -> Outcome {
    let host = home.open()?;
    let (new, is_first) = prepare(&host, login.binding).await?;
    let mut settings = OAuthSettings::default();
    let secret = login
        .client_secret_env
        .map(|name| secret_variable(ui, "--client-secret-env", name))
        .transpose()?;
    (settings.client_id, settings.client_secret) =
        (login.client_id, secret.map(SecretLocation::Env));
    (settings.issuer, settings.resource, settings.client_metadata_url) =
        (login.issuer, login.resource, login.client_metadata_url);
    settings.scopes =
        login.scope.iter().flat_map(|it| it.split_whitespace()).map(Into::into).collect();
    let flow = match (login.device, login.client_credentials) {
        (true, _) => LoginFlow::Device,
        (_, true) => LoginFlow::ClientCredentials,
        _ => LoginFlow::Browser(login.port),
    };
    let prompt = |LoginPrompt { url, user_code, scopes, .. }| {
        if !scopes.is_empty() {
            ui.note(&format!("Asking for: {}", joined(&scopes)));
        }
        ui.note(&format!(
            "Sign in at {url}{}",
            user_code.map(|code| format!("\nwith the code {code}")).unwrap_or_default()
        ));
        if !login.no_browser
            && !login.device
            && (ui.is_interactive() || std::env::var_os("BROWSER").is_some())
        {
            // A browser in the terminal would not return until it is closed.
            std::thread::spawn(move || webbrowser::open(&url));
        }
    };
    let record =
        host.admin.log_in(&new, flow, settings, &host.reviewer(), prompt).await.map_err(advise)?;
    conclude(&host, ui, &record, is_first).await.map(|()| ExitCode::SUCCESS)
}

/// Attaches the connector, and says whether it had no credential at all until now.
async fn prepare(host: &Host, binding: Binding) -> Outcome<(NewCredential, bool)> {
    let id = binding.connector;
    let mut config =
        host.config.connectors.get(&id).ok_or_else(|| host.unknown_connector(&id))?.clone();
    let authority = ConnectorKinds::builtin().make(&id, &config)?.record().authority;
    let is_first = authority.credentials.is_empty();
    if is_first {
        config.set("credential", &CredentialReference::brokered())?;
    }
    let connector = ConnectorKinds::builtin().make(&id, &config).map_err(|_| {
        Failure::usage(format!("{id} takes no credential; a program is given one by secret_env = {{ NAME = \"broker\" }} in gcs.toml"))
    })?;
    // Only its contracts say where a described API's credential goes.
    if is_first && authority.destinations.is_empty() {
        host.admin.add_connector(connector).await?;
    } else {
        host.admin.attach_connector(connector).await?;
    }
    let mut terms = CredentialTerms::default();
    terms.user = (!binding.everyone).then(|| binding.user.unwrap_or_else(|| host.user.clone()));
    terms.expires_at_ms =
        binding.expires_in.map(|days| SystemClock.now_ms() + u64::from(days) * DAY_MS);
    (terms.workspace, terms.capabilities) = (binding.workspace, binding.only);
    let mut new = NewCredential::new(id, terms);
    (new.name, new.keeping) = (binding.name, keeping(host, binding.secret_store));
    Ok((new, is_first))
}

async fn conclude(host: &Host, ui: &Ui, record: &CredentialRecord, is_first: bool) -> Outcome<()> {
    let id: &ConnectorId = &record.connector_id;
    if is_first {
        host.file.set(id, "credential", &CredentialReference::brokered())?;
    }
    let is_shared = |it: &CredentialRecord| {
        it.connector_id == *id && it.name == record.name && it.terms.user.is_none()
    };
    if record.terms.user.is_some() && host.admin.credentials().await?.iter().any(is_shared) {
        ui.warn(
            "other users and discovery go on with the one for everybody; --everyone replaces that",
        );
    }
    let mut proposed = Vec::new();
    if host.admin.undiscovered().await?.contains(id) {
        match ui.busy(&format!("Discovering {id}"), host.admin.discover(id)).await {
            Ok(report) => proposed = [report.proposed, report.changed].concat(),
            Err(error) => ui.warn(&format!("what {id} offers is not known yet: {error}")),
        }
    }
    host.admin.shut_down().await;
    ui.result(&json!({ "credential": record, "proposed": proposed }), || {
        format!("The credential of {id} is in {}.", record.location)
    });
    if !proposed.is_empty() {
        ui.note(&format!("{} for `gcs review`.", count(proposed.len(), "contract")));
    }
    Ok(())
}

pub(super) fn keeping(host: &Host, store: SecretStore) -> SecretKeeping {
    match store {
        SecretStore::Keychain => SecretKeeping::Keychain,
        SecretStore::File => SecretKeeping::Folder(host.file.path().with_file_name("secrets")),
    }
}

pub(super) fn advise(error: Error) -> Error {
    let is_keychain =
        error.kind() == ErrorKind::Credential && error.message().starts_with("the keychain");
    let advice = if is_keychain {
        "; with --secret-store file, it is kept unencrypted in a file that only you can read"
    } else {
        ""
    };
    error.clone().with_message(format!("{error}{advice}"))
}

pub(super) async fn ask_secret(ui: &Ui, what: &str) -> gcs_capability::Result<SecretString> {
    let question = ui.is_interactive().then(|| format!("The secret for {what}: "));
    blocking(move || {
        let mut text = String::new();
        let read = match question {
            Some(question) => rpassword::prompt_password(question).map(|typed| text = typed),
            None => std::io::stdin().take(MAX_SECRET_BYTES + 1).read_to_string(&mut text).map(drop),
        };
        read.map_err(|error| Error::invalid(format!("cannot read the secret: {error}")))?;
        if text.len() as u64 > MAX_SECRET_BYTES {
            Err(Error::invalid("a secret has at most 64 KiB"))
        } else {
            Ok(text.trim().into())
        }
    })
    .await
}
