//! One change to a credential at a time, among all processes on a store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gcs_contract::{Error, ErrorKind, Result};

use crate::services::{Services, random_hex};
use crate::store::{Batch, Commit, Expect, Record, Store};

/// How long to wait for a holder that keeps renewing, perhaps at a prompt to unlock a keychain.
const PATIENCE: Duration = Duration::from_secs(180);
const PAUSE: Duration = Duration::from_millis(25);

/// A record at `lease/<key>` of when the lease ends and who holds it. It is given up when dropped.
pub(crate) struct Lease {
    services: Arc<Services>,
    key: String,
    holder: String,
    /// Held while the record is written, so that two renewals do not take each other for a rival.
    renewing: tokio::sync::Mutex<()>,
    is_released: AtomicBool,
}

impl Lease {
    /// Waits for its turn.
    pub(crate) async fn take(services: &Arc<Services>, key: &str) -> Result<Self> {
        let lease = Self {
            services: Arc::clone(services),
            key: format!("lease/{key}"),
            holder: random_hex::<8>()?,
            renewing: tokio::sync::Mutex::default(),
            is_released: AtomicBool::new(false),
        };

        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let stored = services.store.get(&lease.key).await?;
            let end = stored.as_ref().and_then(terms_of).map(|(end, _)| end);
            let is_free = end.is_none_or(|end| end <= services.clock.now_ms());
            if is_free && lease.write(stored).await? == Commit::Applied {
                return Ok(lease);
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Error::new(ErrorKind::Conflict, "others keep changing the credential; try again"))
    }

    /// Does `work`, renews the lease however long that takes, and then gives it up.
    pub(crate) async fn hold<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let interval = Duration::from_millis((self.services.limits.writer_lease_ms / 3).max(1));
        let renewing = async {
            loop {
                tokio::time::sleep(interval).await;
                // The work is not stopped, since it may be keeping a token that was just rotated.
                // It finds out for itself before any step that must not be taken twice.
                drop(self.confirm().await);
            }
        };
        let done = tokio::select! {
            biased;
            done = work => done,
            never = renewing => never,
        };

        release(&*self.services.store, &self.key, &self.holder).await;
        self.is_released.store(true, Ordering::Release);
        done
    }

    /// Renews it. Fails if it lapsed and another process took it, as after this one was suspended.
    pub(crate) async fn confirm(&self) -> Result<()> {
        let _turn = self.renewing.lock().await;
        let stored = self.services.store.get(&self.key).await?;
        let is_ours = stored.as_ref().is_some_and(|record| is_held_by(record, &self.holder));
        if is_ours && self.write(stored).await? == Commit::Applied {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Conflict,
            "another process is changing the credential; try again",
        ))
    }

    async fn write(&self, before: Option<Record>) -> Result<Commit> {
        let Services { clock, limits, store, .. } = &*self.services;
        let end = clock.now_ms().saturating_add(limits.writer_lease_ms);

        let mut batch = Batch::default();
        let expect = Expect::unchanged(before.map(|record| record.version));
        batch.put(self.key.clone(), expect, format!("{end} {}", self.holder).into());
        store.commit(batch).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !*self.is_released.get_mut()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let store = Arc::clone(&self.services.store);
            let (key, holder) = (self.key.clone(), self.holder.clone());
            runtime.spawn(async move { release(&*store, &key, &holder).await });
        }
    }
}

/// If this fails, the lease lapses.
async fn release(store: &dyn Store, key: &str, holder: &str) {
    if let Ok(Some(record)) = store.get(key).await
        && is_held_by(&record, holder)
    {
        let mut batch = Batch::default();
        batch.delete(record.key, Expect::Version(record.version));
        drop(store.commit(batch).await);
    }
}

fn is_held_by(record: &Record, holder: &str) -> bool {
    terms_of(record).is_some_and(|(_, found)| found == holder)
}

fn terms_of(record: &Record) -> Option<(u64, &str)> {
    let (end, holder) = str::from_utf8(&record.value).ok()?.split_once(' ')?;
    Some((end.parse().ok()?, holder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Limits};

    fn services() -> Result<Arc<Services>> {
        let limits = Limits { writer_lease_ms: 300, ..Limits::default() };
        Ok(Builder::new().limits(limits).services()?.into())
    }

    #[tokio::test]
    async fn slow_work_keeps_its_lease_and_an_interrupted_one_gives_it_up() -> Result<()> {
        let services = services()?;
        let first = Lease::take(&services, "a").await?;
        let slow = first.hold(async {
            tokio::time::sleep(Duration::from_millis(900)).await;
            first.confirm().await.map(|()| Instant::now())
        });
        let rival =
            async { Lease::take(&services, "a").await.map(|lease| (lease, Instant::now())) };
        let (finished, (second, taken)) = tokio::try_join!(slow, rival)?;
        assert!(finished <= taken);

        drop(second);
        tokio::task::yield_now().await;
        assert_eq!(services.store.get("lease/a").await?, None);
        Ok(())
    }

    #[tokio::test]
    async fn a_holder_that_was_overtaken_is_fenced_off() -> Result<()> {
        let services = services()?;
        let suspended = Lease::take(&services, "a").await?;
        let rival = Lease::take(&services, "a").await?;
        assert_eq!(
            suspended.confirm().await.map_err(|error| error.kind()),
            Err(ErrorKind::Conflict)
        );
        rival.confirm().await
    }
}
