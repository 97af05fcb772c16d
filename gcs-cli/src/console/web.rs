//! Forms in, and pages, redirects and refusals out.

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use gcs_capability::{Error, ErrorKind};
use maud::html;
use url::form_urlencoded;

use super::widgets::text;
use super::{Desk, page};

const MAX_NOTICES: usize = 16;

pub(super) type Answered<T = Response> = Result<T, Refusal>;

/// The fields of a form or, as an extractor, of the query.
#[derive(Clone, Default)]
pub(super) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(super) fn parse(encoded: &str) -> Self {
        Self(form_urlencoded::parse(encoded.as_bytes()).into_owned().collect())
    }

    /// Empty if it is absent.
    pub(super) fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value.trim())
    }

    pub(super) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// `page` with this query, but for one field. An empty value leaves that out.
    pub(super) fn link(&self, page: &str, name: &str, value: &str) -> String {
        let kept = self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let kept = kept.filter(|(key, _)| ![name, "notice", "page"].contains(key));
        let pairs = kept.chain([(name, value)]).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        if query.is_empty() { page.into() } else { format!("{page}?{query}") }
    }
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default()))
    }
}

impl Desk {
    /// Leads to `page`, which then says what was done.
    pub(super) fn done(&self, page: &str, notice: String) -> Response {
        let mut notices = self.notices.lock();
        let number = notices.last_key_value().map_or(1, |(last, _)| last + 1);
        notices.insert(number, notice);
        notices.retain(|kept, _| number - kept < MAX_NOTICES as u64);
        let joint = if page.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{}/{page}{joint}notice={number}", self.access.path)).into_response()
    }
}

pub(super) struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

/// What was decided on is not what there is now.
pub(super) fn changed(what: impl std::fmt::Display) -> Refusal {
    let message = format!(
        "{what} changed after the page was shown, so nothing was decided; reload the page and look again"
    );
    Error::new(ErrorKind::Conflict, message).into()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.kind() {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "Something has changed"),
            ErrorKind::Store | ErrorKind::Internal | ErrorKind::Integrity => {
                (StatusCode::INTERNAL_SERVER_ERROR, "Something is broken")
            }
            _ => (StatusCode::BAD_REQUEST, "That did not work"),
        };
        let body = html! {
            p.sentence role="alert" { (text(self.0.message())) }
            p { button.button #back type="button" { "Go back" } " " a.button href="/" { "Waiting calls" } }
        };
        (status, page::bare(title, body)).into_response()
    }
}

pub(super) async fn not_found(State(desk): super::AtDesk, uri: Uri) -> Response {
    match uri.path() {
        "/" => Redirect::to(&format!("{}/calls", desk.access.path)).into_response(),
        _ => Refusal(Error::new(ErrorKind::NotFound, "there is no such page")).into_response(),
    }
}
