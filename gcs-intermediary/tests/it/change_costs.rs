//! A change costs what it changes, and a discovery brings nothing back that was removed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

/// Counts the records that are read.
#[derive(Default)]
struct Counting {
    inner: MemoryStore,
    read: AtomicUsize,
}

#[async_trait]
impl Store for Counting {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        self.count(self.inner.get(key).await?.as_slice());
        self.inner.get(key).await
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        self.inner.scan(scan).await.inspect(|records| self.count(records))
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        self.inner.commit(batch).await
    }

    async fn revision(&self) -> Result<u64> {
        self.inner.revision().await
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.inner.log_heads(prefix).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.inner.read_log(range).await
    }
}

impl Counting {
    fn count(&self, records: &[Record]) {
        let of_contracts = records.iter().filter(|record| {
            ["entry/", "contract/"].iter().any(|kind| record.key.starts_with(kind))
        });
        self.read.fetch_add(of_contracts.count(), Ordering::SeqCst);
    }

    /// How many of the catalog's records were read since the last time.
    fn take(&self) -> usize {
        self.read.swap(0, Ordering::SeqCst)
    }
}

#[tokio::test]
async fn a_grant_or_one_connectors_refresh_does_not_read_the_catalog_again() {
    let store = Arc::new(Counting::default());
    let lab = Lab::new(node(&store));
    let connector =
        |number| Scripted::read().named(&format!("c{number}")).offering(&format!("c{number}.read"));
    for number in 0..100 {
        lab.admin.add_connector(connector(number)).await.unwrap();
    }
    lab.approve_all().await;
    store.take();
    assert_eq!(lab.tools.tools(&agent()).await.unwrap().len(), 100);
    assert!(store.take() >= 100);

    lab.grant("c7.read").await;
    lab.admin.mandates().list().await.unwrap();
    assert_eq!(lab.tools.tools(&agent()).await.unwrap().len(), 100);
    assert_eq!(lab.ending_of("c1.read", json!({})).await, "completed");
    assert!(store.take() < 20);

    let changed = connector(3)
        .with(|connector| connector.contract.input_schema["required"] = json!(["more"]));
    assert_eq!(lab.admin.add_connector(changed).await.unwrap().suspended.len(), 1);
    assert_eq!(lab.tools.tools(&agent()).await.unwrap().len(), 99);
    assert!(store.take() < 20);
}

#[tokio::test]
async fn a_node_that_still_has_a_removed_connector_does_not_bring_it_back() {
    let store = Arc::new(MemoryStore::new());
    let serving = Scripted::read().approved_in(node(&store)).await;
    let other = Lab::new(node(&store));
    let id = "lab".parse().unwrap();

    other.admin.connectors().remove(&id, &owner()).await.unwrap();
    assert_eq!(serving.admin.discover(&id).await.unwrap_err().kind(), ErrorKind::Revoked);
    assert!(
        other.entries().await.is_empty()
            && other.admin.connectors().list().await.unwrap().is_empty()
    );
}
