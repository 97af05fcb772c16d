//! `serve --metrics`, and the last telemetry of a command.

use std::net::SocketAddr;
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::get;
use gcs_capability::{Admin, ErrorKind, Host};
use metrics_exporter_prometheus::PrometheusBuilder;

use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

const SECONDS: [f64; 10] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];

/// Serves them for as long as the process lasts, and returns where.
pub(super) async fn start(address: SocketAddr, admin: Admin) -> Outcome<SocketAddr> {
    let cannot = |error| Failure::io(format_args!("cannot listen on {address}"), &error);
    let listener = tokio::net::TcpListener::bind(address).await.map_err(cannot)?;
    let recorder = PrometheusBuilder::new()
        .set_buckets(&SECONDS)
        .and_then(PrometheusBuilder::install_recorder);
    let recorder =
        recorder.map_err(|error| Failure::new(ErrorKind::Internal, error.to_string()))?;
    let samples = recorder.clone();
    tokio::spawn(async move {
        // Samples pile up unless somebody asks for them.
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            samples.run_upkeep();
        }
    });
    let ready = async move || {
        admin
            .check_ready()
            .await
            .map(|()| "ready\n")
            .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", error.kind())))
    };
    let routes = axum::Router::new()
        .route("/metrics", get(async move || recorder.render()))
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(ready));
    let bound = listener.local_addr().map_err(cannot)?;
    crate::side_server::start(listener, routes);
    Ok(bound)
}

/// Sends the spans that are still held, without keeping the command from ending for long.
pub(super) async fn flush(host: &Host, ui: &Ui) {
    match tokio::time::timeout(Duration::from_secs(2), host.flush_telemetry()).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => ui.warn(&format!("the last telemetry was not sent: {error}")),
        Err(_) => ui.warn("the last telemetry was not sent: the collector does not answer"),
    }
}
