//! A connector as it runs in this process, for one tenant.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gcs_contract::{Caller, ConnectorId, ConnectorRecord, Error, ErrorKind, Result, TenantId};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::line::Line;
use super::screening::{Inspection, screen};
use super::traffic::Traffic;
use super::vitals::Vitals;
use crate::connector::Connector;
use crate::events::{Event, EventHub, Health};
use crate::lending::{Connection, Grant, Lender, Loan};
use crate::services::Services;
use crate::task::{blocking, contained};

pub(crate) struct Attachment {
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) lender: Arc<Lender>,
    services: Arc<Services>,
    events: Arc<EventHub>,
    /// Everybody's line; or, where each user has their own, the administrator's.
    shared: Arc<Line>,
    /// Whoever holds a clone of one of these is using it.
    own: Mutex<HashMap<String, Arc<Line>>>,
    pub(crate) vitals: Vitals,
    pub(crate) traffic: Traffic,
}

impl Attachment {
    pub(crate) async fn new(
        connector: Arc<dyn Connector>,
        tenant: TenantId,
        services: Arc<Services>,
        events: Arc<EventHub>,
    ) -> Result<Arc<Self>> {
        let (asked, shared) = (Arc::clone(&connector), Arc::clone(&services));
        let lender = Arc::new(blocking(move || Lender::new(asked.record(), tenant, shared)).await?);
        let vitals = Vitals::new(Arc::clone(&lender), Arc::clone(&services));
        vitals.load().await?;
        Ok(Arc::new(Self {
            connector,
            shared: Line::new(Loan::standing(Arc::clone(&lender), None)),
            lender,
            services,
            events,
            own: Mutex::default(),
            vitals,
            traffic: Traffic::default(),
        }))
    }

    pub(crate) fn record(&self) -> &ConnectorRecord {
        &self.lender.record
    }

    pub(crate) fn id(&self) -> &ConnectorId {
        &self.record().connector_id
    }

    /// The line that `caller`'s calls use.
    pub(crate) fn line(self: &Arc<Self>, caller: &Caller) -> Result<Arc<Line>> {
        if !self.record().per_user {
            return Ok(Arc::clone(&self.shared));
        }
        let (mut own, most) = (self.own.lock(), self.services.limits.max_connections);
        if let Some(line) = own.get(&caller.user) {
            *line.last_used.lock() = Instant::now();
            return Ok(Arc::clone(line));
        }
        if own.len() >= most {
            let full = Error::limit("too many users are connected", "max_connections", most);
            return Err(full.retry_in(Duration::from_secs(30)));
        }
        let line = Line::new(Loan::standing(Arc::clone(&self.lender), Some(caller.clone())));
        own.insert(caller.user.clone(), Arc::clone(&line));
        let idle = Duration::from_millis(self.services.limits.connection_idle_ms);
        tokio::spawn(close_when_idle(Arc::downgrade(self), caller.user.clone(), idle));
        Ok(line)
    }

    /// The line's connection, which is opened if need be.
    pub(crate) async fn connection(&self, line: &Line) -> Result<Option<Arc<dyn Connection>>> {
        if let Some(connection) = line.current() {
            return Ok(connection);
        }
        let connecting = self.lender.retired.run_until_cancelled(line.connect(&*self.connector));
        let retired = || Error::new(ErrorKind::Revoked, "the connector was removed or replaced");
        Box::pin(connecting).await.ok_or_else(retired)?
    }

    /// Discovers the connector's operations and screens them, without storing anything.
    ///
    /// Without a `line`, it uses one that is open, or else opens one for the purpose.
    pub(crate) async fn inspect(self: &Arc<Self>, line: Option<&Arc<Line>>) -> Result<Inspection> {
        let discovery = self.under_grant(line, |grant| self.connector.discover(grant)).await?;
        let this = Arc::clone(self);
        blocking(move || screen(discovery, &this.shared.loan, this.record(), &this.services.limits))
            .await
    }

    pub(crate) async fn check_health(&self) -> Result<Health> {
        let health = self.under_grant(None, |grant| self.connector.health(grant)).await;
        match &health {
            Ok(Health::Unknown) => return Ok(self.vitals.condition().health),
            Ok(health) => {
                self.vitals.close_breaker();
                self.set_health(*health, || None);
            }
            Err(error) => self.set_health(Health::Unreachable, || Some(error.to_string())),
        }
        health
    }

    pub(crate) fn set_health(&self, health: Health, detail: impl FnOnce() -> Option<String>) {
        if self.vitals.set_health(health) {
            self.events.emit(|| Event::HealthChanged {
                connector_id: self.id().clone(),
                health,
                detail: detail().map(|text| self.shared.loan.sanitizer().clean(&text).into_owned()),
            });
        }
    }

    pub(crate) fn clean(&self, error: Error) -> Error {
        self.shared.loan.sanitizer().error(error)
    }

    /// Closes the connections of `user`, or of everybody.
    pub(crate) async fn hang_up(&self, user: Option<&str>) {
        let own: Vec<_> = self
            .own
            .lock()
            .extract_if(|name, _| user.is_none_or(|it| it == name))
            .map(|(_, line)| line)
            .collect();
        futures::future::join_all(own.iter().map(|line| line.close())).await;
    }

    /// Takes back everything that was lent.
    pub(crate) async fn retire(&self) {
        let own: Vec<_> = self.own.lock().drain().map(|(_, line)| line).collect();
        self.lender.retired.cancel();
        // Closing a session takes a last request, so the grants end after it.
        let lines = own.iter().chain([&self.shared]);
        futures::future::join_all(lines.map(|line| line.close())).await;
        self.lender.revoke();
    }

    pub(super) async fn under_grant<T, F: Future<Output = Result<T>>>(
        &self,
        line: Option<&Arc<Line>>,
        work: impl FnOnce(Grant) -> F,
    ) -> Result<T> {
        let open = || self.own.lock().values().find(|line| line.current().is_some()).cloned();
        let passing = || Line::new(Loan::discovering(Arc::clone(&self.lender)));
        let (line, is_passing) = match line.cloned().or_else(open) {
            Some(line) => (line, false),
            None if self.record().per_user => (passing(), true),
            None => (Arc::clone(&self.shared), false),
        };
        let is_shared = Arc::ptr_eq(&line, &self.shared);
        let loan = if is_shared {
            Loan::discovering(Arc::clone(&self.lender))
        } else {
            Arc::clone(&line.loan)
        };
        let limit = self.services.limits.discovery_timeout_ms;
        let work = contained("the connector", async {
            work(Grant::new(loan, self.connection(&line).await?)).await
        });
        let late = || {
            let message =
                format!("the provider took too long (limits.discovery_timeout_ms is {limit})");
            Err(Error::new(ErrorKind::Timeout, message))
        };
        let done = tokio::time::timeout(Duration::from_millis(limit), work).await;
        let done = done.unwrap_or_else(|_| late()).map_err(|error| match line.last_words() {
            Some(words) => error.clone().with_message(format!("{error}: {words}")),
            None => error,
        });
        if is_passing {
            line.close().await;
        }
        done.map_err(|error| line.loan.sanitizer().error(error))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.lender.retired.cancel();
    }
}

async fn close_when_idle(attachment: Weak<Attachment>, user: String, idle: Duration) {
    let mut was_busy = false;
    loop {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(10), Duration::from_secs(15)))
            .await;
        let Some(attachment) = attachment.upgrade() else { return };
        let unused = {
            let mut own = attachment.own.lock();
            let Some(line) = own.get(&user) else { return };
            let is_busy = Arc::strong_count(line) > 1;
            let mut last_used = line.last_used.lock();
            if std::mem::replace(&mut was_busy, is_busy) || is_busy {
                *last_used = Instant::now();
            }
            let is_idle = !is_busy && last_used.elapsed() >= idle;
            drop(last_used);
            if is_idle { own.remove(&user) } else { None }
        };
        if let Some(line) = unused {
            return line.close().await;
        }
    }
}
