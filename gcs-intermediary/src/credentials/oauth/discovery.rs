//! Finding a provider's authorization server, and checking that it is the right one.

use std::collections::BTreeSet;

use gcs_contract::{Destination, Error, ErrorKind, OAuthSettings, Reach, Result};
use serde_json::{Value, json};
use url::Url;

use super::challenge::Challenge;
use super::issuer::{ExpectedIssuer, are_related, is_described_by, mistrusted};
use super::server_http::ServerHttp;
use crate::credentials::record::Endpoint;
use crate::credentials::services::CredentialServices;

const MAX_REDIRECTS: usize = 3;

/// What is known of an authorization server.
pub(super) struct AuthServer {
    metadata: Value,
    /// The kinds of network that the connector and the administrator's own settings are on. A
    /// provider cannot lead a sign-in to any other.
    reaches: BTreeSet<Reach>,
    /// The resource that tokens are asked for.
    pub(super) resource: Option<String>,
    /// The scopes that this resource says it has.
    pub(super) resource_scopes: BTreeSet<String>,
}

impl AuthServer {
    /// The server that `settings` name, or else the one that the provider at `audiences` names.
    pub(super) async fn find(
        services: &CredentialServices,
        audiences: &BTreeSet<Destination>,
        settings: &OAuthSettings,
        challenge: &Challenge,
        speaks_mcp: bool,
    ) -> Result<Self> {
        let mut reaches: BTreeSet<_> = audiences.iter().map(Destination::reach).collect();
        for url in settings.issuer.iter().chain(settings.endpoints.values()) {
            reaches.insert(Destination::origin_of(url)?.reach());
        }
        let mut server = Self {
            metadata: json!(settings.endpoints),
            reaches,
            resource: settings.resource.clone(),
            resource_scopes: BTreeSet::new(),
        };

        // An MCP server's own address comes after its origin, which it may have for its messages.
        let audience = if speaks_mcp { audiences.last() } else { audiences.first() };
        let is_named = settings.issuer.is_some() || !settings.endpoints.is_empty();

        // MCP has every token asked for its server, whoever names the issuer.
        let mut named_by_provider = None;
        if let Some(audience) = audience.filter(|_| speaks_mcp || !is_named) {
            match server.ask_resource(services, audience, challenge).await {
                Ok(issuer) => named_by_provider = Some(issuer),
                Err(error) if !is_named => return Err(error),
                Err(_) => {}
            }
            if speaks_mcp {
                server.resource.get_or_insert_with(|| audience.to_string());
            }
        }

        server.metadata = match (&settings.issuer, named_by_provider) {
            (Some(issuer), _) => checked(issuer, server.fetch_metadata(services, issuer).await?)?,
            // Endpoints without an issuer are for a server that publishes nothing.
            (None, _) if is_named => return Ok(server),
            (None, Some(issuer)) => server.follow(services, &issuer).await?,
            (None, None) => {
                let why =
                    "the connector has no address at which to ask for its authorization server";
                return Err(Error::invalid(format!("{why}; name the issuer")));
            }
        };

        for (name, url) in &settings.endpoints {
            server.metadata[name] = url.as_str().into();
        }
        Ok(server)
    }

    /// The metadata of the `issuer` that a provider named. Some repeat there that of their real issuer,
    /// which is then asked for its own.
    async fn follow(&self, services: &CredentialServices, issuer: &str) -> Result<Value> {
        let metadata = self.fetch_metadata(services, issuer).await?;
        match metadata["issuer"].as_str().filter(|stated| are_related(issuer, stated)) {
            Some(stated) => checked(stated, self.fetch_metadata(services, stated).await?),
            None => checked(issuer, metadata),
        }
    }

    async fn fetch_metadata(&self, services: &CredentialServices, issuer: &str) -> Result<Value> {
        let (origin, path) = split(issuer)?;
        let places = [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        let Some(metadata) = self.first_with(services, "issuer", places).await? else {
            let advice = "name the issuer, or give a secret instead";
            let message = format!("{origin} publishes no authorization server; {advice}");
            return Err(Error::new(ErrorKind::NotFound, message));
        };

        Ok(metadata)
    }

    /// The issuer that a protected resource names; or, if it describes nothing, its own origin.
    async fn ask_resource(
        &mut self,
        services: &CredentialServices,
        audience: &Destination,
        challenge: &Challenge,
    ) -> Result<String> {
        let (origin, path) = split(audience.as_str())?;
        let mut places = Vec::from_iter(challenge.resource_metadata.clone());
        places.push(format!("{origin}/.well-known/oauth-protected-resource{path}"));
        places.push(format!("{origin}/.well-known/oauth-protected-resource"));
        let Some(described) = self.first_with(services, "authorization_servers", places).await?
        else {
            return Ok(origin);
        };

        // Otherwise a provider could get itself a token that is meant for another service.
        let is_this_one = |resource: &&str| {
            Destination::parse(resource)
                .is_ok_and(|resource| resource.contains(&format!("{audience}/")))
        };
        let Some(resource) = described["resource"].as_str().filter(is_this_one) else {
            return Err(mistrusted("the provider describes another resource than the connector's"));
        };
        self.resource.get_or_insert_with(|| resource.into());

        if let Some(scopes) = described["scopes_supported"].as_array() {
            self.resource_scopes =
                scopes.iter().filter_map(Value::as_str).map(Into::into).collect();
        }
        match described["authorization_servers"][0].as_str() {
            Some(issuer) => Ok(issuer.into()),
            None => Err(mistrusted("the provider names no authorization server")),
        }
    }

    /// The first of the documents at `urls` that has `member`.
    async fn first_with(
        &self,
        services: &CredentialServices,
        member: &str,
        urls: impl IntoIterator<Item = String>,
    ) -> Result<Option<Value>> {
        for url in urls {
            let document = self.fetch_document(services, &url).await?;
            if document.get(member).is_some() {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    /// The JSON at `url`, or where that leads on the same origin. It is null if there is none.
    async fn fetch_document(&self, services: &CredentialServices, url: &str) -> Result<Value> {
        let mut endpoint = self.endpoint_at(url)?;
        for _ in 0..=MAX_REDIRECTS {
            let answer = ServerHttp::new(services, &endpoint).get().await?;
            match answer.redirect.filter(|target| endpoint.to.contains(target)) {
                Some(target) => endpoint.url = target,
                None if answer.is_success => return Ok(answer.json),
                None => break,
            }
        }
        Ok(Value::Null)
    }

    fn endpoint_at(&self, url: &str) -> Result<Endpoint> {
        let checked = self.check_address(url)?;

        let mut to = Destination::origin_of(url)?;
        if self.reaches.contains(&Reach::Private) {
            to = to.on_private_network();
        }
        Ok(Endpoint { url: checked.to_string(), to })
    }

    /// Fails unless `url` may be asked, or opened in a browser.
    pub(super) fn check_address(&self, url: &str) -> Result<Url> {
        let to = Destination::origin_of(url)
            .map_err(|_| mistrusted("it names an address that is not HTTPS"))?;
        if to.reach() != Reach::Public && !self.reaches.contains(&to.reach()) {
            return Err(mistrusted(&format!(
                "it leads to {to}, which is on another kind of network"
            )));
        }
        if !to.is_tls() && to.reach() != Reach::Loopback {
            return Err(mistrusted(&format!("{to} is not encrypted")));
        }

        Url::parse(url).map_err(|_| mistrusted("it names a malformed address"))
    }

    /// The endpoint that the metadata has under `name`, such as `token_endpoint`.
    pub(super) fn endpoint(&self, name: &str) -> Result<Endpoint> {
        let Some(url) = self.metadata[name].as_str() else {
            let message = format!("the authorization server has no {name}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        self.endpoint_at(url)
    }

    pub(super) fn issuer(&self) -> Option<String> {
        self.metadata["issuer"].as_str().map(Into::into)
    }

    /// Whether the metadata's list `member` has `value`.
    pub(super) fn lists(&self, member: &str, value: &str) -> bool {
        self.metadata[member].as_array().is_some_and(|list| list.iter().any(|item| item == value))
    }

    /// Whether the metadata's `member` is true.
    pub(super) fn affirms(&self, member: &str) -> bool {
        self.metadata[member] == true
    }

    /// Whether a client's secret goes in a header. That is the standard's default, but servers that
    /// publish nothing mostly want it in the form.
    pub(super) fn takes_basic(&self) -> bool {
        let member = "token_endpoint_auth_methods_supported";
        let has_default = self.issuer().is_some() && self.metadata[member].is_null();
        has_default || self.lists(member, "client_secret_basic")
    }

    pub(super) fn check_pkce(&self) -> Result<()> {
        let member = "code_challenge_methods_supported";
        if !self.metadata[member].is_null() && !self.lists(member, "S256") {
            return Err(mistrusted("it does not offer PKCE with S256"));
        }
        Ok(())
    }

    pub(super) fn expected_issuer(&self) -> ExpectedIssuer {
        let is_stated = self.affirms("authorization_response_iss_parameter_supported");
        ExpectedIssuer { issuer: self.issuer(), is_stated }
    }
}

/// Fails unless `metadata` is that of `issuer`.
fn checked(issuer: &str, metadata: Value) -> Result<Value> {
    if is_described_by(issuer, &metadata) {
        return Ok(metadata);
    }

    let stated = Destination::parse(metadata["issuer"].as_str().unwrap_or_default());
    let advice =
        stated.map(|stated| format!(", {stated}; if you trust that one, name it as the issuer"));
    Err(mistrusted(&format!("its metadata names another issuer{}", advice.unwrap_or_default())))
}

/// The origin, and the path without a slash at its end.
fn split(url: &str) -> Result<(String, String)> {
    let whole = Destination::parse(url)?;
    let origin = Destination::origin_of(url)?;
    let path = whole.as_str().strip_prefix(origin.as_str()).unwrap_or_default();
    Ok((origin.to_string(), path.into()))
}
