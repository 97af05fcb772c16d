//! Refusals.

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use gcs_capability::{Error, ErrorKind};
use maud::html;

use super::page::Bare;
use super::visit::Visit;
use super::widgets::text;

pub(super) type Answered<T = Response> = Result<T, Refusal>;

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
            ErrorKind::PolicyDenied => (StatusCode::FORBIDDEN, "That is not yours to do"),
            ErrorKind::Store
            | ErrorKind::StoreDamaged
            | ErrorKind::Internal
            | ErrorKind::Integrity => (StatusCode::INTERNAL_SERVER_ERROR, "Something is broken"),
            _ => (StatusCode::BAD_REQUEST, "That did not work"),
        };

        let body = html! { p.sentence role="alert" { (text(self.0.message())) } };
        (status, Bare::with_ways_back(title, body)).into_response()
    }
}

pub(super) async fn not_found(console: Visit, uri: Uri) -> Response {
    match uri.path() {
        "/" => Redirect::to(&format!("{}/calls", console.base)).into_response(),
        _ => Refusal(Error::new(ErrorKind::NotFound, "there is no such page")).into_response(),
    }
}
