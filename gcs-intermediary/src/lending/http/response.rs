//! A response whose body cannot be read past its limit.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{BoxStream, StreamExt};
use gcs_contract::{Delivery, Error, Media, Result, json};
use http::HeaderMap;

use crate::output::Output;
use crate::task::blocking;

#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the HTTP client makes one"))]
pub(in crate::lending) enum Frame {
    Data(Bytes),
    Trailers(HeaderMap),
}

/// A provider's response. Its body is decompressed, and bounded by `max_response_bytes`.
pub struct HttpResponse {
    pub(in crate::lending) url: String,
    /// Whether the request was anything but a `GET` or `HEAD`.
    pub(in crate::lending) is_to_submission: bool,
    pub(in crate::lending) status: u16,
    pub(in crate::lending) headers: HeaderMap,
    pub(in crate::lending) body: BoxStream<'static, Result<Frame>>,
    pub(in crate::lending) trailers: HeaderMap,
    /// How many more bytes may be read.
    pub(in crate::lending) allowance: usize,
    pub(in crate::lending) too_large: Error,
}

impl HttpResponse {
    /// The URL that gave it, after any redirects, and without credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The result of a request that was carried out and answered with 303, which HTTP has for
    /// pointing to the outcome of a `POST` or the like. `None` for any other response.
    pub fn see_other(&self) -> Option<Output> {
        if self.status != 303 || !self.is_to_submission {
            return None;
        }
        let place =
            self.redirect().map(|url| format!(" Its result is at {url}, which was not fetched."));
        let text =
            format!("The provider took the request (HTTP 303).{}", place.unwrap_or_default());
        Some(Output::text(text))
    }

    /// The first value of the header `name`, if it is visible ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The trailer `name`, once the whole body was read.
    pub fn trailer(&self, name: &str) -> Option<&str> {
        self.trailers.get(name)?.to_str().ok()
    }

    /// The next part of the body. Fails if the connection breaks or the limit is passed.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.next_bytes().await?.map(Vec::from))
    }

    /// The whole body. Fails as [`chunk`](Self::chunk) does.
    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = self.next_bytes().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// The whole body as JSON, UTF-8 text or else media, and as an error unless the status is 2xx
    /// or [points to a result](Self::see_other).
    ///
    /// Fails as [`chunk`](Self::chunk) does.
    pub async fn into_output(self) -> Result<Output> {
        if let Some(output) = self.see_other() {
            return Ok(output);
        }
        let stated = self.header("content-type").unwrap_or("text/plain");
        let media_type = stated.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let (is_error, body) = (!self.is_success(), self.bytes().await?);
        let reading = move || {
            let value =
                media_type.ends_with("json").then(|| json::parse(&body, json::NESTING_CEILING));
            let output = match (value, String::from_utf8(body)) {
                // Only the text still has all the digits.
                (Some(Ok(value)), Ok(text)) if !json::has_long_integer(&text) => {
                    Output::json(value)
                }
                (_, Ok(text)) => Output::text(text),
                (_, Err(binary)) => Output::media(Media::new(&media_type, binary.into_bytes())),
            };
            Ok(Output { is_error, ..output.with_content_type(media_type) })
        };
        blocking(reading).await
    }

    async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        let chunk = match self.body.next().await.transpose()? {
            Some(Frame::Data(chunk)) => chunk,
            Some(Frame::Trailers(trailers)) => {
                self.trailers = trailers;
                return Ok(None);
            }
            None => return Ok(None),
        };
        let Some(allowance) = self.allowance.checked_sub(chunk.len()) else {
            self.allowance = 0;
            return Err(self.too_large.clone().with_delivery(Delivery::Unknown));
        };
        self.allowance = allowance;
        Ok(Some(chunk))
    }

    pub(in crate::lending) fn delivery(&self) -> Delivery {
        if (400..500).contains(&self.status) { Delivery::Rejected } else { Delivery::Unknown }
    }

    /// How long to wait before asking again, if the status says that this could help.
    pub fn retry_after(&self) -> Option<Duration> {
        let otherwise = match self.status {
            429 => Duration::from_secs(5),
            502..=504 => Duration::from_millis(100),
            _ => return None,
        };
        let stated = self.header("retry-after").map(str::trim).and_then(|value| {
            let until = |date| {
                httpdate::parse_http_date(value)
                    .ok()
                    .map(|at| at.duration_since(date).unwrap_or_default())
            };
            // A date is measured against the server's own clock, which may differ from ours.
            let now = self.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
            value
                .parse()
                .ok()
                .map(Duration::from_secs)
                .or_else(|| until(now.unwrap_or_else(std::time::SystemTime::now)))
        });
        Some(stated.unwrap_or(otherwise))
    }

    /// The whole URL to which it redirects, if it does.
    pub fn redirect(&self) -> Option<String> {
        let location =
            self.header("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))?;
        let mut target = url::Url::parse(&self.url).ok()?.join(location).ok()?;
        target.set_fragment(None);
        Some(target.into())
    }
}

/// Headers are left out, because they may echo a secret.
impl fmt::Debug for HttpResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpResponse").field("status", &self.status).finish_non_exhaustive()
    }
}
