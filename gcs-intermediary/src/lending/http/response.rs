//! A response whose body cannot be read past its limit.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{BoxStream, StreamExt};
use gcs_contract::{Delivery, Error, Result};
use http::HeaderMap;

/// A provider's response. Its body is decompressed, and bounded by `max_response_bytes`.
pub struct HttpResponse {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: BoxStream<'static, Result<Bytes>>,
    /// How many more bytes may be read.
    pub(super) allowance: usize,
    pub(super) too_large: Error,
}

impl HttpResponse {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The first value of the header `name`, if it is visible ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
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

    async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        let Some(chunk) = self.body.next().await.transpose()? else {
            return Ok(None);
        };
        let Some(allowance) = self.allowance.checked_sub(chunk.len()) else {
            self.allowance = 0;
            return Err(self.too_large.clone().with_delivery(Delivery::Unknown));
        };
        self.allowance = allowance;
        Ok(Some(chunk))
    }

    pub(super) fn delivery(&self) -> Delivery {
        if (400..500).contains(&self.status) { Delivery::Rejected } else { Delivery::Unknown }
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        let otherwise = match self.status {
            429 => Duration::from_secs(5),
            502..=504 => Duration::from_millis(100),
            _ => return None,
        };
        // The header may also be a date, which says at least that now is too soon.
        let stated = self.header("retry-after").map(|value| value.trim().parse().unwrap_or(60));
        Some(stated.map_or(otherwise, Duration::from_secs))
    }

    pub(super) fn redirect_from(&self, url: &str) -> Option<String> {
        let location =
            self.header("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))?;
        let mut target = url::Url::parse(url).ok()?.join(location).ok()?;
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
