//! Moving everything from one store to another.

use gcs_contract::{Error, ErrorKind, Result};

use super::interface::{Batch, Expect, LogRange, Scan, Store, Trim};
use super::keys::UNFINISHED_COPY;
use super::records::{advance_revision_past, scan_all};
use super::update::require_applied;

const PAGE: usize = 200;

/// What was copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// How many records.
    pub records: u64,
    /// How many entries of the log.
    pub entries: u64,
}

/// Copies every record and log entry into an empty store.
///
/// Fails if `to` is in use, or if `from` was used meanwhile. A copy that failed can be run again.
pub async fn copy_store(from: &dyn Store, to: &dyn Store) -> Result<Copied> {
    let is_empty =
        to.scan(Scan::new("", 1)).await?.is_empty() && to.log_heads("").await?.is_empty();
    if !is_empty && to.get(UNFINISHED_COPY).await?.is_none() {
        return Err(Error::new(ErrorKind::Conflict, "the other store is not empty"));
    }
    let commit = async |batch| require_applied(to.commit(batch).await?);
    let state = async || Ok::<_, Error>((from.revision().await?, from.log_heads("").await?));
    let (before, mut batch) = (state().await?, Batch::default());
    for left in
        scan_all(to, String::new()).await?.into_iter().filter(|it| it.key != UNFINISHED_COPY)
    {
        batch.delete(left.key, Expect::Any);
    }
    batch.put(UNFINISHED_COPY.into(), Expect::Any, Vec::new());
    commit(batch).await?;
    let (mut scan, mut records, mut entries) = (Scan::new("", PAGE), 0, 0);
    while let page @ [.., last] = &from.scan(scan.clone()).await?[..] {
        let mut batch = Batch::default();
        page.iter().for_each(|it| batch.put(it.key.clone(), Expect::Any, it.value.clone()));
        commit(batch).await?;
        (scan.after, records) = (last.key.clone(), records + page.len() as u64);
    }
    let copied = to.log_heads("").await?;
    for head in &before.1 {
        let (mut after, done) =
            (0, copied.iter().find(|it| it.chain == head.chain).map_or(0, |it| it.sequence));
        while let page @ [.., last] =
            &from.read_log(LogRange::new(&head.chain, after, PAGE)).await?[..]
        {
            commit(Batch {
                appends: page.iter().filter(|it| it.sequence > done).cloned().collect(),
                // An earlier try may have copied what has been archived since.
                trims: Vec::from_iter((after == 0).then(|| Trim {
                    chain: head.chain.clone(),
                    through: page[0].sequence.saturating_sub(1),
                })),
                ..Batch::default()
            })
            .await?;
            (after, entries) = (last.sequence, entries + page.len() as u64);
        }
    }
    if state().await? != before || to.log_heads("").await? != before.1 {
        return Err(Error::new(
            ErrorKind::Conflict,
            "the store was used while it was copied; stop whatever uses it, and copy again",
        ));
    }
    // The nodes' high-water marks know the old store's revision, and would take a lower one for
    // damage.
    advance_revision_past(to, before.0).await?;
    let mut batch = Batch::synced();
    batch.delete(UNFINISHED_COPY.into(), Expect::Any);
    commit(batch).await.map(|()| Copied { records, entries })
}
