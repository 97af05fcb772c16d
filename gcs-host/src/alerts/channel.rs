//! Sending one alert to one place.

use aws_lc_rs::hmac;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{Body, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{
    Clock, SecretRequest, SecretSource, ServiceClient, SystemClock, SystemSecrets,
};
use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;
use serde_json::json;

use super::message::Message;
use crate::config::{AlertAddress, AlertChannel, AlertSettings};

/// The shortest that Standard Webhooks allows.
const MIN_SECRET_BYTES: usize = 24;

pub(super) async fn send(
    message: &Message<'_>,
    settings: &AlertSettings,
    http: &ServiceClient,
) -> Result<()> {
    let request = match settings.kind {
        AlertChannel::Desktop => return show(message).await,
        AlertChannel::Webhook => {
            signed(message, &address(settings).await?, &signing_key(settings).await?)
        }
        AlertChannel::Slack => {
            let lines: Vec<_> = [message.text("`")].into_iter().chain(message.link()).collect();
            // A preview would have the chat's server fetch the console's page.
            let post = json!({ "text": lines.join("\n"), "unfurl_links": false });
            HttpRequest::new("POST", address(settings).await?).with_json(&post)
        }
    };

    let answer = http
        .allowing(settings.allow_private_network, settings.allow_plain_http)
        .send(request)
        .await?;
    if !answer.is_success() {
        return Err(Error::new(ErrorKind::Provider, format!("it answered HTTP {}", answer.status)));
    }
    Ok(())
}

/// Fails unless the secrets of `settings` can be read and used. Nothing is sent.
pub(crate) async fn check(settings: &AlertSettings) -> Result<()> {
    if settings.kind == AlertChannel::Webhook {
        signing_key(settings).await?;
    }
    if settings.kind != AlertChannel::Desktop && url::Url::parse(&address(settings).await?).is_err()
    {
        return Err(Error::invalid("its url is no URL"));
    }
    Ok(())
}

/// The id stays the same on each try, and the time is that of the try.
fn signed(message: &Message<'_>, url: &str, key: &hmac::Key) -> HttpRequest {
    let id = format!("msg_{}", message.stored.id);
    let seconds = (SystemClock.now_ms() / 1000).to_string();
    let body = message.to_json().to_string();
    let tag = hmac::sign(key, format!("{id}.{seconds}.{body}").as_bytes());

    HttpRequest::new("POST", url)
        .with_header("webhook-id", id)
        .with_header("webhook-timestamp", seconds)
        .with_header("webhook-signature", format!("v1,{}", STANDARD.encode(tag)))
        .with_body("application/json", Body::Text(body))
}

async fn signing_key(settings: &AlertSettings) -> Result<hmac::Key> {
    let location = settings.secret.as_ref().ok_or_else(|| Error::invalid("it has no secret"))?;
    let secret = SystemSecrets.resolve(&SecretRequest::new(location)).await?;

    let encoded = secret.expose_secret().trim_start_matches("whsec_");
    let bytes = Zeroizing::new(STANDARD.decode(encoded).unwrap_or_default());
    if bytes.len() < MIN_SECRET_BYTES {
        let message = format!(
            "{location} must hold at least {MIN_SECRET_BYTES} random bytes in Base64, after whsec_ or alone"
        );
        return Err(Error::new(ErrorKind::Credential, message));
    }
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

async fn address(settings: &AlertSettings) -> Result<String> {
    match &settings.url {
        Some(AlertAddress::Written(url)) => Ok(url.clone()),
        Some(AlertAddress::Kept(location)) => {
            Ok(SystemSecrets.resolve(&SecretRequest::new(location)).await?.expose_secret().into())
        }
        None => Err(Error::invalid("it has no url")),
    }
}

#[cfg(feature = "desktop-alerts")]
async fn show(message: &Message<'_>) -> Result<()> {
    let lines: Vec<_> = [message.text("")].into_iter().chain(message.link()).collect();

    let showing = gcs_intermediary::blocking(move || {
        let shown = notify_rust::Notification::new()
            .appname("gcs")
            .summary("gcs needs you")
            .body(&lines.join("\n"))
            .show();
        shown.map(drop).map_err(|error| {
            Error::new(
                ErrorKind::Unavailable,
                format!("the desktop shows no notification: {error}"),
            )
        })
    });
    let late = |_| Error::new(ErrorKind::Timeout, "the desktop does not answer");
    tokio::time::timeout(std::time::Duration::from_secs(10), showing).await.map_err(late)?
}

#[cfg(not(feature = "desktop-alerts"))]
async fn show(_: &Message<'_>) -> Result<()> {
    Err(Error::new(
        ErrorKind::Unsupported,
        "this build shows no notification: enable the feature `desktop-alerts`",
    ))
}
