//! The three ways to sign in, and registering as a client for them.

use std::collections::{BTreeSet, HashMap};

use gcs_contract::{Error, OAuthSettings, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{BrowserRequest, OAuthClient};
use super::discovery::AuthServer;
use super::entra;
use super::issuer::ExpectedIssuer;
use super::redirect::RedirectListener;
use super::server_http::ServerHttp;
use super::tokens::{OAuthError, OAuthTokens};
use crate::credentials::record::SignIn;
use crate::credentials::services::CredentialServices;

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const AUTH_METHODS: &str = "token_endpoint_auth_methods_supported";

/// How a sign-in proves who is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LoginFlow {
    /// In a browser on this machine, which comes back to this loopback port; 0 is any that is free.
    Browser(u16),
    /// With a code, on any device.
    Device,
    /// With the client's own secret, and no person.
    ClientCredentials,
}

/// What a person must do next in order to sign in.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoginPrompt {
    /// The page to open.
    pub url: String,
    /// The code to type there, if any.
    pub user_code: Option<String>,
    /// The scopes that are asked for.
    pub scopes: BTreeSet<String>,
    /// The address that must be registered for the client, if a person registered that.
    pub redirect_uri: Option<String>,
}

type Prompt<'a> = &'a (dyn Fn(LoginPrompt) + Sync);

/// One sign-in under way. A flow fills in the client's id and the tokens.
pub(super) struct Flows<'a> {
    pub(super) services: &'a CredentialServices,
    pub(super) server: AuthServer,
    pub(super) settings: OAuthSettings,
    pub(super) sign_in: SignIn,
    pub(super) tokens: OAuthTokens,
}

impl Flows<'_> {
    pub(super) async fn run(
        &mut self,
        flow: LoginFlow,
        prompt: Prompt<'_>,
    ) -> Result<(), OAuthError> {
        match flow {
            LoginFlow::Browser(port) => self.in_browser(port, prompt).await,
            LoginFlow::Device => self.on_device(prompt).await,
            LoginFlow::ClientCredentials => self.as_client().await,
        }
    }

    async fn in_browser(&mut self, port: u16, prompt: Prompt<'_>) -> Result<(), OAuthError> {
        let listener = RedirectListener::bind(self.settings.redirect_uri.as_deref(), port).await?;
        let begun = self.begin_in_browser(&listener.uri).await?;
        let redirect_uri = self.settings.client_id.as_ref().map(|_| listener.uri.clone());
        prompt(LoginPrompt { redirect_uri, ..self.prompt_for(&begun.page, None) });

        let answer = listener.answer(&begun.state).await?;
        let code = code_in(&answer, &self.server.expected_issuer())?;
        OAuthClient::new(self.services, &self.sign_in)
            .finish_in_browser(begun, code, &mut self.tokens)
            .await
    }

    /// Where to send a browser that is to come back to `redirect_uri`.
    pub(super) async fn begin_in_browser(&mut self, redirect_uri: &str) -> Result<BrowserRequest> {
        self.server.check_pkce()?;
        let page =
            self.server.check_address(&self.server.endpoint("authorization_endpoint")?.url)?;
        self.identify_client(Some(redirect_uri)).await?;

        // OpenID Connect gives a refresh token only after asking for consent. Entra needs no asking, and
        // would then refuse whoever may not consent to what an administrator has already allowed.
        let mut parameters = self.settings.parameters.clone();
        if self.sign_in.scopes.contains("offline_access")
            && self.server.lists("scopes_supported", "openid")
            && !entra::has_token_endpoint(&self.sign_in.token_endpoint.url)
        {
            parameters.entry("prompt".into()).or_insert_with(|| "consent".into());
        }

        OAuthClient::new(self.services, &self.sign_in).begin_in_browser(
            page,
            redirect_uri,
            parameters,
        )
    }

    async fn on_device(&mut self, prompt: Prompt<'_>) -> Result<(), OAuthError> {
        let endpoint = self.server.endpoint("device_authorization_endpoint")?;
        self.identify_client(None).await?;

        let client = OAuthClient::new(self.services, &self.sign_in);
        let begun = match client.begin_on_device(&endpoint, &self.tokens).await {
            Err(refusal) if refusal.is("invalid_scope") => {
                let advice = "some providers, such as Google, grant most scopes only in a browser";
                return Err(OAuthError::with_detail("invalid_scope", Some(advice)));
            }
            begun => begun?,
        };
        let page = match begun.verification_uri_complete() {
            Some(with_code) => with_code.secret(),
            None => begun.verification_uri().as_str(),
        };
        prompt(self.prompt_for(
            self.server.check_address(page)?.as_str(),
            Some(begun.user_code().secret()),
        ));

        client.finish_on_device(&begun, &mut self.tokens).await
    }

    async fn as_client(&mut self) -> Result<(), OAuthError> {
        let Some(client_id) = &self.settings.client_id else {
            return Err(Error::invalid("client credentials need a client id").into());
        };
        self.sign_in.client_id.clone_from(client_id);

        OAuthClient::new(self.services, &self.sign_in).renew(&mut self.tokens).await
    }

    fn prompt_for(&self, url: &str, user_code: Option<&str>) -> LoginPrompt {
        LoginPrompt {
            url: url.into(),
            user_code: user_code.map(Into::into),
            scopes: self.sign_in.scopes.clone(),
            redirect_uri: None,
        }
    }

    /// A client that was named comes first, then a metadata document, then a new registration.
    async fn identify_client(&mut self, redirect_uri: Option<&str>) -> Result<()> {
        let takes_documents = self.server.affirms("client_id_metadata_document_supported");
        let document = self.settings.client_metadata_url.as_ref().filter(|_| takes_documents);

        match self.settings.client_id.as_ref().or(document) {
            Some(client_id) => self.sign_in.client_id.clone_from(client_id),
            None => self.register_client(redirect_uri).await?,
        }
        Ok(())
    }

    /// Registers for a browser that comes back to `redirect_uri`, or without one for a device.
    async fn register_client(&mut self, redirect_uri: Option<&str>) -> Result<()> {
        let unregistered = |why: &str| {
            let advice = "register a client with it, and give that client's id";
            Error::invalid(format!("the authorization server {why}; {advice}"))
        };
        let endpoint = self.server.endpoint("registration_endpoint");
        let endpoint = endpoint.map_err(|_| unregistered("registers no clients by itself"))?;

        // A program on somebody's machine can keep no secret, so it asks for none if it may.
        let mut methods = ["none", "client_secret_basic", "client_secret_post"].into_iter();
        let method =
            methods.find(|method| self.server.lists(AUTH_METHODS, method)).unwrap_or("none");
        let (grant_type, redirect_uris, response_types) = match redirect_uri {
            Some(uri) => ("authorization_code", vec![uri], vec!["code"]),
            None => (DEVICE_GRANT, Vec::new(), Vec::new()),
        };
        let is_hosted = redirect_uri.is_some_and(|uri| uri.starts_with("https:"));
        let wanted = json!({
            "client_name": "GCS Capability System",
            "application_type": if is_hosted { "web" } else { "native" },
            "redirect_uris": redirect_uris,
            "grant_types": [grant_type, "refresh_token"],
            "response_types": response_types,
            "token_endpoint_auth_method": method,
        });

        let client = ServerHttp::new(self.services, &endpoint).post_json(&wanted).await?.json;
        let Some(client_id) = client["client_id"].as_str() else {
            return Err(unregistered("refused to register a client"));
        };

        // The server may have chosen another method. Some say "none", and still want their secret.
        let method = client["token_endpoint_auth_method"].as_str().unwrap_or(method);
        let is_public = method == "none" && self.server.lists(AUTH_METHODS, "none");
        self.sign_in.client_id = client_id.into();
        self.sign_in.posts_secret = method == "client_secret_post";
        self.tokens.client_secret =
            client["client_secret"].as_str().filter(|_| !is_public).map(Into::into);
        Ok(())
    }
}

/// The code in the query with which a browser came back.
pub(super) fn code_in<'a>(
    answer: &'a HashMap<String, String>,
    issuer: &ExpectedIssuer,
) -> Result<&'a str, OAuthError> {
    issuer.check(answer.get("iss").map(String::as_str))?;

    answer.get("code").map(String::as_str).ok_or_else(|| {
        let why = answer.get("error").map_or("no code", String::as_str);
        let detail = answer.get("error_description").and_then(|text| entra::explain(text));
        OAuthError::with_detail(&format!("{why:.40}"), detail.as_deref())
    })
}
