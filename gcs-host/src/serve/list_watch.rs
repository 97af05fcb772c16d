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
use super::settings::ToolMode;

/// How often the catalog is looked at, if that is quickly done.
const INTERVAL: Duration = Duration::from_millis(250);
/// Otherwise the rest is so many times as long as the look, up to the longest.
const REST_FACTOR: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(3);
/// For so long after it was seen to be searched, a catalog is taken to be so still.
const SEARCHED_TIME: Duration = Duration::from_secs(1);

type Hashes = [(&'static str, Option<Digest>); 3];

/// One caller's lists. All of that caller's connections share it, so a thousand cost as much as one.
pub(super) struct ListWatch {
    backend: Backend,
    caller: Arc<Caller>,
    /// Present while somebody follows the lists.
    hashes: Mutex<Option<watch::Sender<Option<Hashes>>>>,
    searched_at: Mutex<Option<Instant>>,
}

impl ListWatch {
    pub(super) fn new(backend: Backend, caller: Arc<Caller>) -> Arc<Self> {
        Arc::new(Self { backend, caller, hashes: Mutex::default(), searched_at: Mutex::default() })
    }

    /// What the caller may use now.
    pub(super) async fn catalog(&self) -> Result<Catalog> {
        let tools = self.backend.tools.tools(&self.caller).await?;
        let catalog = Catalog::new(tools, self.backend.settings.tools);

        *self.searched_at.lock() = catalog.is_searched().then(Instant::now);
        Ok(catalog)
    }

    /// Whether tools are searched for. Each call through `call_tool` asks this.
    pub(super) async fn is_searched(&self) -> Result<bool> {
        let was_lately = self.searched_at.lock().is_some_and(|at| at.elapsed() < SEARCHED_TIME);
        if was_lately || self.backend.settings.tools == ToolMode::Search {
            return Ok(true);
        }
        Ok(self.catalog().await?.is_searched())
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
        while self.hashes.lock().take_if(|sender| sender.is_closed()).is_none() {
            let began = Instant::now();
            if let Ok(catalog) = self.catalog().await {
                let now = catalog.list_hashes();
                sender.send_if_modified(|last| last.replace(now) != Some(now));
            }
            tokio::time::sleep((began.elapsed() * REST_FACTOR).clamp(INTERVAL, LONGEST_REST)).await;
        }
    }
}
