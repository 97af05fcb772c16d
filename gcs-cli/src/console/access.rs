//! Who may use the console.
//!
//! Browsers send a host's cookies to all of its ports, so any other server on this machine could
//! collect ours. The pages and the cookie therefore lie under a secret path. That path is in every
//! form's address too, so nobody else can forge one.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use gcs_capability::{Digest, Result, Salt};
use maud::html;
use parking_lot::Mutex;

use super::fields::Fields;
use super::{AtDesk, Desk, page};

const COOKIE: &str = "gcs_console=";
const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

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

    fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|it| it.to_str().ok());
        (lines.flat_map(|line| line.split(';')))
            .filter_map(|pair| pair.trim().strip_prefix(COOKIE))
            .any(|value| Digest::blake3(value.as_bytes()) == Digest::blake3(self.cookie.as_bytes()))
    }

    /// Whether it is addressed to us by our own name, and comes from our own page if it changes anything.
    fn is_own(&self, request: &Request) -> bool {
        let given = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let host = given(header::HOST).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        let is_from_us = match given(header::ORIGIN) {
            Some(origin) => origin.strip_prefix("http://") == Some(host),
            None => matches!(*request.method(), Method::GET | Method::HEAD),
        };
        matches!(name, "127.0.0.1" | "localhost") && port.parse() == Ok(self.port) && is_from_us
    }
}

pub(super) fn guarded(pages: Router<Arc<Desk>>, desk: &Arc<Desk>) -> Router {
    let asset = |kind, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .nest(&desk.access.path, pages.layer(from_fn_with_state(Arc::clone(desk), require_sign_in)))
        .route("/sign-in", get(sign_in))
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(async || signed_out("Sign in first"))
        .layer(from_fn_with_state(Arc::clone(desk), require_own))
        .with_state(Arc::clone(desk))
}

async fn require_own(State(desk): AtDesk, request: Request, next: Next) -> Response {
    let mut response = match desk.access.is_own(&request) {
        true => next.run(request).await,
        false => {
            (StatusCode::FORBIDDEN, "The console answers only its own pages.\n").into_response()
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn require_sign_in(State(desk): AtDesk, request: Request, next: Next) -> Response {
    match desk.access.is_signed_in(request.headers()) {
        true => next.run(request).await,
        false => signed_out("Sign in first"),
    }
}

async fn sign_in(State(desk): AtDesk, method: Method, RawQuery(query): RawQuery) -> Response {
    let Access { path, cookie, ticket, .. } = &desk.access;
    let given = Digest::blake3(Fields::parse(&query.unwrap_or_default()).get("ticket").as_bytes());
    if method != Method::GET || ticket.lock().take_if(|it| *it == given).is_none() {
        return signed_out("This link was used, or has lapsed");
    }
    let cookie = format!("{COOKIE}{cookie}; Path={path}/; HttpOnly; SameSite=Strict");
    // A page, not a redirect: if another site led here, a redirect would go without the cookie.
    let page = page::bare(
        "Signed in",
        html! { p { a.button.primary #enter href={ (path) "/calls" } { "Open the console" } } },
    );
    ([(header::SET_COOKIE, cookie)], page).into_response()
}

/// The script takes a browser that has signed in before from here to the secret path.
fn signed_out(title: &str) -> Response {
    let advice = html! {
        p #signed-out { "Open the sign-in link that the console printed when it started. It works once." }
        p.quiet { "For another, press Enter where " code { "gcs console" } " runs, or start it anew." }
    };
    (StatusCode::UNAUTHORIZED, page::bare(title, advice)).into_response()
}
