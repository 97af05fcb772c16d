//! Downloading one file for an administrator.
//!
//! A model hub redirects to hosts of its choosing, which the guarded client would refuse. The pinned
//! hash is what vouches for the file.

use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::NetworkSettings;

const PATIENCE: Duration = Duration::from_secs(60);

/// The body at `url`, or its start if it has more than `max_bytes`.
pub(super) async fn get(url: &str, max_bytes: usize, network: &NetworkSettings) -> Result<Vec<u8>> {
    let getting = async {
        let mut client =
            reqwest::Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE);
        client = client
            .tls_certs_merge(reqwest::Certificate::from_pem_bundle(&network.extra_roots_pem)?);
        if let Some(proxy) = &network.proxy {
            client = client.proxy(reqwest::Proxy::all(proxy.as_str())?);
        }

        let mut response = client.build()?.get(url).send().await?.error_for_status()?;
        let mut body = Vec::with_capacity(max_bytes);
        while body.len() <= max_bytes
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    };

    getting.await.map_err(|error: reqwest::Error| {
        // The address may hold a password.
        let error = error.without_url();
        let cause =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
                .last();
        let cause = cause.map(ToString::to_string).unwrap_or_default();
        Error::new(ErrorKind::Unavailable, format!("the model cannot be downloaded: {cause}"))
    })
}
