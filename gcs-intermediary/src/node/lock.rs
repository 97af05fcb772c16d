//! One change to a credential at a time, among all processes on a store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gcs_contract::{Error, ErrorKind, Result};

use super::lease::Lease;
use super::state::Node;
use crate::base::random_hex;
use crate::store::keys;

/// How long to wait for a holder that keeps renewing, perhaps at a prompt to unlock a keychain.
const PATIENCE: Duration = Duration::from_secs(180);
const PAUSE: Duration = Duration::from_millis(25);

/// A lease that was waited for. It is given up when dropped.
pub(crate) struct StoreLock {
    lease: Arc<Lease>,
    is_released: AtomicBool,
}

impl StoreLock {
    /// Waits until no other holder has the record at `key` locked.
    pub(crate) async fn take(node: &Arc<Node>, key: &str) -> Result<Self> {
        let lease = Lease::new(node, keys::lease(key), random_hex::<8>()?);
        // Made before the claim, so that a claim which is interrupted is given up too.
        let lock = Self { lease: Arc::new(lease), is_released: AtomicBool::new(false) };

        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            if lock.lease.try_claim().await? {
                return Ok(lock);
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Error::new(ErrorKind::Conflict, "others keep changing the credential; try again"))
    }

    /// Does `work`, keeps the lock however long that takes, and then gives it up.
    ///
    /// Work that loses the lock is not stopped, since it may be keeping a token that was just
    /// rotated. It calls [`confirm`](Self::confirm) before any step that must not be taken twice.
    pub(crate) async fn hold<T>(&self, work: impl Future<Output = T>) -> T {
        let done = tokio::select! {
            biased;
            done = work => done,
            never = self.lease.keep_renewed() => match never {},
        };

        self.lease.release().await;
        self.is_released.store(true, Ordering::Release);
        done
    }

    /// Renews the lock. Fails if another process took it, as it may while this one is suspended.
    pub(crate) async fn confirm(&self) -> Result<()> {
        if self.lease.renew().await? {
            return Ok(());
        }

        let message = "another process is changing the credential; try again";
        Err(Error::new(ErrorKind::Conflict, message))
    }
}

impl Drop for StoreLock {
    fn drop(&mut self) {
        if !*self.is_released.get_mut()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let lease = Arc::clone(&self.lease);
            runtime.spawn(async move { lease.release().await });
        }
    }
}

#[cfg(test)]
mod tests {
    use gcs_contract::Ed25519Signer;

    use super::*;
    use crate::base::{Limits, NodeKeys, SystemClock};
    use crate::store::{AuthenticatedStore, MemoryStore};

    fn node() -> Result<Arc<Node>> {
        let keys = NodeKeys::new(Arc::new(Ed25519Signer::generate()?), Vec::new(), Vec::new());
        let in_memory = || Arc::new(MemoryStore::new());
        Ok(Arc::new(Node {
            authenticated: AuthenticatedStore::new(in_memory(), in_memory(), keys.clone()),
            keys,
            clock: Arc::new(SystemClock),
            limits: Limits { writer_lease_ms: 300, ..Limits::default() },
            serves_team: false,
            keeps_alerts: false,
            _lock: None,
        }))
    }

    #[tokio::test]
    async fn slow_work_keeps_its_lease_and_an_interrupted_one_gives_it_up() -> Result<()> {
        let node = node()?;
        let first = StoreLock::take(&node, "a").await?;
        let slow = first.hold(async {
            tokio::time::sleep(Duration::from_millis(900)).await;
            first.confirm().await.map(|()| Instant::now())
        });
        let rival = async { StoreLock::take(&node, "a").await.map(|lock| (lock, Instant::now())) };
        let (finished, (second, taken)) = tokio::try_join!(slow, rival)?;
        assert!(finished <= taken);

        drop(second);
        tokio::task::yield_now().await;
        assert_eq!(node.store().get("lease/a").await?, None);
        Ok(())
    }

    #[tokio::test]
    async fn a_holder_that_was_overtaken_is_fenced_off() -> Result<()> {
        let node = node()?;
        let suspended = StoreLock::take(&node, "a").await?;
        let rival = StoreLock::take(&node, "a").await?;

        let confirmed = suspended.confirm().await;
        assert_eq!(confirmed.map_err(|error| error.kind()), Err(ErrorKind::Conflict));
        rival.confirm().await
    }
}
