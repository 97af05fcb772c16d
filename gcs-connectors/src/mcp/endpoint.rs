//! A server's address, with what every request to it carries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gcs_contract::{Delivery, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{Grant, HttpResponse};
use url::Url;

use super::settings::McpSettings;
use crate::shared::settings::normal_url;

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) grant: Grant,
    /// The URL, with the headers and credentials of every request.
    template: Arc<HttpRequest>,
    /// The server redirected to the same path with, or without, a slash at its end.
    other_slash: Arc<AtomicBool>,
}

impl Endpoint {
    pub(super) fn new(grant: &Grant, url: &str, settings: &McpSettings) -> Self {
        let mut template = HttpRequest::new("POST", normal_url(url));
        for (name, value) in &settings.headers {
            template = template.with_header(name, value);
        }
        template.credentials = grant.record().authority.credentials.keys().cloned().collect();

        Self { grant: grant.clone(), template: Arc::new(template), other_slash: Arc::default() }
    }

    pub(super) fn request(&self, method: &str) -> HttpRequest {
        let mut request = HttpRequest::clone(&self.template);
        request.method = method.into();
        if self.other_slash.load(Ordering::Relaxed) {
            request.url = with_other_slash(&request.url);
        }
        request
    }

    /// Sends `request`, and once more if the server only wants a slash added or taken off.
    ///
    /// Fails for any other redirect, since the new address is not the one that was reviewed.
    pub(super) async fn send(&self, mut request: HttpRequest) -> Result<HttpResponse> {
        let response = self.grant.http().send(&request).await?;
        let Some(target) = redirect_in(&response) else { return Ok(response) };

        let other = with_other_slash(&request.url);
        if request.url != self.template.url || !is_same_place(&target, &other) {
            return Err(moved_to(&target));
        }

        self.other_slash.store(true, Ordering::Relaxed);
        request.url = other;
        let response = self.grant.http().send(&request).await?;
        redirect_in(&response).map_or(Ok(response), |target| Err(moved_to(&target)))
    }
}

/// The error for an answer that is no message.
pub(super) fn refusal(status: u16, wait: Option<Duration>) -> Error {
    let message = format!("the server answered HTTP {status}, and not in MCP");
    let delivery =
        if (400..500).contains(&status) { Delivery::Rejected } else { Delivery::Unknown };

    let error = Error::new(ErrorKind::Provider, message).with_delivery(delivery);
    wait.into_iter().fold(error, Error::retry_in)
}

fn redirect_in(response: &HttpResponse) -> Option<Url> {
    let location = response.header("location")?;
    let is_redirect = matches!(response.status(), 301 | 302 | 307 | 308);
    Url::parse(response.url()).ok()?.join(location).ok().filter(|_| is_redirect)
}

/// A server behind a proxy that ends TLS names itself with `http:`. The request keeps its own scheme.
fn is_same_place(target: &Url, url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.host() == target.host() && url.path() == target.path())
}

fn moved_to(target: &Url) -> Error {
    let place = format!("{}{}", target.origin().ascii_serialization(), target.path());
    let message = format!("the server redirects to {place}; give that address instead");
    Error::new(ErrorKind::OutOfBounds, message).with_delivery(Delivery::Rejected)
}

fn with_other_slash(url: &str) -> String {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    match path.strip_suffix('/') {
        Some(path) => format!("{path}{query}"),
        None => format!("{path}/{query}"),
    }
}
