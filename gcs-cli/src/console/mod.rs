//! The console: review, approval and audit in a browser, rendered on the server.

mod access;
mod audit;
mod calls;
mod catalog;
mod chart;
mod contract;
mod diff;
mod fields;
mod page;
mod review;
mod web;
mod widgets;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use gcs_capability::{Admin, ConfigFile, Reviewer, TenantId};
use parking_lot::Mutex;

use crate::failure::{Failure, Outcome};
use crate::host::Host;
use access::Access;

pub(crate) struct Console(Arc<Desk>);

/// What every page works with.
struct Desk {
    admin: Admin,
    config: ConfigFile,
    user: String,
    tenant: TenantId,
    access: Access,
    /// What the last decisions did, by the number in the address that they led to. No message
    /// travels in an address, where whoever makes a link could choose it.
    notices: Mutex<BTreeMap<u64, String>>,
}

type AtDesk = State<Arc<Desk>>;

impl Console {
    /// Serves it on loopback for as long as the process lasts.
    pub(crate) async fn start(host: &Host, port: u16) -> Outcome<Self> {
        let cannot = |error| Failure::io(format_args!("cannot listen on port {port}"), &error);
        let listener =
            tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        let desk = Arc::new(Desk {
            admin: host.admin.clone(),
            config: host.file.clone(),
            user: host.user.clone(),
            tenant: host.tenant.clone(),
            access: Access::new(listener.local_addr().map_err(cannot)?.port())?,
            notices: Mutex::default(),
        });
        let pages = Router::new()
            .route("/calls", get(calls::all))
            .route("/calls/{id}", get(calls::one).post(calls::answer))
            .route("/waiting", get(calls::waiting))
            .route("/review", get(review::list).post(review::decide))
            .route("/contracts/{route}", get(contract::show).post(contract::decide))
            .route("/catalog", get(catalog::show))
            .route("/connectors/{id}/refresh", post(catalog::refresh))
            .route("/grants/{id}/revoke", post(catalog::revoke_grant))
            .route("/audit", get(audit::list))
            .route("/audit/verify", get(audit::verify))
            .route("/audit/export", get(audit::export))
            .route("/audit/{writer}/{sequence}", get(audit::record))
            .fallback(web::not_found);
        tokio::spawn(axum::serve(listener, access::guarded(pages, &desk)).into_future());
        Ok(Self(desk))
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

impl Desk {
    fn reviewer(&self) -> Reviewer {
        Reviewer::admin(&self.user)
    }
}
