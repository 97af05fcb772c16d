//! Signing in with OAuth 2.1.

mod discovery;
mod redirect;

use std::collections::BTreeSet;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use gcs_contract::{Body, Error, ErrorKind, HttpRequest, OAuthSettings, Result};
use secrecy::ExposeSecret;
use serde_json::json;

use super::{Admin, NewCredential};
use crate::catalog::Reviewer;
use crate::lending::broker::{Challenge, CredentialRecord, OAuthGrant, Tokens, Wire};
use crate::secrets::{KeepRequest, SecretRequest};
use crate::services::random_hex;
use discovery::Server;
use redirect::Listener;

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const PATIENCE: Duration = Duration::from_secs(900);

/// How a sign-in proves who is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoginFlow {
    /// In a browser on this machine, which comes back to this loopback port; 0 is any that is free.
    Browser(u16),
    /// With a code, on any device.
    Device,
    /// With the client's own secret, and no person.
    ClientCredentials,
}

/// What a person must do next.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoginPrompt {
    /// The page to open.
    pub url: String,
    /// The code to type there, if any.
    pub user_code: Option<String>,
    /// The scopes that are asked for.
    pub scopes: BTreeSet<String>,
}

impl Admin {
    /// Signs in to a connector's provider, and keeps the tokens. It waits up to 15 minutes for the person.
    ///
    /// `settings` add to those of the connector and of the user's last sign-in; so do the scopes that
    /// the provider last asked for. Fails if a server is not what it should be, or the person declines.
    pub async fn log_in(
        &self,
        new: &NewCredential,
        flow: LoginFlow,
        settings: OAuthSettings,
        by: &Reviewer,
        prompt: impl Fn(LoginPrompt) + Send + Sync,
    ) -> Result<CredentialRecord> {
        let (mut record, wire) = (self.draft(new, by).await?, self.wire());
        // Better now than after the person has signed in.
        wire.services
            .secrets
            .keep(&KeepRequest::new(&record.location, Some(&"pending".into())))
            .await?;
        wire.services.secrets.keep(&KeepRequest::new(&record.location, None)).await?;
        let earlier = self.credentials().await?.into_iter().find(|it| it.key() == record.key());
        let earlier = earlier.and_then(|it| Some((it.oauth?, it.location)));
        let attachment = self.tenant.registry.attachment(&new.connector_id)?;
        let configured = attachment
            .record()
            .authority
            .credentials
            .get(&record.name)
            .and_then(|it| it.oauth.as_deref());
        let is_own_client = settings.client_id.is_some();
        let given = earlier.iter().map(|(grant, _)| &grant.settings).fold(settings, complete);
        let settings = configured.into_iter().fold(given.clone(), complete);
        let challenge = Challenge::last(&wire.services, &wire.tenant, &new.connector_id).await?;
        let server = Server::find(&wire, &record.audiences, &settings, &challenge).await?;
        let same_server = earlier.as_ref().filter(|(grant, _)| grant.issuer == server.issuer());
        if settings.client_id.is_some()
            && !is_own_client
            && earlier.is_some()
            && same_server.is_none()
        {
            return Err(Error::invalid(
                "the provider now names another authorization server; give a client id for that one",
            ));
        }
        let mut tokens = Tokens::default();
        tokens.client_secret = match (
            same_server.filter(|_| !is_own_client && given.client_id.is_some()),
            &settings.client_secret,
        ) {
            (Some((_, location)), _) => Tokens::load(&wire.services, location)
                .await
                .ok()
                .and_then(|it| it.client_secret.clone()),
            (None, Some(location)) => {
                by.check_admin("say where on this machine a secret is")?;
                Some(
                    wire.services
                        .secrets
                        .resolve(&SecretRequest { location, caller: None, refresh: true })
                        .await?
                        .expose_secret()
                        .into(),
                )
            }
            (None, None) => None,
        };
        let asked = challenge.scope.iter().flat_map(|it| it.split_whitespace()).map(String::from);
        let mut scopes: BTreeSet<_> = asked
            .chain(settings.scopes.clone())
            .chain(same_server.iter().flat_map(|(it, _)| it.scopes.clone()))
            .collect();
        if scopes.is_empty() {
            scopes.clone_from(&server.resource_scopes);
        }
        let is_client = flow == LoginFlow::ClientCredentials;
        scopes.extend(
            (!is_client
                && !scopes.is_empty()
                && server.lists("scopes_supported", "offline_access"))
            .then(|| "offline_access".into()),
        );
        let mut grant = OAuthGrant {
            issuer: server.issuer(),
            token_endpoint: server.endpoint("token_endpoint")?,
            revocation_endpoint: server.endpoint("revocation_endpoint").ok(),
            client_id: String::new(),
            posts_secret: !server.takes_basic(),
            is_client,
            resource: server.resource.clone(),
            scopes,
            settings: given,
        };
        let mut login = Login {
            wire: &wire,
            server: &server,
            settings: &settings,
            grant: &mut grant,
            tokens: &mut tokens,
        };
        let signing_in = async {
            match flow {
                LoginFlow::Browser(port) => login.in_browser(port, &prompt).await,
                LoginFlow::Device => login.on_device(&prompt).await,
                LoginFlow::ClientCredentials => {
                    login.grant.client_id = settings
                        .client_id
                        .clone()
                        .ok_or_else(|| Error::invalid("client credentials need a client id"))?;
                    wire.renew(login.grant, login.tokens).await?.map_err(refused)
                }
            }
        };
        tokio::time::timeout(PATIENCE, signing_in)
            .await
            .map_err(|_| Error::new(ErrorKind::Timeout, "nobody signed in within 15 minutes"))??;
        record.oauth = Some(grant);
        self.give(record, Some(&tokens.to_secret())).await
    }
}

fn complete(mut own: OAuthSettings, other: &OAuthSettings) -> OAuthSettings {
    let other = other.clone();
    if own.client_id.is_none() {
        (own.client_id, own.client_secret) =
            (other.client_id, own.client_secret.or(other.client_secret));
    }
    if own.issuer.is_none() && own.endpoints.is_empty() {
        (own.issuer, own.endpoints) = (other.issuer, other.endpoints);
    }
    own.client_metadata_url = own.client_metadata_url.or(other.client_metadata_url);
    own.resource = own.resource.or(other.resource);
    own.scopes.extend(other.scopes);
    own.parameters = other.parameters.into_iter().chain(own.parameters).collect();
    own
}

fn refused(code: String) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("the authorization server refused ({code})"))
}

struct Login<'a> {
    wire: &'a Wire,
    server: &'a Server,
    settings: &'a OAuthSettings,
    grant: &'a mut OAuthGrant,
    tokens: &'a mut Tokens,
}

impl Login<'_> {
    /// A client that was named comes first, then a metadata document, then a new registration.
    async fn identify(&mut self, redirect_uri: Option<&str>) -> Result<()> {
        let document = self
            .settings
            .client_metadata_url
            .as_ref()
            .filter(|_| self.server.affirms("client_id_metadata_document_supported"));
        if let Some(id) = self.settings.client_id.as_ref().or(document) {
            self.grant.client_id.clone_from(id);
            return Ok(());
        }
        let unregistered = |why: &str| {
            Error::invalid(format!(
                "the authorization server {why}; register a client with it, and give that client's id"
            ))
        };
        let endpoint = self
            .server
            .endpoint("registration_endpoint")
            .map_err(|_| unregistered("registers no clients by itself"))?;
        let methods = ["none", "client_secret_basic", "client_secret_post"];
        let method = methods
            .into_iter()
            .find(|it| self.server.lists("token_endpoint_auth_methods_supported", it))
            .unwrap_or("none");
        let client = json!({
            "client_name": "GCS Capability System",
            "application_type": "native",
            "redirect_uris": Vec::from_iter(redirect_uri),
            "grant_types": [redirect_uri.map_or(DEVICE_GRANT, |_| "authorization_code"), "refresh_token"],
            "response_types": Vec::from_iter(redirect_uri.map(|_| "code")),
            "token_endpoint_auth_method": method,
        });
        let request = HttpRequest::new("POST", &endpoint.url)
            .with_body("application/json", Body::Text(client.to_string()));
        let (_, client) = self.wire.send(&endpoint, request).await?;
        self.grant.client_id = client["client_id"]
            .as_str()
            .ok_or_else(|| unregistered("refused to register a client"))?
            .into();
        let method = client["token_endpoint_auth_method"].as_str().unwrap_or(method);
        let is_public =
            method == "none" && self.server.lists("token_endpoint_auth_methods_supported", "none");
        self.tokens.client_secret =
            client["client_secret"].as_str().filter(|_| !is_public).map(Into::into);
        self.grant.posts_secret = method == "client_secret_post";
        Ok(())
    }

    /// What both kinds of request say.
    fn wishes(&self) -> Vec<(&'static str, String)> {
        let scope = Some(Vec::from_iter(self.grant.scopes.iter().cloned()).join(" "))
            .filter(|it| !it.is_empty());
        [("scope", scope), ("resource", self.grant.resource.clone())]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }

    async fn in_browser(&mut self, port: u16, prompt: &(dyn Fn(LoginPrompt) + Sync)) -> Result<()> {
        self.server.check_pkce()?;
        let mut url = self.server.page(&self.server.endpoint("authorization_endpoint")?.url)?;
        let (listener, state, verifier) =
            (Listener::bind(port).await?, random_hex::<16>()?, random_hex::<32>()?);
        self.identify(Some(&listener.uri)).await?;
        let challenge = URL_SAFE_NO_PAD.encode(<sha2::Sha256 as sha2::Digest>::digest(&verifier));
        let mut further = self.settings.parameters.clone();
        // OpenID Connect gives a refresh token only after asking for consent.
        if self.grant.scopes.contains("offline_access")
            && self.server.lists("scopes_supported", "openid")
        {
            further.entry("prompt".into()).or_insert_with(|| "consent".into());
        }
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &self.grant.client_id),
                ("redirect_uri", &listener.uri),
                ("state", &state),
            ])
            .extend_pairs([("code_challenge", &*challenge), ("code_challenge_method", "S256")])
            .extend_pairs(self.wishes())
            .extend_pairs(further);
        prompt(LoginPrompt { url: url.into(), user_code: None, scopes: self.grant.scopes.clone() });
        let answer = listener.answer(&state).await?;
        self.server.check_issuer(answer.get("iss").map(String::as_str))?;
        let code = answer.get("code").ok_or_else(|| {
            refused(answer.get("error").map_or("no code", |it| it).chars().take(40).collect())
        })?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &listener.uri),
            ("code_verifier", &verifier),
        ];
        self.wire.obtain(self.grant, self.tokens, &fields).await?.map_err(refused)
    }

    async fn on_device(&mut self, prompt: &(dyn Fn(LoginPrompt) + Sync)) -> Result<()> {
        let endpoint = self.server.endpoint("device_authorization_endpoint")?;
        self.identify(None).await?;
        let wishes = self.wishes();
        let fields: Vec<_> = wishes.iter().map(|(name, value)| (*name, &**value)).collect();
        let offer =
            self.wire.post(&endpoint, self.grant, self.tokens, &fields).await?.map_err(refused)?;
        let text = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| offer[name].as_str())
                .ok_or_else(|| refused(format!("no {}", names[0])))
        };
        let url = self.server.page(text(&[
            "verification_uri_complete",
            "verification_uri",
            "verification_url",
        ])?)?;
        prompt(LoginPrompt {
            url: url.into(),
            user_code: Some(text(&["user_code"])?.into()),
            scopes: self.grant.scopes.clone(),
        });
        let (fields, mut seconds) = (
            [("grant_type", DEVICE_GRANT), ("device_code", text(&["device_code"])?)],
            offer["interval"].as_u64().unwrap_or(5),
        );
        loop {
            tokio::time::sleep(Duration::from_secs(seconds.clamp(1, 60))).await;
            match self.wire.obtain(self.grant, self.tokens, &fields).await? {
                Err(code) if code == "authorization_pending" => {}
                Err(code) if code == "slow_down" => seconds = seconds.saturating_add(5),
                done => return done.map_err(refused),
            }
        }
    }
}
