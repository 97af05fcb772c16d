//! What stands in for the HTTP client in a build without one.

use gcs_contract::{Destination, Error, ErrorKind, Result};

use super::request::PreparedRequest;
use super::response::HttpResponse;
use super::settings::NetworkSettings;
use crate::base::Limits;

pub(crate) struct Transport {}

impl Transport {
    pub(crate) fn new(_: &NetworkSettings) -> Self {
        Self {}
    }

    pub(crate) async fn send(
        &self,
        _: PreparedRequest,
        _: &Destination,
        _: &Limits,
    ) -> Result<HttpResponse> {
        let message = "this build has no HTTP client: enable the feature `http`";
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}
