//! The console: review, approval and audit in a browser, rendered on the server.

mod access;
mod audit;
mod call_card;
mod calls;
mod catalog;
mod chart;
mod contract;
mod diff;
mod fields;
mod groups;
mod guard;
mod mandates;
mod page;
mod pager;
mod review;
mod state;
mod web;
mod widgets;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use gcs_capability::Host;
use parking_lot::Mutex;

use crate::failure::{Failure, Outcome};
use access::Access;
use state::ConsoleState;

pub(crate) struct Console(Arc<ConsoleState>);

impl Console {
    /// Serves it on loopback for as long as the process lasts.
    pub(crate) async fn start(host: &Host, port: u16) -> Outcome<Self> {
        let cannot = |error| Failure::io(format_args!("cannot listen on port {port}"), &error);
        let listener =
            tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        let console = Arc::new(ConsoleState {
            host: host.clone(),
            access: Access::new(listener.local_addr().map_err(cannot)?.port())?,
            notices: Mutex::default(),
        });
        let pages = Router::new()
            .route("/calls", get(calls::all).post(calls::answer_together))
            .route("/calls/{id}", get(calls::one).post(calls::answer))
            .route("/waiting", get(calls::waiting))
            .route("/review", get(review::list).post(review::decide))
            .route("/contracts/{route}", get(contract::show).post(contract::decide))
            .route("/catalog", get(catalog::show))
            .route("/connectors/{id}/refresh", post(catalog::refresh))
            .route("/connectors/{id}/trust", post(mandates::trust_provider))
            .route("/mandates", get(mandates::list))
            .route("/mandates/{id}/revoke", post(mandates::revoke))
            .route("/audit", get(audit::list))
            .route("/audit/verify", get(audit::verify))
            .route("/audit/export", get(audit::export))
            .route("/audit/{writer}/{sequence}", get(audit::record))
            .fallback(web::not_found);
        crate::side_server::start(listener, guard::guarded(pages, &console));
        Ok(Self(console))
    }

    /// A link that signs one browser in. An earlier one that is still unused lapses.
    pub(crate) fn new_link(&self) -> gcs_capability::Result<String> {
        self.0.access.new_link()
    }

    /// With an approval's id appended, it leads a browser that is signed in to that call.
    pub(crate) fn approval_url(&self) -> String {
        format!("{}/calls/", self.0.access.origin())
    }
}
