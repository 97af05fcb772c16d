//! The console: review, approval and audit in a browser, rendered on the server.

mod access;
mod accounts;
mod audit;
mod audit_filter;
mod audit_record;
mod call_card;
mod calls;
mod catalog;
mod chart;
mod contract;
mod diff;
mod fields;
mod groups;
mod guard;
mod local_gate;
mod mandates;
mod page;
mod pager;
mod review;
mod team_gate;
mod timeline;
mod visit;
mod web;
mod widgets;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn;
use axum::routing::{get, post};
use gcs_capability::Host;
use gcs_capability::host::Team;

use crate::failure::{Failure, Outcome};
use access::Access;

/// One person's console, on loopback.
pub(crate) struct Console(Arc<Access>);

impl Console {
    /// Serves it for as long as the process lasts.
    pub(crate) async fn start(host: &Host, port: u16) -> Outcome<Self> {
        let cannot = |error| Failure::io(format_args!("cannot listen on port {port}"), &error);
        let listener =
            tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        let access = Arc::new(Access::new(listener.local_addr().map_err(cannot)?.port())?);

        crate::side_server::start(listener, local_gate::guarded(pages(), host, &access));
        Ok(Self(access))
    }

    /// A link that signs one browser in. An earlier one that is still unused lapses.
    pub(crate) fn new_link(&self) -> gcs_capability::Result<String> {
        self.0.new_link()
    }

    /// With a page appended, it leads a browser that is signed in to that page.
    pub(crate) fn url(&self) -> String {
        self.0.origin()
    }
}

/// A team's console, at `/console`, to serve beside its MCP endpoint.
pub(crate) fn for_team(host: &Host, team: Team) -> Router {
    let own = Router::new()
        .route("/accounts", get(accounts::list))
        .route("/accounts/{connector}/{name}", post(accounts::change))
        .route("/connected", get(accounts::connected));
    team_gate::guarded(pages().merge(own), host, team)
}

fn pages() -> Router {
    let administering = Router::new()
        .route("/review", get(review::list).post(review::decide))
        .route("/contracts/{route}", get(contract::show).post(contract::decide))
        .route("/catalog", get(catalog::show))
        .route("/connectors/{id}/refresh", post(catalog::refresh))
        .route("/connectors/{id}/trust", post(mandates::trust_provider))
        .route("/audit/verify", get(audit::verify))
        .route("/audit/export", get(audit::export))
        .route_layer(from_fn(guard::require_admin));

    // Each of these shows a person only what is theirs.
    Router::new()
        .route("/calls", get(calls::all).post(calls::answer_together))
        .route("/calls/{id}", get(calls::one).post(calls::answer))
        .route("/waiting", get(calls::waiting))
        .route("/mandates", get(mandates::list))
        .route("/mandates/{id}/revoke", post(mandates::revoke))
        .route("/audit", get(audit::list))
        .route("/audit/csv", get(audit::csv))
        .route("/audit/{writer}/{sequence}", get(audit_record::show))
        .route("/session", get(timeline::show).post(timeline::reset))
        .merge(administering)
        .fallback(web::not_found)
}
