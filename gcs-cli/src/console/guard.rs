//! The checks that every request passes before it reaches a page, and signing in.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, Request, State};
use axum::http::header::{self, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::html;

use super::fields::Fields;
use super::page;
use super::state::{ConsoleState, Shared};

/// Every response has these, so that no other site can frame, embed or cache a page.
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

/// `pages` under the secret path, beside the assets and the sign-in, which are open to all.
pub(super) fn guarded(pages: Router<Arc<ConsoleState>>, console: &Arc<ConsoleState>) -> Router {
    let asset = |kind, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .nest(
            &console.access.path,
            pages.layer(from_fn_with_state(Arc::clone(console), require_sign_in)),
        )
        .route("/sign-in", get(sign_in))
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(async || signed_out("Sign in first"))
        .layer(from_fn_with_state(Arc::clone(console), require_own))
        .with_state(Arc::clone(console))
}

async fn require_own(State(console): Shared, request: Request, next: Next) -> Response {
    let mut response = if console.access.is_own(&request) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "The console answers only its own pages.\n").into_response()
    };

    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn require_sign_in(State(console): Shared, request: Request, next: Next) -> Response {
    if !console.access.is_signed_in(request.headers()) {
        return signed_out("Sign in first");
    }
    next.run(request).await
}

async fn sign_in(State(console): Shared, method: Method, RawQuery(query): RawQuery) -> Response {
    let access = &console.access;
    let query = Fields::parse(&query.unwrap_or_default());
    if method != Method::GET || !access.redeem(query.get("ticket")) {
        return signed_out("This link was used, or has lapsed");
    }

    // A page, not a redirect: if another site led here, a redirect would go without the cookie.
    let page = page::bare(
        "Signed in",
        html! { p { a.button.primary #enter href={ (access.path) "/calls" } { "Open the console" } } },
    );
    ([(header::SET_COOKIE, access.set_cookie())], page).into_response()
}

/// The script takes a browser that has signed in before from here to the secret path.
fn signed_out(title: &str) -> Response {
    let advice = html! {
        p #signed-out { "Open the sign-in link that the console printed when it started. It works once." }
        p.quiet { "For another, press Enter where " code { "gcs console" } " runs, or start it anew." }
    };
    (StatusCode::UNAUTHORIZED, page::bare(title, advice)).into_response()
}
