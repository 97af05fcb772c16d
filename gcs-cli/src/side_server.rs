//! Serving the console or the metrics, which few ask for, without taking from the MCP server.

use gcs_capability::{Limits, serve_http};
use tokio::net::TcpListener;

const MAX_CONNECTIONS: usize = 64;

/// Serves `routes` for as long as the process lasts.
pub(crate) fn start(listener: TcpListener, routes: axum::Router) {
    let mut limits = Limits::default();
    limits.max_client_connections = MAX_CONNECTIONS;
    tokio::spawn(serve_http(listener, routes, &limits, Box::pin(std::future::pending())));
}
