//! Noticing that a caller's lists have changed. Another process may have done it, and tells nobody.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Caller, Digest, Result};
use parking_lot::Mutex;
use rmcp::model::ServerNotification;
use serde_json::json;
use tokio::sync::watch;

use super::backend::Backend;
use super::catalog::Catalog;
use super::content::typed;

/// How often the catalog is looked at, if that is quickly done.
const INTERVAL: Duration = Duration::from_millis(250);
/// Otherwise the rest is so many times as long as a look, up to the longest.
const REST_FACTOR: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(3);

type Hashes = [(&'static str, Option<Digest>); 3];

/// One caller's lists. All of that caller's connections share it, so a thousand cost as much as one.
pub(super) struct ListWatch {
    backend: Backend,
    caller: Arc<Caller>,
    /// Present while somebody follows the lists.
    hashes: Mutex<Option<watch::Sender<Option<Hashes>>>>,
}

impl ListWatch {
    pub(super) fn new(backend: Backend, caller: Arc<Caller>) -> Arc<Self> {
        Arc::new(Self { backend, caller, hashes: Mutex::default() })
    }

    /// What the caller may use now.
    pub(super) async fn catalog(&self) -> Result<Catalog> {
        Ok(Catalog::new(self.backend.toolbox.tools.tools(&self.caller).await?))
    }

    /// The hashes of the lists, unless the caller's tools are still those of `seen`.
    async fn hashes_if_changed(&self, seen: &mut Option<Digest>) -> Result<Option<Hashes>> {
        let catalog = self.catalog().await?;
        let now = catalog.hash();
        if now.is_some() && now == *seen {
            return Ok(None);
        }

        let offer = self.backend.toolbox.offer(&self.caller).await?;
        *seen = now;
        Ok(Some(catalog.list_hashes(&offer)))
    }

    /// Tells of each list whose content changes, without end.
    pub(super) async fn follow<F: Future<Output = ()>>(
        self: &Arc<Self>,
        send: impl Fn(ServerNotification) -> F,
    ) {
        let mut hashes = self.subscribe();
        let mut last = *hashes.borrow_and_update();

        while hashes.changed().await.is_ok() {
            let Some(now) = *hashes.borrow_and_update() else { continue };
            let before = last.replace(now).unwrap_or(now);

            for (list, _) in now.into_iter().filter(|hash| !before.contains(hash)) {
                if let Ok(notification) =
                    typed(json!({ "method": format!("notifications/{list}/list_changed") }))
                {
                    send(notification).await;
                }
            }
        }
    }

    fn subscribe(self: &Arc<Self>) -> watch::Receiver<Option<Hashes>> {
        let mut hashes = self.hashes.lock();
        if let Some(sender) = &*hashes {
            return sender.subscribe();
        }

        let (sender, receiver) = watch::channel(None);
        *hashes = Some(sender.clone());
        tokio::spawn(Arc::clone(self).look_while_followed(sender));
        receiver
    }

    async fn look_while_followed(self: Arc<Self>, sender: watch::Sender<Option<Hashes>>) {
        let mut seen = None;
        // A look that met a change or a busy moment says nothing of the next, so the quickest counts.
        let mut last_looks = [Duration::ZERO; 4];

        while self.hashes.lock().take_if(|sender| sender.is_closed()).is_none() {
            let began = Instant::now();
            if let Ok(Some(now)) = self.hashes_if_changed(&mut seen).await {
                sender.send_if_modified(|last| last.replace(now) != Some(now));
            }
            last_looks.rotate_right(1);
            last_looks[0] = began.elapsed();

            let quickest = last_looks.into_iter().min().unwrap_or_default();
            tokio::time::sleep((quickest * REST_FACTOR).clamp(INTERVAL, LONGEST_REST)).await;
        }
    }
}
