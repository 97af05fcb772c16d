//! A response whose body cannot be read past its limit.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{BoxStream, StreamExt};
use gcs_contract::{Delivery, Error, HttpRequest, Media, Result};
use http::HeaderMap;

use super::{answer_headers, rate_limit};
use crate::base::{LARGE_BYTES, Limits, Output, Turn, blocking};

#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the HTTP client makes one"))]
pub(super) enum Frame {
    Data(Bytes),
    Trailers(HeaderMap),
}

/// A provider's response. Its body is decompressed, and bounded by `max_response_bytes`.
pub struct HttpResponse {
    pub(super) url: String,
    /// Whether the request was anything but a `GET` or `HEAD`.
    pub(super) is_to_submission: bool,
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: BoxStream<'static, Result<Frame>>,
    pub(super) trailers: HeaderMap,
    /// How many more bytes may be read.
    pub(super) allowance: usize,
    pub(super) too_large: Error,
    pub(super) limits: Limits,
    /// That of the call which it answers.
    pub(super) turn: Option<Arc<Turn>>,
    pub(super) bytes_read: usize,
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

    /// In an endless stream of messages, notes that one has ended. The limit then applies to the next.
    pub fn note_end_of_message(&mut self) {
        self.allowance += std::mem::take(&mut self.bytes_read);
    }

    /// The whole body. Fails as [`chunk`](Self::chunk) does.
    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        self.read_all().await
    }

    /// What `work` makes of the whole body, off the async runtime if that is large.
    ///
    /// Fails as [`chunk`](Self::chunk) does, or as `work` does.
    pub async fn decode<T: Send + 'static>(
        mut self,
        work: impl FnOnce(Vec<u8>, &Limits) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let body = self.read_all().await?;
        let limits = self.limits;
        match self.turn {
            _ if body.len() <= LARGE_BYTES => work(body, &limits),
            Some(turn) => turn.compute(move || work(body, &limits)).await,
            None => blocking(move || work(body, &limits)).await,
        }
    }

    async fn read_all(&mut self) -> Result<Vec<u8>> {
        let stated = self.header("content-length").and_then(|length| length.parse().ok());
        let mut body = Vec::with_capacity(self.allowance.min(stated.unwrap_or(0)));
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
        let is_error = !self.is_success();
        let headers = self.answer_headers(&[]);

        self.decode(move |body, limits| {
            let output = match String::from_utf8(body) {
                Ok(text) if media_type.ends_with("json") => Output::from_json_text(text, limits)?,
                Ok(text) => Output::text(text),
                Err(binary) => Output::media(Media::new(&media_type, binary.into_bytes())),
            };
            Ok(Output { is_error, headers, ..output.with_content_type(media_type) })
        })
        .await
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

        self.bytes_read += chunk.len();
        if let Some(turn) = self.turn.as_ref().filter(|_| self.bytes_read > LARGE_BYTES) {
            Box::pin(turn.make_room()).await;
            // A provider that is always ready must not keep the runtime's thread.
            tokio::task::yield_now().await;
        }
        Ok(Some(chunk))
    }

    /// Notes the request that this answers, without its credentials.
    pub(crate) fn answering(mut self, request: &HttpRequest, turn: Option<Arc<Turn>>) -> Self {
        self.turn = turn;
        self.url.clone_from(&request.url);
        self.is_to_submission = !matches!(&*request.method, "GET" | "HEAD");
        self
    }

    /// Replaces the bound on the body, and the error for passing it.
    pub(crate) fn with_limit(mut self, max_bytes: usize, too_large: Error) -> Self {
        self.allowance = max_bytes;
        self.too_large = too_large;
        self
    }

    /// Only a 4xx says that the request had no effect.
    pub(crate) fn delivery(&self) -> Delivery {
        if (400..500).contains(&self.status) { Delivery::Rejected } else { Delivery::Unknown }
    }

    /// For [`Output::headers`]: `Link`, `Location`, `ETag` and the like, and those that an API's description
    /// has `declared`. None is a cookie or another credential.
    pub fn answer_headers(&self, declared: &[String]) -> BTreeMap<String, String> {
        answer_headers::among(&self.headers, declared)
    }

    /// Whether [`answer_headers`](Self::answer_headers) has the header `name`, even if nobody declares it.
    #[doc(hidden)]
    pub fn is_always_kept(name: &str) -> bool {
        answer_headers::USUAL.contains(&name)
    }

    /// How long to wait before asking again, if the status says that this could help.
    pub fn retry_after(&self) -> Option<Duration> {
        rate_limit::wait_asked_for(self.status, &self.headers)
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
