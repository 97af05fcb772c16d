//! Sending requests to an authorization server, under the same guards as a connector's.

use std::pin::Pin;
use std::time::Duration;

use gcs_contract::{Authority, Body, Error, ErrorKind, HttpRequest, Result, json};
use secrecy::zeroize::Zeroizing;
use serde_json::{Map, Value, json};
use url::Url;

use super::entra;
use crate::credentials::record::Endpoint;
use crate::credentials::services::CredentialServices;
use crate::net::{PreparedRequest, Transport};

const TIMEOUT: Duration = Duration::from_secs(25);
/// How long a device's code is taken to last if the server does not say.
const DEVICE_CODE_SECONDS: u64 = 900;
const MAX_NESTING: usize = 32;
const MAX_ERROR_CODE_BYTES: usize = 40;

/// One address of an authorization server. Requests go there and nowhere else: no redirect is
/// followed.
pub(super) struct ServerHttp<'a> {
    services: &'a CredentialServices,
    endpoint: &'a Endpoint,
    transport: Transport,
}

/// What an authorization server answered.
pub(super) struct ServerAnswer {
    pub(super) is_success: bool,
    status: u16,
    /// Where it points, if it is a redirect.
    pub(super) redirect: Option<String>,
    /// `Null` if the body was no JSON.
    pub(super) json: Value,
}

impl<'a> ServerHttp<'a> {
    pub(super) fn new(services: &'a CredentialServices, endpoint: &'a Endpoint) -> Self {
        Self { services, endpoint, transport: Transport::new(&services.network) }
    }

    pub(super) async fn get(&self) -> Result<ServerAnswer> {
        self.send(HttpRequest::new("GET", &self.endpoint.url)).await
    }

    pub(super) async fn post_json(&self, body: &Value) -> Result<ServerAnswer> {
        let request = HttpRequest::new("POST", &self.endpoint.url);
        self.send(request.with_body("application/json", Body::Text(body.to_string()))).await
    }

    async fn post_form(&self, form: oauth2::HttpRequest) -> Result<ServerAnswer> {
        let mut request = HttpRequest::new("POST", &self.endpoint.url);
        if let Some(authorization) = form.headers().get(http::header::AUTHORIZATION) {
            request =
                request.with_header("authorization", authorization.to_str().unwrap_or_default());
        }

        let body = Body::Text(String::from_utf8_lossy(form.body()).into_owned());
        self.send(request.with_body("application/x-www-form-urlencoded", body)).await
    }

    async fn send(&self, request: HttpRequest) -> Result<ServerAnswer> {
        let to = &self.endpoint.to;
        if !to.contains(&request.url) {
            let message = "the request leaves the authorization server's address";
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        let request = request.with_header("accept", "application/json");
        let mut prepared = PreparedRequest::check(&request, to, &Authority::default(), None)?;
        prepared.set_body(&request);

        let exchange = async {
            let response = self.transport.send(prepared, to, &self.services.node.limits).await?;
            let is_success = response.is_success();
            let status = response.status();
            let location = response.header("location").filter(|_| (300..400).contains(&status));
            let redirect =
                location.and_then(|location| Url::parse(&request.url).ok()?.join(location).ok());

            let body = Zeroizing::new(response.bytes().await?);
            Ok(ServerAnswer {
                is_success,
                status,
                redirect: redirect.map(String::from),
                json: json::parse(&body, MAX_NESTING).unwrap_or_default(),
            })
        };
        match tokio::time::timeout(TIMEOUT, exchange).await {
            Ok(answer) => answer,
            Err(_) => Err(Error::new(ErrorKind::Timeout, format!("{to} does not answer"))),
        }
    }
}

impl<'c> oauth2::AsyncHttpClient<'c> for ServerHttp<'_> {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<oauth2::HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: oauth2::HttpRequest) -> Self::Future {
        Box::pin(async move { Ok(self.post_form(request).await?.into_standard()) })
    }
}

impl ServerAnswer {
    /// The answer as the standard has it. `oauth2` takes nothing else, and large providers deviate.
    fn into_standard(self) -> oauth2::HttpResponse {
        // GitHub reports errors with the status 200.
        let code = self.json["error"].as_str();
        let (status, body) = if self.is_success && code.is_none() {
            (http::StatusCode::OK, standard_success(self.json))
        } else {
            // Only a plain code is passed on, since anything else may quote a secret.
            let (code, detail) = match code.filter(|code| is_error_code(code)) {
                Some(code) => {
                    (code, self.json["error_description"].as_str().and_then(entra::explain))
                }
                None => ("server_error", Some(format!("HTTP {}", self.status))),
            };
            (http::StatusCode::BAD_REQUEST, json!({ "error": code, "error_description": detail }))
        };

        let mut response = oauth2::HttpResponse::new(body.to_string().into_bytes());
        *response.status_mut() = status;
        response
    }
}

fn standard_success(answer: Value) -> Value {
    let mut members = match answer {
        Value::Object(members) => members,
        _ => Map::new(),
    };

    // Some write a number as text. One that cannot be read counts as not given.
    for name in ["expires_in", "interval"] {
        let stated = members.remove(name).unwrap_or_default();
        if let Some(number) = stated.as_u64().or_else(|| stated.as_str()?.parse().ok()) {
            members.insert(name.into(), number.into());
        }
    }

    // An empty refresh token must not take the place of a good one.
    members.retain(|_, value| value.as_str() != Some(""));

    // A device's answer may name its page under both names, and leave its lifetime out.
    if members.contains_key("verification_uri") {
        members.remove("verification_url");
    }
    if members.contains_key("device_code") {
        members.entry("expires_in").or_insert(DEVICE_CODE_SECONDS.into());
    }

    // Some list the scopes in an array, and GitHub and Slack put commas between them.
    if let Some(scopes) = members.remove("scope").filter(|scopes| !scopes.is_null()) {
        let listed = scopes.as_array().map_or(std::slice::from_ref(&scopes), Vec::as_slice);
        let words = listed.iter().filter_map(Value::as_str).flat_map(|text| text.split([',', ' ']));
        members.insert("scope".into(), words.collect::<Vec<_>>().join(" ").into());
    }

    // Some leave out the token's type, and Slack says there whose it is.
    if matches!(members.get("token_type").and_then(Value::as_str), None | Some("bot" | "user")) {
        members.insert("token_type".into(), "bearer".into());
    }
    members.into()
}

fn is_error_code(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    text.len() <= MAX_ERROR_CODE_BYTES && text.bytes().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standard(is_success: bool, json: Value) -> (u16, Value) {
        let response =
            ServerAnswer { is_success, status: 502, redirect: None, json }.into_standard();
        (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap_or_default())
    }

    #[test]
    fn answers_that_deviate_from_the_standard_are_read_as_they_are_meant() {
        let loose = json!({ "access_token": "a", "expires_in": "3599", "scope": ["x", "y"] });
        let meant = json!({ "access_token": "a", "expires_in": 3599, "token_type": "bearer", "scope": "x y" });
        assert_eq!(standard(true, loose), (200, meant));

        let (_, renewed) = standard(true, json!({ "access_token": "b", "refresh_token": "" }));
        assert_eq!(renewed, json!({ "access_token": "b", "token_type": "bearer" }));

        let page = "https://example.com/device";
        let device = json!({
            "device_code": "d",
            "user_code": "u",
            "verification_uri": page,
            "verification_url": page,
        });
        let read = serde_json::from_value(standard(true, device).1).ok();
        let read: Option<oauth2::StandardDeviceAuthorizationResponse> = read;
        assert_eq!(read.map(|device| device.verification_uri().to_string()), Some(page.into()));

        let refusal = json!({ "error": "bad_verification_code", "error_description": "secret" });
        let plain = json!({ "error": "bad_verification_code", "error_description": null });
        assert_eq!(standard(true, refusal), (400, plain));

        let unknown = (400, json!({ "error": "server_error", "error_description": "HTTP 502" }));
        assert_eq!(standard(false, json!({ "error": "token s3cret is wrong" })), unknown);
        assert_eq!(standard(false, Value::Null), unknown);
    }
}
