//! The `[team]` table.

use gcs_contract::{Destination, Error, Reach, Result, SecretLocation};
use serde::Deserialize;
use url::Url;

/// A server that several people share, who sign in with the provider under `[identity]`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TeamSettings {
    /// The address at which people reach the server. It may have a path.
    pub url: String,
    /// The client that is registered with the provider.
    pub client_id: String,
    /// Where that client's secret is, if it has one.
    pub client_secret: Option<SecretLocation>,
    /// The scopes to ask for besides `openid`, so that the provider names the user and the roles.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The role of those who review contracts and read the whole log.
    pub admin_role: String,
    /// Where the key is with which all nodes encrypt the users' credentials in the store.
    pub key: SecretLocation,
}

impl TeamSettings {
    /// The path of [`url`](Self::url), with no slash at its end. It is empty if there is none.
    pub fn path(&self) -> &str {
        let after_scheme = self.url.split_once("://").map_or("", |(_, rest)| rest);
        after_scheme.find('/').map_or("", |start| &after_scheme[start..])
    }

    /// The scheme, host and port of [`url`](Self::url), as a browser writes its origin.
    pub fn origin(&self) -> &str {
        &self.url[..self.url.len() - self.path().len()]
    }

    /// The console's address, with no slash at its end.
    pub fn console_url(&self) -> String {
        format!("{}/console", self.url)
    }

    /// Brings the address into its normal form. Fails if a sign-in would not be safe there.
    pub(super) fn normalize(&mut self) -> Result<()> {
        let wrong = || {
            Error::invalid(
                "team.url must be like https://gcs.example.com or https://example.com/gcs",
            )
        };
        let url = Url::parse(&self.url).map_err(|_| wrong())?;
        let origin = Destination::origin_of(url.as_str()).map_err(|_| wrong())?;

        // The path goes into routes and cookies.
        let is_plain =
            url.path().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte));
        let is_safe = origin.is_tls() || origin.reach() == Reach::Loopback;
        if !is_plain || !is_safe || url.query().is_some() || url.fragment().is_some() {
            return Err(wrong());
        }

        self.url = url.as_str().trim_end_matches('/').into();
        Ok(())
    }
}
