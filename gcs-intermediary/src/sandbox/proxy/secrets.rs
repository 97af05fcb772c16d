//! Putting a secret into a request where its placeholder stands, and taking it out of the answer.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::{Bytes, BytesMut};
use futures::future::BoxFuture;
use gcs_contract::{Destination, Error, ErrorKind, Result};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use memchr::memmem;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};

/// A secret this long can spare the few letters that say whose it is.
const MIN_BYTES_FOR_PREFIX: usize = 24;
const MAX_PREFIX_BYTES: usize = 4;

type Fetch = Box<dyn Fn() -> BoxFuture<'static, Result<SecretString>> + Send + Sync>;

/// A secret that only certain hosts get, and the program never.
pub(crate) struct BoundSecret {
    /// What the program has instead. It is worth nothing outside this one sandbox.
    pub(crate) placeholder: String,
    pub(super) hosts: BTreeSet<Destination>,
    /// Asked for each request, so that a secret which is renewed or revoked is that here too.
    fetch: Fetch,
}

impl BoundSecret {
    /// `current` is what `fetch` gives now. Fails if the system has no randomness.
    pub(crate) fn new(current: &str, hosts: BTreeSet<Destination>, fetch: Fetch) -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Error::new(ErrorKind::Internal, format!("no randomness: {error}")))?;

        let placeholder = format!("{}gcsplaceholder{}", kind_prefix(current), hex::encode(random));
        Ok(Self { placeholder, hosts, fetch })
    }
}

/// The start of a token such as `xoxb-…` or `ghp_…`, by which programs tell its kind.
fn kind_prefix(secret: &str) -> &str {
    let letters = secret.bytes().take_while(u8::is_ascii_lowercase).count();
    let has_prefix = secret.len() >= MIN_BYTES_FOR_PREFIX
        && (1..=MAX_PREFIX_BYTES).contains(&letters)
        && secret[letters..].starts_with(['-', '_']);
    if has_prefix { &secret[..=letters] } else { "" }
}

/// The secrets of one exchange, each in every spelling that went out, with what stands for it.
#[derive(Default)]
pub(super) struct Swaps(Vec<Swap>);

struct Swap {
    secret: Zeroizing<Vec<u8>>,
    placeholder: Vec<u8>,
}

impl Swaps {
    /// Puts `bound` into the headers and the query. A path or a body keeps its placeholder, since a
    /// provider would store the secret there for others to read.
    pub(super) async fn put_in(
        &mut self,
        bound: &BoundSecret,
        url: &mut Url,
        headers: &mut HeaderMap,
    ) -> Result<()> {
        let secret = (bound.fetch)().await?;
        let secret = secret.expose_secret();
        let placeholder = bound.placeholder.as_str();

        // A provider may give the secret back in an answer to a request that did not carry it.
        let encoded =
            Zeroizing::new(String::from_iter(form_urlencoded::byte_serialize(secret.as_bytes())));
        self.hide(secret.as_bytes(), placeholder.as_bytes());
        self.hide(encoded.as_bytes(), placeholder.as_bytes());

        if let Some(query) = url.query().filter(|query| query.contains(placeholder)) {
            let query = Zeroizing::new(query.replace(placeholder, &encoded));
            url.set_query(Some(&query));
        }

        for (name, value) in headers.iter_mut() {
            let basic = if name == AUTHORIZATION {
                self.put_in_basic(value, placeholder, secret)
            } else {
                None
            };
            let plain = || replaced(value.as_bytes(), placeholder.as_bytes(), secret.as_bytes());
            if let Some(filled) = basic.or_else(plain) {
                *value = HeaderValue::from_bytes(&Zeroizing::new(filled)).map_err(|_| {
                    Error::new(ErrorKind::Credential, "the secret cannot go in a header")
                })?;
                value.set_sensitive(true);
            }
        }
        Ok(())
    }

    fn put_in_basic(
        &mut self,
        value: &HeaderValue,
        placeholder: &str,
        secret: &str,
    ) -> Option<Vec<u8>> {
        let (scheme, given) = value.to_str().ok()?.split_once(' ')?;
        let login = STANDARD.decode(given).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;

        let login = Zeroizing::new(replaced(&login, placeholder.as_bytes(), secret.as_bytes())?);
        let login = Zeroizing::new(STANDARD.encode(&*login));
        self.hide(login.as_bytes(), given.as_bytes());
        Some([b"Basic ", login.as_bytes()].concat())
    }

    /// Has `secret` replaced by `placeholder` in the answer.
    pub(super) fn hide(&mut self, secret: &[u8], placeholder: &[u8]) {
        if !secret.is_empty() && !self.0.iter().any(|swap| *swap.secret == secret) {
            self.0.push(Swap { secret: secret.to_vec().into(), placeholder: placeholder.into() });
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn take_out_of_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            if let Some(cleared) = self.cleared(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&cleared).unwrap_or(HeaderValue::from_static(""));
            }
        }
    }

    /// `text` without the secrets, or `None` if it has none.
    fn cleared(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut cleared = None;
        for swap in &self.0 {
            let current = cleared.as_deref().unwrap_or(text);
            cleared = replaced(current, &swap.secret, &swap.placeholder).or(cleared);
        }
        cleared
    }

    /// How many bytes at the end of `text` could be the start of a secret.
    fn unfinished(&self, text: &[u8]) -> usize {
        let lengths = self.0.iter().filter_map(|swap| {
            (1..swap.secret.len()).rev().find(|length| text.ends_with(&swap.secret[..*length]))
        });
        lengths.max().unwrap_or(0)
    }
}

/// Takes the secrets out of a body as it passes. It holds back only what could begin one, so that a
/// stream of events is not delayed.
pub(super) struct BodyFilter {
    swaps: Swaps,
    held: BytesMut,
}

impl BodyFilter {
    pub(super) fn new(swaps: Swaps) -> Self {
        Self { swaps, held: BytesMut::new() }
    }

    pub(super) fn pass(&mut self, chunk: &[u8]) -> Bytes {
        self.held.extend_from_slice(chunk);
        if let Some(cleared) = self.swaps.cleared(&self.held) {
            self.held = cleared[..].into();
        }

        let ready = self.held.len() - self.swaps.unfinished(&self.held);
        self.held.split_to(ready).freeze()
    }

    pub(super) fn finish(self) -> Bytes {
        self.held.freeze()
    }
}

/// `text` with each `old` replaced by `new`, or `None` if it has none.
fn replaced(text: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut result = Vec::new();
    let mut done = 0;
    for at in memmem::find_iter(text, old) {
        result.extend_from_slice(&text[done..at]);
        result.extend_from_slice(new);
        done = at + old.len();
    }

    if done == 0 {
        return None;
    }
    result.extend_from_slice(&text[done..]);
    Some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_taken_out_of_a_body_wherever_its_chunks_end() {
        let body = b"data: aab-secret-aab-secret, aab-sec\n\n";
        for size in 1..body.len() {
            let mut swaps = Swaps::default();
            swaps.hide(b"ab-secret", b"X");
            let mut filter = BodyFilter::new(swaps);

            let passed: Vec<u8> = body.chunks(size).flat_map(|chunk| filter.pass(chunk)).collect();
            assert_eq!(passed, b"data: aX-aX, aab-sec\n\n", "in chunks of {size}");
            assert!(filter.finish().is_empty());
        }
    }

    #[test]
    fn a_placeholder_shows_only_the_kind_of_a_long_token() {
        assert_eq!(kind_prefix("xoxb-0123456789012345678901234"), "xoxb-");
        assert_eq!(kind_prefix("my-password"), "");
        assert_eq!(kind_prefix("correct-horse-battery-staple"), "");
    }
}
