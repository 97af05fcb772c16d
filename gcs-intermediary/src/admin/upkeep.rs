//! Keeping a host that runs for long in order, and ending it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result};

use super::Admin;

const TIDY_INTERVAL: Duration = Duration::from_secs(3600);

impl Admin {
    /// Deletes the approvals, grants and sessions that have lapsed, and attests interrupted calls.
    /// [`monitor`](Self::monitor) does this by itself.
    pub async fn tidy(&self) -> Result<()> {
        self.complete_log().await?;
        self.tenant.approvals.tidy().await?;
        self.tenant.grants.tidy().await?;
        self.tenant.sessions.list().await.map(drop)
    }

    async fn complete_log(&self) -> Result<()> {
        for tenant in self.tenants.all() {
            tenant.journal.record_backlog().await?;
        }
        self.tenant.journal.recover().await?;
        self.tenant.services.authenticated.mark_log().await
    }

    /// At the end there is nobody to give an error to, so it is logged.
    pub(super) async fn close_log(&self) {
        let closing = async {
            for tenant in self.tenants.all() {
                tenant.journal.record_backlog().await?;
            }
            self.tenant.services.authenticated.mark_log().await
        };
        if let Err(error) = closing.await {
            tracing::warn!(kind = error.kind().as_str(), "the log could not be completed");
        }
    }

    pub(super) async fn keep_tidy(&self) {
        let mut tidied: Option<tokio::time::Instant> = None;
        loop {
            let done = match tidied.filter(|at| at.elapsed() < TIDY_INTERVAL) {
                Some(_) => self.complete_log().await,
                None => self.tidy().await.inspect(|()| tidied = Some(tokio::time::Instant::now())),
            };
            if let Err(error) = done {
                tracing::warn!(kind = error.kind().as_str(), "the store could not be tidied");
            }
            tokio::time::sleep(Duration::from_millis(
                self.tenant.services.limits.writer_lease_ms.max(1000),
            ))
            .await;
        }
    }

    /// Fails unless calls can be taken: the store answers, and the host is not shutting down.
    pub async fn check_ready(&self) -> Result<()> {
        if self.tenant.services.is_draining.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Overloaded, "the host is shutting down"));
        }
        self.tenant.services.store.revision().await.map(drop)
    }

    /// Lets no further call of any tenant begin, and waits until those that run are attested.
    /// That takes at most about `call_timeout_ms`. Then [`shut_down`](Self::shut_down).
    pub async fn drain(&self) {
        self.tenant.services.is_draining.store(true, Ordering::SeqCst);
        for attachment in
            self.tenants.all().iter().flat_map(|it| it.registry.attachments()).collect::<Vec<_>>()
        {
            while !attachment.traffic.is_idle() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
    }
}
