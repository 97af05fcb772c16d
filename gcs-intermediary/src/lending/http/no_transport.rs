//! What stands in for the HTTP client in a build without one.

use gcs_contract::{Destination, Error, ErrorKind, Result};

use super::response::HttpResponse;
use super::wire::WireRequest;
use crate::services::Services;

#[derive(Default)]
pub(crate) struct Transport {}

impl Transport {
    pub(in crate::lending) async fn send(
        &self,
        _: WireRequest,
        _: &Destination,
        _: &Services,
    ) -> Result<HttpResponse> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this build has no HTTP client: enable the feature `http`",
        ))
    }
}
