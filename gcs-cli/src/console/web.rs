//! Redirects and refusals.

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use gcs_capability::{Error, ErrorKind};
use maud::html;

use super::page;
use super::state::{ConsoleState, Shared};
use super::widgets::text;

const MAX_NOTICES: usize = 16;

pub(super) type Answered<T = Response> = Result<T, Refusal>;

impl ConsoleState {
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

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.kind() {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "Something has changed"),
            ErrorKind::Store
            | ErrorKind::StoreDamaged
            | ErrorKind::Internal
            | ErrorKind::Integrity => (StatusCode::INTERNAL_SERVER_ERROR, "Something is broken"),
            _ => (StatusCode::BAD_REQUEST, "That did not work"),
        };
        let body = html! {
            p.sentence role="alert" { (text(self.0.message())) }
            p { button.button #back type="button" { "Go back" } " " a.button href="/" { "Waiting calls" } }
        };
        (status, page::bare(title, body)).into_response()
    }
}

pub(super) async fn not_found(State(console): Shared, uri: Uri) -> Response {
    match uri.path() {
        "/" => Redirect::to(&format!("{}/calls", console.access.path)).into_response(),
        _ => Refusal(Error::new(ErrorKind::NotFound, "there is no such page")).into_response(),
    }
}
