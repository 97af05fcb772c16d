//! The services that `gcs.toml` names beside connectors: an identity provider, and a collector.

use std::sync::Arc;

use gcs_contract::Result;
use gcs_intermediary::{Builder, Store};

use crate::config::Config;
use crate::home::HomeSecrets;

/// They are set up once, so a change to their settings needs a restart.
#[derive(Debug)]
pub(super) struct Services {
    secrets: HomeSecrets,
    #[cfg(feature = "http")]
    pub(super) http: gcs_intermediary::ServiceClient,
    #[cfg(feature = "team")]
    pub(super) team: Option<crate::team::TeamSecrets>,
    #[cfg(feature = "otlp")]
    pub(super) exporter: Option<Arc<crate::telemetry::Exporter>>,
}

impl Services {
    /// Fails if `config` names one that this build lacks, which would otherwise be left out unseen.
    #[cfg_attr(
        not(feature = "team"),
        expect(unused_variables, reason = "only the vault is in the store")
    )]
    pub(super) fn new(
        config: &Config,
        store: &Arc<dyn Store>,
        secrets: HomeSecrets,
    ) -> Result<Self> {
        for (is_wanted, is_built, feature) in [
            (config.team.is_some(), cfg!(feature = "team"), "team"),
            (config.telemetry.is_some(), cfg!(feature = "otlp"), "otlp"),
            (!config.alerts.is_empty(), cfg!(feature = "alerts"), "alerts"),
        ] {
            if is_wanted && !is_built {
                let message = format!("this home's settings need the feature `{feature}`");
                return Err(gcs_contract::Error::new(
                    gcs_contract::ErrorKind::Unsupported,
                    message,
                ));
            }
        }

        #[cfg(feature = "http")]
        let http = gcs_intermediary::ServiceClient::new(&config.network.load()?, &config.limits);
        Ok(Self {
            #[cfg(feature = "team")]
            team: config.identity.as_ref().zip(config.team.as_ref()).map(|(identity, team)| {
                crate::team::TeamSecrets::new(
                    identity,
                    team,
                    Arc::clone(store),
                    &http,
                    secrets.clone(),
                )
            }),
            #[cfg(feature = "otlp")]
            exporter: match config.telemetry.clone() {
                Some(settings) => Some(Arc::new(crate::telemetry::Exporter::new(settings, &http)?)),
                None => None,
            },
            #[cfg(feature = "http")]
            http,
            secrets,
        })
    }

    /// `builder` with the secrets and the sink that these give.
    pub(super) fn configure(&self, mut builder: Builder) -> Builder {
        builder = builder.secrets(self.secrets.clone());

        #[cfg(feature = "team")]
        if let Some(team) = &self.team {
            builder = builder.secrets(team.clone());
        }
        if let Some(sink) = self.span_sink() {
            builder = builder.span_sink(sink);
        }
        builder
    }

    pub(super) fn span_sink(&self) -> Option<Arc<dyn gcs_intermediary::SpanSink>> {
        #[cfg(feature = "otlp")]
        if let Some(exporter) = self.exporter.clone().filter(|exporter| exporter.wants_spans()) {
            return Some(exporter);
        }
        None
    }
}
