//! Turning a planned request into one that can be sent, with its credentials in place.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use gcs_contract::{
    Authority, CapabilityContract, Destination, Error, ErrorKind, HttpRequest, Name, Placement,
    Reach, Result,
};
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use secrecy::zeroize::Zeroizing;
use url::Url;

const MAX_PLACEMENTS: usize = 32;
const MAX_NAME_BYTES: usize = 256;
const MAX_SECRET_BYTES: usize = 16 * 1024;
const MAX_HEADERS: usize = 256;

/// These steer the connection or the framing, which only the client may do.
const RESERVED_HEADERS: [&str; 12] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// It has no `Debug`, because its URL and headers come to hold secrets.
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the HTTP client reads it"))]
pub(crate) struct WireRequest {
    pub(in crate::lending) method: Method,
    pub(in crate::lending) url: Url,
    pub(in crate::lending) headers: HeaderMap,
    pub(in crate::lending) body: Option<Bytes>,
}

/// Fails unless `request` can be sent as it is written, with room for all its credentials.
pub(crate) fn check_request(
    request: &HttpRequest,
    destination: &Destination,
    authority: &Authority,
    contract: Option<&CapabilityContract>,
) -> Result<WireRequest> {
    if !destination.is_tls() && destination.reach() != Reach::Loopback && !authority.plain_http {
        return Err(Error::new(
            ErrorKind::OutOfBounds,
            format!(
                "{destination} is not encrypted: use https, or set the connector's allow_plain_http"
            ),
        ));
    }
    let method = Method::from_bytes(request.method.as_bytes())
        .ok()
        .filter(|method| *method != Method::CONNECT && *method != Method::TRACE)
        .ok_or_else(|| malformed("its method cannot be used"))?;
    // What a person read in the plan must be what goes out, so no parser may still rewrite it.
    let url = Url::parse(&request.url)
        .ok()
        .filter(|url| url.as_str() == request.url && url.fragment().is_none())
        .ok_or_else(|| {
            malformed("its URL is not in normal form; its connector must percent-encode it")
        })?;
    if request.headers.len() > MAX_HEADERS {
        return Err(malformed(&format!("it has more than {MAX_HEADERS} headers")));
    }
    let mut headers = HeaderMap::with_capacity(request.headers.len() + 1);
    for (name, value) in &request.headers {
        let parsed = header_name(name).filter(|parsed| parsed.as_str() == name);
        let name =
            parsed.ok_or_else(|| malformed(&format!("it may not set the header {name:?}")))?;
        let value = HeaderValue::from_str(value).map_err(|_| {
            malformed(&format!("the header {name} holds a line break or control character"))
        })?;
        headers.append(name, value);
    }
    let wire = WireRequest { method, url, headers, body: None };
    let placements =
        request.credentials.iter().filter_map(|name| placement_of(name, authority, contract));
    wire.check_placements(&placements.collect::<Vec<_>>())?;
    Ok(wire)
}

/// Where the credential `name` goes.
pub(in crate::lending) fn placement_of<'a>(
    name: &Name,
    authority: &'a Authority,
    contract: Option<&'a CapabilityContract>,
) -> Option<&'a Placement> {
    Some(match &authority.credentials.get(name)?.placement {
        Placement::Declared => {
            let mut uses = contract.iter().flat_map(|it| &it.execution.credential_uses);
            let declared =
                uses.find(|used| used.name == *name).and_then(|used| used.placement.as_ref());
            declared.unwrap_or(&Placement::Bearer)
        }
        configured => configured,
    })
}

impl WireRequest {
    fn check_placements(&self, placements: &[&Placement]) -> Result<()> {
        if placements.len() > MAX_PLACEMENTS {
            return Err(unusable(&format!(
                "a request carries at most {MAX_PLACEMENTS} credentials"
            )));
        }
        let mut taken = Vec::new();
        for placement in placements {
            let slot = slot(placement)?;
            if taken.contains(&slot) {
                return Err(unusable("two credentials go in the same place"));
            }
            if self.occupies(&slot) {
                return Err(malformed("an argument would take the place of a credential"));
            }
            taken.push(slot);
        }
        Ok(())
    }

    fn occupies(&self, slot: &Slot<'_>) -> bool {
        match slot {
            Slot::Header(name) => self.headers.contains_key(name),
            Slot::Query(name) => {
                self.url.query_pairs().any(|(key, _)| key.eq_ignore_ascii_case(name))
            }
            Slot::Cookie(name) => (self.headers.get_all(COOKIE).iter())
                .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'))
                .filter_map(|pair| pair.split(|byte| *byte == b'=').next())
                .any(|key| key.trim_ascii().eq_ignore_ascii_case(name.as_bytes())),
        }
    }

    /// Consumes the request, so that one which got only some of its credentials cannot be sent.
    pub(in crate::lending) fn with_secret(
        mut self,
        placement: &Placement,
        secret: &str,
    ) -> Result<Self> {
        if secret.is_empty() || secret.len() > MAX_SECRET_BYTES || secret.contains(char::is_control)
        {
            return Err(unusable(&format!(
                "a secret has 1 to {MAX_SECRET_BYTES} bytes and no line break or control character"
            )));
        }
        let (name, value) = match (slot(placement)?, placement) {
            (Slot::Query(name), _) => {
                self.url.query_pairs_mut().append_pair(name, secret);
                return Ok(self);
            }
            (Slot::Cookie(_), _) if secret.contains(';') => {
                return Err(unusable("a secret that goes in a cookie has no semicolon"));
            }
            (Slot::Cookie(name), _) => {
                let lines = self.headers.get_all(COOKIE).iter();
                let others: String =
                    lines.map(|line| String::from_utf8_lossy(line.as_bytes()) + "; ").collect();
                (COOKIE, format!("{others}{name}={secret}"))
            }
            (Slot::Header(name), Placement::Bearer) => (name, format!("Bearer {secret}")),
            (Slot::Header(name), Placement::Basic) => {
                (name, format!("Basic {}", STANDARD.encode(secret)))
            }
            (Slot::Header(name), _) => (name, secret.to_owned()),
        };
        let mut value = HeaderValue::from_str(&Zeroizing::new(value))
            .map_err(|_| unusable("the secret cannot go in a header"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }
}

#[derive(PartialEq)]
enum Slot<'a> {
    Header(HeaderName),
    Query(&'a str),
    Cookie(&'a str),
}

fn slot(placement: &Placement) -> Result<Slot<'_>> {
    let is_token = |name: &str| HeaderName::from_bytes(name.as_bytes()).is_ok();
    let slot = match placement {
        Placement::Bearer | Placement::Basic => Some(Slot::Header(AUTHORIZATION)),
        Placement::Header(name) | Placement::Query(name) | Placement::Cookie(name)
            if name.is_empty() || name.len() > MAX_NAME_BYTES =>
        {
            None
        }
        Placement::Header(name) => header_name(name).map(Slot::Header),
        Placement::Query(name) => Some(Slot::Query(name)),
        Placement::Cookie(name) => is_token(name).then_some(Slot::Cookie(name)),
        _ => None,
    };
    slot.ok_or_else(|| {
        unusable(&format!(
            "its placement needs a well-formed name of 1 to {MAX_NAME_BYTES} bytes that is no hop-by-hop header"
        ))
    })
}

fn header_name(name: &str) -> Option<HeaderName> {
    HeaderName::from_bytes(name.as_bytes())
        .ok()
        .filter(|name| !RESERVED_HEADERS.contains(&name.as_str()))
}

fn malformed(why: &str) -> Error {
    Error::new(ErrorKind::InvalidArguments, format!("the request cannot be sent: {why}"))
}

fn unusable(why: &str) -> Error {
    Error::new(ErrorKind::Credential, format!("the credential cannot be used: {why}"))
}
