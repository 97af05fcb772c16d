//! What holds for every request, in one person's console and in a team's.

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::html;

use super::page::Bare;
use super::visit::Visit;
use super::widgets::text;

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

/// The style sheet, the script and the icon, which are open to all.
pub(super) fn assets() -> Router {
    let asset = |kind, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
}

/// Answers `request` if it `is_own`, which a gate decides. The assets lie below `root`.
pub(super) async fn answer(is_own: bool, root: &str, request: Request, next: Next) -> Response {
    let mut response = if is_own {
        Bare::draw(next.run(request).await, root)
    } else {
        (StatusCode::FORBIDDEN, "The console answers only its own pages.\n").into_response()
    };

    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn require_admin(request: Request, next: Next) -> Response {
    let visit = request.extensions().get::<Visit>();
    if visit.is_some_and(Visit::is_admin) {
        return next.run(request).await;
    }

    let page = Bare::with_ways_back(
        "For administrators",
        html! { p { "You do not have the role that this page needs. " (text(visit.and_then(Visit::roles_in_words).unwrap_or_default())) } },
    );
    (StatusCode::FORBIDDEN, page).into_response()
}

/// The values of the cookies that have `name`.
pub(super) fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    let pairs =
        lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(move |(given, _)| *given == name).map(|(_, value)| value)
}
