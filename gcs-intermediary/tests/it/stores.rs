use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

fn put(key: &str, expect: Expect) -> Batch {
    let mut batch = Batch::default();
    batch.put(key.into(), expect, key.into());
    batch
}

fn append(chain: &str, sequence: u64) -> LogEntry {
    LogEntry::new(chain.into(), sequence, vec![1])
}

async fn behaves_as_a_store(store: &dyn Store) {
    let applied = async |batch| store.commit(batch).await.unwrap() == Commit::Applied;
    for key in ["b/2", "b/1", "b0", "a/1", "b/3"] {
        assert!(applied(put(key, Expect::Absent)).await);
    }
    let keys = async |after: &str, limit| {
        let mut scan = Scan::new("b/", limit);
        scan.after = after.into();
        store.scan(scan).await.unwrap().into_iter().map(|record| record.key).collect::<Vec<_>>()
    };
    assert_eq!(keys("", 2).await, ["b/1", "b/2"]);
    assert_eq!(keys("b/2", 9).await, ["b/3"]);

    let old = Expect::Version(store.get("b/3").await.unwrap().unwrap().version);
    assert!(!applied(put("b/3", Expect::Absent)).await);
    let mut deletion = Batch::default();
    deletion.delete("b/3".into(), old);
    assert!(applied(deletion).await && applied(put("b/3", Expect::Absent)).await);
    assert!(!applied(put("b/3", old)).await, "a version came back");

    let mut batch = put("c", Expect::Absent);
    batch.appends = vec![append("t/x", 1), append("t/y", 2), append("u/x", 1)];
    (batch.advance_revision, batch.expect_revision, batch.sync) = (true, Some(1), true);
    assert!(!applied(batch.clone()).await);
    assert!(
        store.get("c").await.unwrap().is_none() && store.log_heads("").await.unwrap().is_empty()
    );
    batch.expect_revision = Some(0);
    assert!(applied(batch).await);
    assert_eq!(store.revision().await.unwrap(), 1);

    for (entry, fits) in
        [(append("t/x", 1), false), (append("t/y", 1), false), (append("t/x", 2), true)]
    {
        let mut batch = put("d", Expect::Absent);
        batch.appends.push(entry);
        assert_eq!(applied(batch).await, fits);
    }
    assert_eq!(store.log_heads("t/").await.unwrap(), [append("t/x", 2), append("t/y", 2)]);
    assert_eq!(store.read_log(LogRange::new("t/x", 1, 9)).await.unwrap(), [append("t/x", 2)]);
    assert_eq!(store.read_log(LogRange::new("t/x", 0, 1)).await.unwrap(), [append("t/x", 1)]);
}

#[tokio::test]
async fn both_stores_keep_the_same_promises() {
    let folder = tempfile::tempdir().unwrap();
    behaves_as_a_store(&MemoryStore::new()).await;
    behaves_as_a_store(&SqliteStore::open(folder.path().join("store.db")).unwrap()).await;
}

#[tokio::test]
async fn a_revocation_through_one_opening_of_a_home_stops_the_next_call_through_another() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Home::open(folder.path().join("home")).unwrap().builder().unwrap();
    let serving = Scripted::read().approved_in(open()).await;
    assert_eq!(ending(&serving.call(json!({})).await), "completed");
    let other = Lab::new(open());
    other.admin.revoke(&other.entries().await, &owner()).await.unwrap();
    assert_eq!(ending(&serving.call(json!({})).await), "denied: revoked");
    assert_eq!(other.admin.audit().verify(None).await.unwrap().unwrap().records, 4);
}

#[test]
fn a_newer_or_foreign_database_and_a_damaged_key_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path()).unwrap();
    drop(home.builder().unwrap());
    // SQLite's header has the user version at byte 60 and the application id at byte 68.
    for (file, at, expected) in [
        ("store.db", 63, "has format"),
        ("store.db", 71, "another program's"),
        ("node.key", 0, "not a key"),
    ] {
        let path = folder.path().join(file);
        let original = std::fs::read(&path).unwrap();
        let mut changed = original.clone();
        changed[at] = b'z';
        std::fs::write(&path, &changed).unwrap();
        let error = home.builder().unwrap_err();
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), changed);
        std::fs::write(&path, original).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_home_is_for_its_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path().join("home")).unwrap();
    let _open = home.builder().unwrap();
    let inside = std::fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path());
    for path in inside.chain([home.path().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
