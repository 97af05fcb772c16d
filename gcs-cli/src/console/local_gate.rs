//! Signing in to one person's console, with a link that works once.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use gcs_capability::Host;
use maud::html;

use super::access::Access;
use super::fields::Fields;
use super::guard;
use super::page::Bare;
use super::visit::Visit;

/// `pages` under the secret path, beside the assets and the sign-in, which are open to all.
pub(super) fn guarded(pages: Router, host: &Host, access: &Arc<Access>) -> Router {
    let signed_in = from_fn_with_state((host.clone(), Arc::clone(access)), require_sign_in);

    guard::assets()
        .nest(&access.path, pages.layer(signed_in))
        .route("/sign-in", get(sign_in).with_state(Arc::clone(access)))
        .fallback(async || signed_out("Sign in first"))
        .layer(from_fn_with_state(Arc::clone(access), require_own))
}

async fn require_own(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    guard::answer(access.is_own(&request), "", request, next).await
}

async fn require_sign_in(
    State((host, access)): State<(Host, Arc<Access>)>,
    mut request: Request,
    next: Next,
) -> Response {
    if !access.is_signed_in(request.headers()) {
        return signed_out("Sign in first");
    }

    request.extensions_mut().insert(Visit::of_owner(&host, &access.path));
    next.run(request).await
}

async fn sign_in(State(access): State<Arc<Access>>, method: Method, query: Fields) -> Response {
    if method != Method::GET || !access.redeem(query.get("ticket")) {
        return signed_out("This link was used, or has lapsed");
    }

    // A page, not a redirect: if another site led here, a redirect would go without the cookie.
    let page = Bare::leading_on("Signed in", &format!("{}/calls", access.path), "Open the console");
    ([(header::SET_COOKIE, access.set_cookie())], page).into_response()
}

/// The script takes a browser that has signed in before from here to the secret path.
fn signed_out(title: &str) -> Response {
    let advice = html! {
        p #signed-out { "Open the sign-in link that the console printed when it last started. It works once." }
        p.quiet { "For a new link, run " code { "gcs console" } ", or press Enter where that runs already." }
    };
    (StatusCode::UNAUTHORIZED, Bare::new(title, advice)).into_response()
}
