//! Who may use one person's console.
//!
//! Browsers send a host's cookies to all of its ports, so any other server on this machine could
//! collect ours. The pages and the cookie therefore lie under a secret path. That path is in every
//! form's address too, so nobody else can forge one.

use axum::extract::Request;
use axum::http::Method;
use axum::http::header::{self, HeaderMap};
use gcs_capability::audit::Salt;
use gcs_capability::{Digest, Result};
use parking_lot::Mutex;

use super::guard::cookies;

const COOKIE: &str = "gcs_console";

pub(super) struct Access {
    port: u16,
    /// Such as `/3f9a…`.
    pub(super) path: String,
    cookie: String,
    /// Secrets are compared by their hashes, so that the time it takes tells nothing.
    ticket: Mutex<Option<Digest>>,
}

impl Access {
    pub(super) fn new(port: u16) -> Result<Self> {
        let path = format!("/{:.24}", Salt::generate()?.to_string());
        Ok(Self { port, path, cookie: Salt::generate()?.to_string(), ticket: Mutex::default() })
    }

    pub(super) fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(super) fn new_link(&self) -> Result<String> {
        let ticket = format!("{:.32}", Salt::generate()?.to_string());
        *self.ticket.lock() = Some(Digest::blake3(ticket.as_bytes()));
        Ok(format!("{}/sign-in?ticket={ticket}", self.origin()))
    }

    /// Whether `ticket` is that of the last link. It works once.
    pub(super) fn redeem(&self, ticket: &str) -> bool {
        let given = Digest::blake3(ticket.as_bytes());
        self.ticket.lock().take_if(|expected| *expected == given).is_some()
    }

    /// The `Set-Cookie` header that signs a browser in.
    pub(super) fn set_cookie(&self) -> String {
        format!("{COOKIE}={}; Path={}/; HttpOnly; SameSite=Strict", self.cookie, self.path)
    }

    pub(super) fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        cookies(headers, COOKIE)
            .any(|value| Digest::blake3(value.as_bytes()) == Digest::blake3(self.cookie.as_bytes()))
    }

    /// Whether it is addressed to us by our own name, and comes from our own page if it changes anything.
    pub(super) fn is_own(&self, request: &Request) -> bool {
        let given =
            |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = given(header::HOST).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));

        let is_from_us = match given(header::ORIGIN) {
            Some(origin) => origin.strip_prefix("http://") == Some(host),
            None => matches!(*request.method(), Method::GET | Method::HEAD),
        };
        matches!(name, "127.0.0.1" | "localhost") && port.parse() == Ok(self.port) && is_from_us
    }
}
