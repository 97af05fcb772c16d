//! Posting to a collector.

use gcs_contract::{Body, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{SecretRequest, SecretSource, ServiceClient, SystemSecrets};
use secrecy::ExposeSecret;

use crate::config::TelemetrySettings;

#[derive(Debug)]
pub(super) struct Collector {
    pub(super) settings: TelemetrySettings,
    http: ServiceClient,
}

impl Collector {
    pub(super) fn new(settings: TelemetrySettings, http: &ServiceClient) -> Self {
        Self {
            http: http.allowing(settings.allow_private_network, settings.allow_plain_http),
            settings,
        }
    }

    /// Posts an export request of `signal`, which is `traces`, `metrics` or `logs`.
    pub(super) async fn post(&self, signal: &str, message: &impl prost::Message) -> Result<()> {
        let url = format!("{}/v1/{signal}", self.settings.endpoint.trim_end_matches('/'));
        let mut request = HttpRequest::new("POST", url)
            .with_body("application/x-protobuf", Body::Binary(message.encode_to_vec()));
        for (name, location) in &self.settings.headers {
            let value = SystemSecrets.resolve(&SecretRequest::new(location)).await?;
            request = request.with_header(&name.to_ascii_lowercase(), value.expose_secret());
        }

        let answer = self.http.send(request).await?;
        if !answer.is_success() {
            let message = format!("the collector answered HTTP {} to {signal}", answer.status);
            return Err(Error::new(ErrorKind::Provider, message));
        }
        Ok(())
    }
}
