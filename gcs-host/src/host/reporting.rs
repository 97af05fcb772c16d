//! Sending what a host has to tell: alerts to people, and telemetry to a collector.

use std::sync::Arc;

use gcs_intermediary::SpanSink;

use super::handle::Host;
use super::warning::Warning;

impl Host {
    /// Delivers alerts and exports telemetry as `gcs.toml` says, and gives each new problem to `warn`.
    /// Alerts link to pages below `console_url`.
    ///
    /// It never ends, so run it beside the host's own work. Any number of hosts on one store may run it.
    #[cfg_attr(
        not(feature = "alerts"),
        allow(unused_variables, reason = "there is nothing to deliver")
    )]
    pub async fn report(&self, console_url: Option<&str>, warn: impl Fn(Warning)) {
        let alerts = async {
            #[cfg(feature = "alerts")]
            self.keep_alerting(console_url, &warn).await;
        };
        let telemetry = async {
            #[cfg(feature = "otlp")]
            self.keep_exporting(&warn).await;
        };
        tokio::join!(alerts, telemetry, std::future::pending::<()>());
    }

    /// Sends the spans and metrics that are still held. Call it before the process ends.
    ///
    /// Fails if the collector does not take them.
    pub async fn flush_telemetry(&self) -> gcs_contract::Result<()> {
        #[cfg(feature = "otlp")]
        if let Some(exporter) = &self.state.services.exporter {
            exporter.send_spans().await?;
            exporter.send_metrics().await?;
        }
        Ok(())
    }

    /// What takes this host's spans, if `gcs.toml` names a collector. Give it to an MCP server too.
    pub fn span_sink(&self) -> Option<Arc<dyn SpanSink>> {
        self.state.services.span_sink()
    }

    #[cfg(feature = "alerts")]
    async fn keep_alerting(&self, console: Option<&str>, warn: &impl Fn(Warning)) {
        /// Other processes raise alerts, and tell nobody.
        const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(500);

        loop {
            let began = std::time::Instant::now();
            let config = self.config();
            let admins =
                if config.alerts.is_empty() { Vec::new() } else { self.state.admins().await };

            for admin in admins {
                let courier = crate::alerts::Courier {
                    admin,
                    places: &config.alerts,
                    http: &self.state.services.http,
                    console,
                };
                // A store that fails stops every call, and so is noticed without this.
                for (place, reason) in courier.deliver_due().await.unwrap_or_default() {
                    warn(Warning::AlertUndelivered { place, reason });
                }
            }

            // A long list of alerts that cannot be delivered must not keep a core busy.
            tokio::time::sleep((began.elapsed() * 4).clamp(POLL_INTERVAL, POLL_INTERVAL * 4)).await;
        }
    }

    #[cfg(feature = "otlp")]
    async fn keep_exporting(&self, warn: &impl Fn(Warning)) {
        const INTERVAL: std::time::Duration = std::time::Duration::from_secs(1);
        const ROUNDS_BETWEEN_METRICS: u64 = 15;
        /// While the collector is down it is asked less often.
        const PAUSE_AFTER_FAILURE: std::time::Duration = std::time::Duration::from_secs(5);

        let Some(exporter) = &self.state.services.exporter else { return };
        let mut was_failing = false;

        for round in 1_u64.. {
            // A collector may take one signal and not another, so each is tried.
            let mut sent = exporter.send_spans().await;
            if round % ROUNDS_BETWEEN_METRICS == 0 {
                sent = sent.and(exporter.send_metrics().await);
            }
            for admin in self.state.admins().await {
                sent = sent.and(exporter.send_audit(&admin).await);
            }

            let is_failing = sent.is_err();
            if let (Err(error), false) = (sent, was_failing) {
                warn(Warning::TelemetryUndelivered { error });
            }
            was_failing = is_failing;
            tokio::time::sleep(if is_failing { PAUSE_AFTER_FAILURE } else { INTERVAL }).await;
        }
    }
}
