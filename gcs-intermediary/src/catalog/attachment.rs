//! A connector as it runs in this process, for one tenant.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use gcs_contract::{ConnectorId, ConnectorRecord, Error, ErrorKind, Result};

use super::screening::{Inspection, screen};
use crate::connector::Connector;
use crate::events::{Event, EventHub, Health};
use crate::lending::{Connection, Grant, Lender, Loan};
use crate::services::Services;
use crate::task::{blocking, contained};

pub(crate) struct Attachment {
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) lender: Arc<Lender>,
    services: Arc<Services>,
    /// The loan behind every grant.
    standing: Arc<Loan>,
    /// Empty until the connector was asked; then what it answered, which may be nothing.
    connection: ArcSwapOption<Option<Arc<dyn Connection>>>,
    /// Held while connecting, so that many waiting calls open one connection.
    connecting: tokio::sync::Mutex<()>,
    health: ArcSwap<Health>,
}

impl Attachment {
    pub(crate) async fn new(
        connector: Arc<dyn Connector>,
        services: Arc<Services>,
    ) -> Result<Arc<Self>> {
        let (asked, shared) = (Arc::clone(&connector), Arc::clone(&services));
        let lender = Arc::new(blocking(move || Lender::new(asked.record(), shared)).await?);
        Ok(Arc::new(Self {
            connector,
            standing: Loan::new(Arc::clone(&lender), None),
            lender,
            services,
            connection: ArcSwapOption::empty(),
            connecting: tokio::sync::Mutex::new(()),
            health: ArcSwap::default(),
        }))
    }

    pub(crate) fn record(&self) -> &ConnectorRecord {
        &self.lender.record
    }

    pub(crate) fn id(&self) -> &ConnectorId {
        &self.record().connector_id
    }

    pub(crate) async fn connection(&self) -> Result<Option<Arc<dyn Connection>>> {
        let current = || {
            let known = self.connection.load().as_deref()?.clone();
            known.as_ref().is_none_or(|connection| connection.is_open()).then_some(known)
        };
        if let Some(connection) = current() {
            return Ok(connection);
        }
        let _connecting = self.connecting.lock().await;
        if let Some(connection) = current() {
            return Ok(connection);
        }
        if self.lender.is_revoked() {
            return Err(Error::new(ErrorKind::Revoked, "the connector was removed or replaced"));
        }
        self.close_connection().await;
        let grant = Grant::new(Arc::clone(&self.standing), None);
        let connection = contained("the connector", self.connector.connect(grant)).await?;
        self.connection.store(Some(Arc::new(connection.clone())));
        Ok(connection)
    }

    /// Discovers the connector's operations and screens them, without storing anything.
    pub(crate) async fn inspect(self: &Arc<Self>) -> Result<Inspection> {
        let discovery = self.under_grant(|grant| self.connector.discover(grant)).await?;
        let this = Arc::clone(self);
        blocking(move || screen(discovery, &this.standing, this.record(), &this.services.limits))
            .await
    }

    pub(crate) async fn check_health(&self, events: &EventHub) -> Health {
        match self.under_grant(|grant| self.connector.health(grant)).await {
            Ok(Health::Unknown) => {}
            Ok(health) => self.set_health(health, events),
            Err(_) => self.set_health(Health::Unreachable, events),
        }
        **self.health.load()
    }

    pub(crate) fn set_health(&self, health: Health, events: &EventHub) {
        if **self.health.load() != health && *self.health.swap(Arc::new(health)) != health {
            events.emit(|| Event::HealthChanged { connector_id: self.id().clone(), health });
        }
    }

    /// Takes back everything that was lent.
    pub(crate) async fn retire(&self) {
        self.lender.revoke();
        let _connecting = self.connecting.lock().await;
        self.close_connection().await;
    }

    async fn close_connection(&self) {
        if let Some(Some(connection)) = self.connection.swap(None).as_deref() {
            let closing = async {
                connection.close().await;
                Ok(())
            };
            // Nothing more can be done about a connection that fails to close.
            drop(contained("the connection", closing).await);
        }
    }

    async fn under_grant<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl FnOnce(Grant) -> F,
    ) -> Result<T> {
        let limit = self.services.limits.discovery_timeout_ms;
        let work = contained("the connector", async {
            work(Grant::new(Arc::clone(&self.standing), self.connection().await?)).await
        });
        let late = || {
            let message =
                format!("the provider took too long (limits.discovery_timeout_ms is {limit})");
            Err(Error::new(ErrorKind::Timeout, message))
        };
        let done = tokio::time::timeout(Duration::from_millis(limit), work)
            .await
            .unwrap_or_else(|_| late());
        done.map_err(|error| self.standing.sanitizer().error(error))
    }
}
