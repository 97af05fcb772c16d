//! Finding a provider's authorization server, and checking that it is the right one.

use std::collections::BTreeSet;

use gcs_contract::{Destination, Error, ErrorKind, HttpRequest, OAuthSettings, Reach, Result};
use serde_json::{Value, json};
use url::Url;

use crate::lending::broker::{Challenge, Endpoint, Wire};

pub(super) struct Server {
    metadata: Value,
    /// Where the connector and its administrator's own addresses are. A provider cannot lead elsewhere.
    reaches: BTreeSet<Reach>,
    pub(super) resource: Option<String>,
    pub(super) resource_scopes: BTreeSet<String>,
}

impl Server {
    pub(super) async fn find(
        wire: &Wire,
        audiences: &BTreeSet<Destination>,
        settings: &OAuthSettings,
        challenge: &Challenge,
    ) -> Result<Self> {
        let named = settings
            .issuer
            .iter()
            .chain(settings.endpoints.values())
            .map(|it| Destination::origin_of(it))
            .collect::<Result<Vec<_>>>()?;
        let reaches = audiences.iter().chain(&named).map(Destination::reach).collect();
        let mut server = Self {
            metadata: json!(settings.endpoints),
            reaches,
            resource: settings.resource.clone(),
            resource_scopes: BTreeSet::new(),
        };
        if settings.issuer.is_none() && !settings.endpoints.is_empty() {
            return Ok(server);
        }
        let issuer = match (&settings.issuer, audiences.first()) {
            (Some(issuer), _) => issuer.clone(),
            (None, Some(audience)) => server.ask_resource(wire, audience, challenge).await?,
            (None, None) => {
                return Err(Error::invalid(
                    "the connector has no address at which to ask for its authorization server; name the issuer",
                ));
            }
        };
        let (origin, path) = split(&issuer)?;
        let places = [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        let unpublished = || {
            Error::new(
                ErrorKind::NotFound,
                format!(
                    "{origin} publishes no authorization server; name the issuer, or give a secret instead"
                ),
            )
        };
        server.metadata =
            server.first_with(wire, "issuer", places).await?.ok_or_else(unpublished)?;
        if server.metadata["issuer"].as_str().map(|it| it.trim_end_matches('/'))
            != Some(issuer.trim_end_matches('/'))
        {
            return Err(mistrusted("its metadata names another issuer"));
        }
        settings
            .endpoints
            .iter()
            .for_each(|(name, url)| server.metadata[name] = url.as_str().into());
        Ok(server)
    }

    /// The issuer that a protected resource names; or, if it names none, its own origin.
    async fn ask_resource(
        &mut self,
        wire: &Wire,
        audience: &Destination,
        challenge: &Challenge,
    ) -> Result<String> {
        let (origin, path) = split(audience.as_str())?;
        let known =
            [&*path, ""].map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}"));
        let Some(described) = self
            .first_with(
                wire,
                "authorization_servers",
                challenge.resource_metadata.iter().cloned().chain(known),
            )
            .await?
        else {
            return Ok(origin);
        };
        let resource = described["resource"].as_str().filter(|it| {
            Destination::parse(it).is_ok_and(|it| it.contains(&format!("{audience}/")))
        });
        self.resource.get_or_insert(
            resource
                .ok_or_else(|| {
                    mistrusted("the provider describes another resource than the connector's")
                })?
                .into(),
        );
        self.resource_scopes = described["scopes_supported"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect();
        described["authorization_servers"][0]
            .as_str()
            .map(Into::into)
            .ok_or_else(|| mistrusted("the provider names no authorization server"))
    }

    async fn first_with(
        &self,
        wire: &Wire,
        member: &str,
        urls: impl IntoIterator<Item = String>,
    ) -> Result<Option<Value>> {
        for url in urls {
            let endpoint = self.place(&url)?;
            let (is_success, document) =
                wire.send(&endpoint, HttpRequest::new("GET", &endpoint.url)).await?;
            if is_success && document.get(member).is_some() {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    fn place(&self, url: &str) -> Result<Endpoint> {
        let (url, to) = (self.page(url)?.to_string(), Destination::origin_of(url)?);
        Ok(Endpoint {
            url,
            to: if self.reaches.contains(&Reach::Private) { to.on_private_network() } else { to },
        })
    }

    /// An address that may be asked, or opened in a browser.
    pub(super) fn page(&self, url: &str) -> Result<Url> {
        let to = Destination::origin_of(url)
            .map_err(|_| mistrusted("it names an address that is not HTTPS"))?;
        if to.reach() != Reach::Public && !self.reaches.contains(&to.reach()) {
            return Err(mistrusted(&format!(
                "it leads to {to}, which is on another kind of network"
            )));
        } else if !to.is_tls() && to.reach() != Reach::Loopback {
            return Err(mistrusted(&format!("{to} is not encrypted")));
        }
        Url::parse(url).map_err(|_| mistrusted("it names a malformed address"))
    }

    pub(super) fn endpoint(&self, name: &str) -> Result<Endpoint> {
        self.place(self.metadata[name].as_str().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, format!("the authorization server has no {name}"))
        })?)
    }

    pub(super) fn issuer(&self) -> Option<String> {
        self.metadata["issuer"].as_str().map(Into::into)
    }

    pub(super) fn lists(&self, member: &str, value: &str) -> bool {
        self.metadata[member].as_array().is_some_and(|all| all.iter().any(|it| it == value))
    }

    pub(super) fn affirms(&self, member: &str) -> bool {
        self.metadata[member] == true
    }

    /// Servers that publish nothing mostly want the secret in the form.
    pub(super) fn takes_basic(&self) -> bool {
        let member = "token_endpoint_auth_methods_supported";
        self.lists(member, "client_secret_basic")
            || (self.issuer().is_some() && self.metadata[member].is_null())
    }

    pub(super) fn check_pkce(&self) -> Result<()> {
        let member = "code_challenge_methods_supported";
        if self.metadata[member].is_null() || self.lists(member, "S256") {
            Ok(())
        } else {
            Err(mistrusted("it does not offer PKCE with S256"))
        }
    }

    /// The answer must come from the server that was asked, or its code would go to the wrong one.
    pub(super) fn check_issuer(&self, stated: Option<&str>) -> Result<()> {
        match (stated, self.issuer()) {
            (Some(stated), Some(own)) if stated != own => {
                Err(mistrusted("the answer came from another issuer"))
            }
            (None, _) if self.affirms("authorization_response_iss_parameter_supported") => {
                Err(mistrusted("the answer does not name its issuer"))
            }
            _ => Ok(()),
        }
    }
}

/// The origin, and the path without a slash at its end.
fn split(url: &str) -> Result<(String, String)> {
    let (whole, origin) = (Destination::parse(url)?, Destination::origin_of(url)?);
    Ok((
        origin.to_string(),
        whole.as_str().strip_prefix(origin.as_str()).unwrap_or_default().into(),
    ))
}

fn mistrusted(why: &str) -> Error {
    Error::new(ErrorKind::OutOfBounds, format!("the sign-in was stopped, because {why}"))
}
