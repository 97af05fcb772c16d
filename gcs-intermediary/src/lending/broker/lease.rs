//! One change to a credential at a time, among all processes on a store.

use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result};

use crate::services::{Services, random_hex};
use crate::store::{Batch, Commit, Expect};

/// Longer than its holder's requests can take, after which that holder is taken for dead.
const LIFETIME_MS: u64 = 90_000;
const PAUSE: Duration = Duration::from_millis(25);

pub(crate) struct Lease;

impl Lease {
    /// Waits for its turn, and then does `work`.
    pub(crate) async fn during<T>(
        services: &Services,
        key: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let (key, own, began) =
            (format!("lease/{key}"), random_hex::<8>()?, std::time::Instant::now());
        let value = loop {
            let (held, now) = (services.store.get(&key).await?, services.clock.now_ms());
            let end = held.as_ref().and_then(|it| {
                str::from_utf8(&it.value).ok()?.split(' ').next()?.parse::<u64>().ok()
            });
            if end.is_none_or(|end| end <= now) {
                let (mut batch, value) =
                    (Batch::default(), format!("{} {own}", now + LIFETIME_MS).into_bytes());
                batch.put(key.clone(), Expect::unchanged(held.map(|it| it.version)), value.clone());
                if services.store.commit(batch).await? == Commit::Applied {
                    break value;
                }
            } else if began.elapsed() > Duration::from_millis(2 * LIFETIME_MS) {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "others keep changing the credential; try again",
                ));
            }
            tokio::time::sleep(PAUSE).await;
        };
        let done = work.await;
        // If this fails, the lease lapses.
        if let Ok(Some(held)) = services.store.get(&key).await
            && held.value == value
        {
            let mut batch = Batch::default();
            batch.delete(key, Expect::Version(held.version));
            let _ = services.store.commit(batch).await;
        }
        done
    }
}
