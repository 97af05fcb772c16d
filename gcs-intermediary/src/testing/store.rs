//! What every store must do.

use futures::future::try_join_all;
use gcs_contract::{Error, Result};

use super::require;
use crate::{Batch, Commit, Expect, LogEntry, LogRange, Scan, Store};

const RIVALS: u64 = 16;

/// Checks an empty `store`, and fails with the first promise that it breaks. It leaves records behind.
///
/// Whether a synced batch survives a loss of power cannot be checked from here.
pub async fn check_store(store: &dyn Store) -> Result<()> {
    require(
        store.scan(Scan::new("", 1)).await?.is_empty() && store.revision().await? == 0,
        "it starts empty, at revision 0",
    )?;
    records(store).await?;
    chains(store).await?;
    races(store).await
}

fn put(key: &str, expect: Expect) -> Batch {
    let mut batch = Batch::default();
    batch.put(key.into(), expect, [key.as_bytes(), b"\0\xff"].concat());
    batch
}

fn entry(chain: &str, sequence: u64) -> LogEntry {
    LogEntry::new(chain.into(), sequence, sequence.to_be_bytes().into())
}

async fn applies(store: &dyn Store, batch: Batch) -> Result<bool> {
    Ok(store.commit(batch).await? == Commit::Applied)
}

async fn version(store: &dyn Store, key: &str) -> Result<Expect> {
    Ok(Expect::unchanged(store.get(key).await?.map(|it| it.version)))
}

async fn records(store: &dyn Store) -> Result<()> {
    for key in ["b_/a", "b_/B", "b_0", "bb/a", "B_/a", "b_/~", "b_/-"] {
        require(applies(store, put(key, Expect::Absent)).await?, "a new key is absent")?;
    }
    require(
        store.get("b_0").await?.is_some_and(|it| it.value == b"b_0\0\xff"),
        "a value comes back as it was",
    )?;
    for (after, limit, expected) in
        [("", 2, ["b_/-", "b_/B"]), ("b_/B", 9, ["b_/a", "b_/~"]), ("a", 2, ["b_/-", "b_/B"])]
    {
        let page = store.scan(Scan { after: after.into(), ..Scan::new("b_/", limit) }).await?;
        require(
            page.iter().map(|it| &it.key).eq(expected),
            "a scan gives the keys with its prefix, after its start, in order of bytes",
        )?;
    }
    let old = version(store, "b_/-").await?;
    require(
        !applies(store, put("b_/-", Expect::Absent)).await?,
        "a key that is there is not absent",
    )?;
    let mut deletion = Batch::default();
    deletion.delete("b_/-".into(), old);
    require(
        applies(store, deletion).await? && applies(store, put("b_/-", Expect::Absent)).await?,
        "a deleted key is absent",
    )?;
    require(!applies(store, put("b_/-", old)).await?, "a version never comes back")?;
    let (old, mut large) = (version(store, "b_0").await?, Batch::synced());
    large.put("b_0".into(), old, vec![7; 5 << 20]);
    large.put("empty".into(), Expect::Any, Vec::new());
    require(
        applies(store, large).await? && version(store, "b_0").await? != old,
        "a write changes the version",
    )?;
    require(store.get("empty").await?.is_some(), "an empty value is a value")?;
    require(store.revision().await? == 0, "only a batch that asks for it advances the revision")
}

async fn chains(store: &dyn Store) -> Result<()> {
    let appends = vec![entry("t/x", 1), entry("t/x", 2), entry("t/y", 2), entry("u/x", 1)];
    let batch = Batch {
        appends,
        advance_revision: true,
        expect_revision: Some(1),
        ..put("c", Expect::Absent)
    };
    require(!applies(store, batch.clone()).await?, "a batch for another revision conflicts")?;
    let is_untouched = store.get("c").await?.is_none()
        && store.log_heads("").await?.is_empty()
        && store.revision().await? == 0;
    require(is_untouched, "a batch that conflicts changes nothing")?;
    require(
        applies(store, Batch { expect_revision: Some(0), ..batch }).await?
            && store.revision().await? == 1,
        "the revision goes up by one",
    )?;
    for (entry, fits) in
        [(entry("t/x", 2), false), (entry("t/y", 1), false), (entry("t/x", 10), true)]
    {
        let is_right = applies(store, Batch { appends: vec![entry], ..put("d", Expect::Absent) })
            .await?
            == fits;
        require(is_right, "an entry goes only at its chain's end, and its batch with it")?;
    }
    require(
        store.log_heads("t/").await? == [entry("t/x", 10), entry("t/y", 2)],
        "the heads are each chain's last entry, in order of name",
    )?;
    require(
        store.read_log(LogRange::new("t/x", 1, 9)).await? == [entry("t/x", 2), entry("t/x", 10)],
        "a chain is read in order of number",
    )?;
    let trimmed = applies(
        store,
        Batch { trims: vec![crate::Trim { chain: "t/x".into(), through: 1 }], ..Batch::default() },
    )
    .await?;
    let is_right =
        trimmed && store.read_log(LogRange::new("t/x", 0, 1)).await? == [entry("t/x", 2)];
    require(
        is_right && store.log_heads("u/").await?.len() == 1,
        "a trim deletes the start of one chain",
    )
}

async fn races(store: &dyn Store) -> Result<()> {
    let winners = async |make: &(dyn Fn() -> Batch + Sync)| {
        let applied = try_join_all((0..RIVALS).map(|_| applies(store, make()))).await?;
        Ok::<_, Error>(applied.into_iter().filter(|it| *it).count())
    };
    for round in 1..=8 {
        let (expect, revision) = (version(store, "raced").await?, Some(store.revision().await?));
        require(
            winners(&|| put("raced", expect)).await? == 1,
            "of rival writes, exactly one is applied",
        )?;
        require(
            winners(&|| Batch { appends: vec![entry("raced", round)], ..Batch::default() }).await?
                == 1,
            "of rival entries, exactly one is applied",
        )?;
        let advance =
            || Batch { expect_revision: revision, advance_revision: true, ..Batch::default() };
        require(winners(&advance).await? == 1, "of rivals for a revision, exactly one is applied")?;
    }
    Ok(())
}
