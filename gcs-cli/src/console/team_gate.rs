//! Signing in to a team's console, with its identity provider.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use gcs_capability::host::Team;
use gcs_capability::{ExposeSecret, Host};
use maud::html;
use url::form_urlencoded;

use super::fields::Fields;
use super::guard::{self, cookies};
use super::page::Bare;
use super::visit::Visit;
use super::web::Answered;

const MEMBER_COOKIE: &str = "gcs_member";
const MEMBER_SECONDS: u32 = 8 * 3600;
const ATTEMPT_SECONDS: u32 = 600;
/// A longer one would not fit in a cookie.
const MAX_PAGE_BYTES: usize = 1000;

struct Gate {
    host: Host,
    team: Team,
    /// The console's path as browsers see it, with whatever a proxy has in front.
    base: String,
}

type Shared = State<Arc<Gate>>;

pub(super) fn guarded(pages: Router, host: &Host, team: Team) -> Router {
    let base = format!("{}/console", team.settings().path());
    let gate = Arc::new(Gate { host: host.clone(), team, base });

    let console = pages
        .layer(from_fn_with_state(Arc::clone(&gate), require_member))
        .merge(guard::assets())
        .route("/signed-in", get(finish_sign_in).with_state(Arc::clone(&gate)))
        .route("/sign-out", post(sign_out).with_state(Arc::clone(&gate)))
        .layer(from_fn_with_state(gate, require_own));
    Router::new().nest_service("/console", console)
}

/// A proxy may give us any `Host`, so only the origin says where a change comes from.
async fn require_own(State(gate): Shared, request: Request, next: Next) -> Response {
    let is_own = match request.headers().get(header::ORIGIN) {
        Some(origin) => origin == gate.team.settings().origin(),
        None => matches!(*request.method(), Method::GET | Method::HEAD),
    };
    guard::answer(is_own, &gate.base, request, next).await
}

async fn require_member(State(gate): Shared, mut request: Request, next: Next) -> Answered {
    let secret = cookies(request.headers(), MEMBER_COOKIE).next().unwrap_or_default();
    if let Some(member) = gate.team.member(secret).await? {
        request.extensions_mut().insert(Visit::of_member(
            &gate.host,
            &gate.base,
            gate.team.clone(),
            member,
        ));
        return Ok(next.run(request).await);
    }

    // Neither a form nor the script can follow a browser to the provider and back.
    if request.method() != Method::GET || request.uri().path() == "/waiting" {
        let page = Bare::with_ways_back(
            "Your sign-in has ended",
            html! { p { "Nothing was done. Sign in again, and repeat it." } },
        );
        return Ok((StatusCode::UNAUTHORIZED, page).into_response());
    }

    let wanted = request
        .uri()
        .path_and_query()
        .map(ToString::to_string)
        .filter(|page| page.len() <= MAX_PAGE_BYTES);
    let begun = gate.team.begin_sign_in().await?;
    let attempt =
        [("seed", begun.seed.expose_secret()), ("page", wanted.as_deref().unwrap_or("/"))];
    let attempt = form_urlencoded::Serializer::new(String::new()).extend_pairs(attempt).finish();

    let cookie = gate.cookie(&attempt_cookie(&begun.state), &attempt, ATTEMPT_SECONDS);
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(&begun.url)).into_response())
}

async fn finish_sign_in(
    State(gate): Shared,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Answered {
    let query = query.unwrap_or_default();
    let name = attempt_cookie(Fields::parse(&query).get("state"));
    let attempt = Fields::parse(cookies(&headers, &name).next().unwrap_or_default());

    let secret = gate.team.finish_sign_in(attempt.get("seed"), &query).await?;
    let cookies = [
        gate.cookie(MEMBER_COOKIE, secret.expose_secret(), MEMBER_SECONDS),
        gate.cookie(&name, "", 0),
    ];

    // With the console's own path in front, it cannot lead to another site.
    let is_page =
        |page: &&str| page.starts_with('/') && page.bytes().all(|byte| byte.is_ascii_graphic());
    let page = Some(attempt.get("page")).filter(is_page).unwrap_or("/");
    let onward = Redirect::to(&format!("{}{page}", gate.base));
    Ok((AppendHeaders(cookies.map(|cookie| (header::SET_COOKIE, cookie))), onward).into_response())
}

async fn sign_out(State(gate): Shared, headers: HeaderMap) -> Answered {
    for secret in Vec::from_iter(cookies(&headers, MEMBER_COOKIE).take(1)) {
        gate.team.sign_out(secret).await?;
    }

    let page = Bare::with_ways_back(
        "Signed out",
        html! { p { "Your identity provider may still have you signed in." } },
    );
    Ok(([(header::SET_COOKIE, gate.cookie(MEMBER_COOKIE, "", 0))], page).into_response())
}

/// Each tab that is signing in has its own.
fn attempt_cookie(state: &str) -> String {
    let start: String = state.chars().filter(char::is_ascii_hexdigit).take(12).collect();
    format!("gcs_attempt_{start}")
}

impl Gate {
    /// It is `Lax`, so that a link in a chat finds its reader signed in.
    fn cookie(&self, name: &str, value: &str, seconds: u32) -> String {
        let secure = if self.team.settings().url.starts_with("https:") { "; Secure" } else { "" };
        format!(
            "{name}={value}; Path={}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}",
            self.base
        )
    }
}
