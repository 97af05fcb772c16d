//! Finding a provider's authorization server, and checking that it is the right one.

use std::collections::BTreeSet;

use gcs_contract::{Destination, Error, ErrorKind, OAuthSettings, Reach, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::challenge::Challenge;
use super::server_http::ServerHttp;
use crate::credentials::record::Endpoint;
use crate::credentials::services::CredentialServices;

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

        // Endpoints without an issuer are for a server that publishes nothing.
        if settings.issuer.is_none() && !settings.endpoints.is_empty() {
            return Ok(server);
        }

        let issuer = match (&settings.issuer, audiences.first()) {
            (Some(issuer), _) => issuer.clone(),
            (None, Some(audience)) => server.ask_resource(services, audience, challenge).await?,
            (None, None) => {
                let why =
                    "the connector has no address at which to ask for its authorization server";
                return Err(Error::invalid(format!("{why}; name the issuer")));
            }
        };
        server.metadata = server.fetch_metadata(services, &issuer).await?;

        for (name, url) in &settings.endpoints {
            server.metadata[name] = url.as_str().into();
        }
        Ok(server)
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

        let stated = metadata["issuer"].as_str().map(|stated| stated.trim_end_matches('/'));
        if stated != Some(issuer.trim_end_matches('/')) {
            return Err(mistrusted("its metadata names another issuer"));
        }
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
            let endpoint = self.endpoint_at(&url)?;
            let answer = ServerHttp::new(services, &endpoint).get().await?;
            if answer.is_success && answer.json.get(member).is_some() {
                return Ok(Some(answer.json));
            }
        }
        Ok(None)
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

/// Who must have sent the answer that a browser brings back.
#[derive(Serialize, Deserialize)]
pub(super) struct ExpectedIssuer {
    issuer: Option<String>,
    /// Whether that server names itself in its answers.
    is_stated: bool,
}

impl ExpectedIssuer {
    /// The answer must come from the server that was asked, or its code would go to the wrong one.
    pub(super) fn check(&self, stated: Option<&str>) -> Result<()> {
        match (stated, &self.issuer) {
            (Some(stated), Some(own)) if stated != own => {
                Err(mistrusted("the answer came from another issuer"))
            }
            (None, _) if self.is_stated => Err(mistrusted("the answer does not name its issuer")),
            _ => Ok(()),
        }
    }
}

/// The origin, and the path without a slash at its end.
fn split(url: &str) -> Result<(String, String)> {
    let whole = Destination::parse(url)?;
    let origin = Destination::origin_of(url)?;
    let path = whole.as_str().strip_prefix(origin.as_str()).unwrap_or_default();
    Ok((origin.to_string(), path.into()))
}

fn mistrusted(why: &str) -> Error {
    Error::new(ErrorKind::OutOfBounds, format!("the sign-in was stopped, because {why}"))
}
