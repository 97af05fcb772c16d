//! What was stored stays usable.

use crate::fixtures::*;

#[tokio::test]
async fn archives_and_a_new_key_leave_the_log_verifiable() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.write("checkpoint", gcs.run("audit checkpoint").await.stdout);
    for name in ["first", "second"] {
        gcs.ok("store rotate-key").await;
        for _ in 0..3 {
            gcs.ok("call shop.list_items").await;
        }
        assert_eq!(gcs.ok(&format!("audit archive {name} --older-than 0")).await["records"], 2);
    }
    gcs.run("audit archive first").await.expect(1, "exists");
    gcs.run("audit export -o first").await.expect(2, "exists");
    gcs.run("audit verify --checkpoint checkpoint")
        .await
        .expect(0, "3 records in 3 chains, after 4");
    gcs.ok("audit export -o rest").await;
    gcs.write("keys", gcs.run("audit key --all").await.stdout);
    let all = ["first", "second", "rest"].map(|name| gcs.read(name));
    for (text, code, words) in [
        (all[1].clone(), 0, "2 records"),
        (all[2].clone(), 0, "3 records"),
        (all[0].clone() + &all[2], 1, "removed"),
        (all.concat(), 0, "7 records"),
    ] {
        gcs.write("joined", text);
        gcs.run("audit verify joined --key keys").await.expect(code, words);
    }
    // Only a node can say that records were archived.
    rusqlite::Connection::open(gcs.path("home/store.db"))
        .unwrap()
        .execute("DELETE FROM records WHERE key LIKE 'archive/%'", [])
        .unwrap();
    gcs.run("audit verify").await.expect(1, "removed");
}

#[tokio::test]
async fn a_store_that_is_being_served_is_not_copied() {
    let gcs = Gcs::new();
    gcs.ok("audit key").await;
    let _serving = crate::mcp::client::Client::plain(&gcs).await;
    gcs.run("store copy postgres://a@127.0.0.1:1/b").await.expect(1, "stop it first");
}

#[tokio::test]
async fn a_copy_that_is_taken_up_again_leaves_out_what_was_archived_since() {
    use gcs_capability::store::Expect;
    use gcs_capability::{Batch, LogEntry, LogRange, MemoryStore, Store, copy_store};

    let (from, to) = (MemoryStore::new(), MemoryStore::new());
    for (store, sequences) in [(&from, 3..=4), (&to, 1..=2)] {
        let mut batch = Batch::default();
        batch.appends = sequences.map(|at| LogEntry::new("a".into(), at, vec![1])).collect();
        batch.put("copy/unfinished".into(), Expect::Any, Vec::new());
        let _ = store.commit(batch).await.unwrap();
    }
    copy_store(&from, &to).await.unwrap();
    assert_eq!(
        to.read_log(LogRange::new("a", 0, 9)).await,
        from.read_log(LogRange::new("a", 0, 9)).await
    );
}
