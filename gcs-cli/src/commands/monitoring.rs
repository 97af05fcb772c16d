//! `serve --metrics`.

use std::net::SocketAddr;
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::get;
use gcs_capability::{Admin, ErrorKind};
use metrics_exporter_prometheus::PrometheusBuilder;

use crate::failure::{Failure, Outcome};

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
