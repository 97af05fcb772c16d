//! Checking the identity provider, the places of alerts, and the collector.

use super::finding::Check;
#[cfg(feature = "http")]
use super::finding::Fault;
use crate::host::handle::Host;

#[cfg_attr(not(feature = "http"), expect(unused_variables, unused_mut, reason = "each needs HTTP"))]
pub(super) async fn check_all(host: &Host) -> Vec<Check> {
    let mut checks = Vec::new();

    #[cfg(feature = "http")]
    if let Some(identity) = &host.config().identity {
        checks.push(identity_provider(host, identity).await);
    }
    #[cfg(feature = "team")]
    if let Some(team) = host.team() {
        let signing_in = async { team.check_secrets().await.and(team.begin_sign_in().await) };
        let detail = format!("people sign in at {}", team.settings().console_url());
        checks.push(Check::of("team", Fault::Identity, signing_in.await.map(|_| detail)));
    }
    #[cfg(feature = "alerts")]
    for (name, settings) in &host.config().alerts {
        checks.push(Check::of(
            format!("alerts {name}"),
            Fault::Alerts,
            alerts(host, name.as_str(), settings).await,
        ));
    }
    #[cfg(feature = "otlp")]
    if let Some(exporter) = &host.state.services.exporter {
        let taken = exporter.check().await.map(|()| "the collector answers".into());
        checks.push(Check::of("telemetry", Fault::Telemetry, taken));
    }
    checks
}

#[cfg(feature = "http")]
async fn identity_provider(host: &Host, identity: &crate::identity::IdentitySettings) -> Check {
    const SUBJECT: &str = "identity provider";

    let metadata =
        format!("{}/.well-known/openid-configuration", identity.issuer.trim_end_matches('/'));
    let request =
        gcs_contract::HttpRequest::new("GET", identity.jwks_url.clone().unwrap_or(metadata));
    let answer = match host
        .state
        .services
        .http
        .allowing(identity.allow_private_network, false)
        .send(request)
        .await
    {
        Ok(answer) => answer,
        Err(error) => return Check::failed(SUBJECT, Fault::Identity, error),
    };

    let now = std::time::SystemTime::now();
    let skew = answer
        .date
        .map(|theirs| theirs.duration_since(now).unwrap_or_else(|behind| behind.duration()))
        .unwrap_or_default();
    let described: serde_json::Value = serde_json::from_slice(&answer.body).unwrap_or_default();

    if skew.as_millis() > super::node::MAX_SKEW_MS.into() {
        let detail = format!(
            "this clock and the identity provider's differ by {} s, so its tokens may be refused",
            skew.as_secs()
        );
        Check::faulty("clock", Fault::Clock, detail)
    } else if let Some(stated) =
        described["issuer"].as_str().filter(|stated| *stated != identity.issuer)
    {
        Check::faulty(
            SUBJECT,
            Fault::Identity,
            format!("it calls itself {stated:.200}, and identity.issuer must be exactly that"),
        )
    } else {
        Check::sound(SUBJECT, format!("{} answers", identity.issuer))
    }
}

/// Nothing is sent, since people would be disturbed. What was sent before shows whether it arrives.
#[cfg(feature = "alerts")]
async fn alerts(
    host: &Host,
    name: &str,
    settings: &crate::config::AlertSettings,
) -> gcs_contract::Result<String> {
    crate::alerts::check(settings).await?;

    let stored = host.admin().alerts().list::<gcs_intermediary::StoredAlert>().await?;
    let failures: Vec<_> =
        stored.iter().filter_map(|record| record.value.failures.get(name)).collect();
    match failures.last() {
        Some(why) => Err(gcs_contract::Error::invalid(format!(
            "alerts that have not reached it: {}; {why}",
            failures.len()
        ))),
        None => Ok("its settings can be used, and no delivery has failed".into()),
    }
}
