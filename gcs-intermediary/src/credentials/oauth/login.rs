//! Signing in: working out the server, client and scopes, and then running one of the flows.

use std::collections::BTreeSet;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, OAuthSettings, Result, SecretLocation};
use secrecy::{ExposeSecret, SecretString};

use super::challenge::Challenge;
use super::discovery::AuthServer;
use super::entra;
use super::flows::{Flows, LoginFlow, LoginPrompt};
use super::tokens::OAuthTokens;
use crate::credentials::record::{CredentialRecord, SignIn};
use crate::credentials::services::CredentialServices;

const PATIENCE: Duration = Duration::from_secs(900);

/// Who signs in where, and with which settings.
pub(crate) struct LoginRequest<'a> {
    /// The record that is to be saved afterwards.
    pub(crate) record: &'a CredentialRecord,
    /// What the person gave now.
    pub(crate) given: OAuthSettings,
    /// What the connector's configuration has.
    pub(crate) configured: Option<&'a OAuthSettings>,
    pub(crate) speaks_mcp: bool,
    /// Fails unless the person may have a client's secret read from a place on this machine.
    pub(crate) may_read_secrets: Result<()>,
}

/// The same user's last sign-in, whose client and scopes carry over.
struct Earlier {
    sign_in: SignIn,
    location: SecretLocation,
}

/// Signs in, and returns what is to be stored and what is to be kept secret.
pub(crate) async fn log_in(
    services: &CredentialServices,
    request: LoginRequest<'_>,
    flow: LoginFlow,
    prompt: &(dyn Fn(LoginPrompt) + Sync),
) -> Result<(SignIn, SecretString)> {
    let mut flows = prepare(services, request, flow == LoginFlow::ClientCredentials).await?;

    match tokio::time::timeout(PATIENCE, flows.run(flow, prompt)).await {
        Ok(signed_in) => signed_in?,
        Err(_) => return Err(Error::new(ErrorKind::Timeout, "nobody signed in within 15 minutes")),
    }

    flows.sign_in.withheld = withheld_scopes(&flows.sign_in.scopes, &flows.tokens);
    Ok((flows.sign_in, flows.tokens.to_secret()))
}

/// Finds the server, and all that is known of the client before a flow begins.
pub(super) async fn prepare<'a>(
    services: &'a CredentialServices,
    request: LoginRequest<'_>,
    is_client: bool,
) -> Result<Flows<'a>> {
    let LoginRequest { record, mut given, configured, speaks_mcp, may_read_secrets } = request;

    // A keychain that cannot be written is better found now than after the person has signed in.
    services.keep(&record.location, &"pending".into()).await?;
    services.forget(&record.location).await?;

    let names_client = given.client_id.is_some();
    let earlier = earlier_sign_in(services, record).await?;
    if let Some(earlier) = &earlier {
        given = fill_in(given, &earlier.sign_in.settings);
    }
    let mut settings = given.clone();
    if let Some(configured) = configured {
        settings = fill_in(settings, configured);
    }

    let challenge =
        Challenge::load(services.node.store(), &record.tenant, &record.connector_id).await?;
    let server =
        AuthServer::find(services, &record.audiences, &settings, &challenge, speaks_mcp).await?;

    // A client's id and secret belong to one server, and must not be shown to another.
    let has_moved =
        earlier.as_ref().is_some_and(|earlier| earlier.sign_in.issuer != server.issuer());
    if has_moved && settings.client_id.is_some() && !names_client {
        let why = "the provider now names another authorization server";
        return Err(Error::invalid(format!("{why}; give a client id for that one")));
    }
    let earlier = earlier.filter(|_| !has_moved);

    let mut tokens = OAuthTokens::default();
    if let Some(earlier) = &earlier
        && !names_client
        && given.client_id.is_some()
    {
        if let Ok(kept) = OAuthTokens::load(services, &earlier.location).await {
            tokens.client_secret.clone_from(&kept.client_secret);
        }
    } else if let Some(location) = &settings.client_secret {
        // Anybody may use the configured client, as long as they do not choose where its secret goes.
        if given.client_secret.is_some() || given.issuer.is_some() || !given.endpoints.is_empty() {
            may_read_secrets?;
        }
        tokens.client_secret = Some(services.read_fresh(location).await?.expose_secret().into());
    }

    let token_endpoint = server.endpoint("token_endpoint")?;
    let scopes = scopes_to_ask(&server, &challenge, &settings, earlier.as_ref(), is_client);
    let resource = server.resource.clone().filter(|resource| {
        settings.resource.is_some()
            || !entra::needs_no_resource(&token_endpoint.url, resource, &scopes, &settings.scopes)
    });

    let sign_in = SignIn {
        issuer: server.issuer(),
        token_endpoint,
        revocation_endpoint: server.endpoint("revocation_endpoint").ok(),
        client_id: String::new(),
        posts_secret: !server.takes_basic(),
        is_client,
        resource,
        scopes,
        withheld: BTreeSet::new(),
        settings: given,
    };

    Ok(Flows { services, server, settings, sign_in, tokens })
}

async fn earlier_sign_in(
    services: &CredentialServices,
    record: &CredentialRecord,
) -> Result<Option<Earlier>> {
    let Some(stored) = services.node.store().get(&record.key()).await? else { return Ok(None) };

    // A damaged record is about to be replaced, so it is no reason to stop.
    let Ok(earlier) = CredentialRecord::open(&services.node, &stored) else { return Ok(None) };
    Ok(earlier.oauth.map(|sign_in| Earlier { sign_in, location: earlier.location }))
}

/// `own`, with what it leaves open taken from `other`.
fn fill_in(mut own: OAuthSettings, other: &OAuthSettings) -> OAuthSettings {
    let other = other.clone();

    // A secret goes with its client, and endpoints with their issuer, so these are taken in pairs.
    if own.client_id.is_none() {
        own.client_id = other.client_id;
        own.client_secret = own.client_secret.or(other.client_secret);
    }
    if own.issuer.is_none() && own.endpoints.is_empty() {
        own.issuer = other.issuer;
        own.endpoints = other.endpoints;
    }

    own.client_metadata_url = own.client_metadata_url.or(other.client_metadata_url);
    own.redirect_uri = own.redirect_uri.or(other.redirect_uri);
    own.resource = own.resource.or(other.resource);
    own.scopes.extend(other.scopes);
    own.parameters = other.parameters.into_iter().chain(own.parameters).collect();
    own
}

/// Scopes only grow, so that signing in for a further one does not lose the others.
fn scopes_to_ask(
    server: &AuthServer,
    challenge: &Challenge,
    settings: &OAuthSettings,
    earlier: Option<&Earlier>,
    is_client: bool,
) -> BTreeSet<String> {
    let challenged = challenge.scope.as_deref().unwrap_or_default();
    let mut scopes: BTreeSet<_> = challenged.split_whitespace().map(String::from).collect();
    scopes.extend(settings.scopes.iter().cloned());
    if let Some(earlier) = earlier {
        scopes.extend(earlier.sign_in.scopes.iter().cloned());
    }
    if scopes.is_empty() {
        scopes.clone_from(&server.resource_scopes);
    }

    // To a client that acts for itself, Entra gives all of an API's scopes, and refuses any by name.
    if is_client && scopes.iter().any(|scope| scope.ends_with("/.default")) {
        scopes.retain(|scope| scope.ends_with("/.default"));
    }

    // This asks for a refresh token. Alone, it would take the place of the server's default scopes.
    if !is_client && !scopes.is_empty() && server.lists("scopes_supported", "offline_access") {
        scopes.insert("offline_access".into());
    }
    scopes
}

/// Those of the scopes that were `asked` for which the server says it has not granted.
pub(super) fn withheld_scopes(asked: &BTreeSet<String>, tokens: &OAuthTokens) -> BTreeSet<String> {
    let Some(granted) = &tokens.granted else { return BTreeSet::new() };

    // Entra puts its API's address before a scope or takes it off, and writes `.default` out.
    let name_of = |scope: &str| scope.rsplit('/').next().unwrap_or(scope).to_lowercase();
    let granted: BTreeSet<_> = granted.iter().map(|scope| name_of(scope)).collect();

    let is_withheld = |scope: &&String| {
        let name = name_of(scope);
        !granted.contains(&name) && name != ".default" && !entra::is_openid_scope(scope)
    };
    asked.iter().filter(is_withheld).cloned().collect()
}
