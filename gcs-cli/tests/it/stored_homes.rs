//! Homes as each stored format left them. `homes/make.sh` wrote the full ones, and none that was released is ever rewritten.

use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};

use crate::fixtures::Gcs;
use crate::mcp::client::{Client, status};
use crate::outside::succeed;

const HOMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes");
/// An approval covers a folder's path and a server's port, so a full home works only where it was made.
const PLACE: &str = "/tmp/gcs-stored-home";
const SHOP: &str = "127.0.0.1:18471";

#[tokio::test]
async fn a_home_with_one_bridge_opens_anywhere() {
    let gcs = Gcs::new();
    succeed(&gcs, &["cp", "-r", &format!("{HOMES}/1"), "home"]).await;
    for (command, words) in [
        ("audit verify", "intact"),
        ("audit list", "approval_pending"),
        ("list --state revoked", "inference.embedding.create"),
        ("grant list", "inference.model.list"),
        ("token list", "dana"),
        ("credentials list", "API_TOKEN"),
        ("approvals list", "inference.chat.complete"),
        ("call inference.model.list --dry-run", "https://models.invalid/v1/models"),
    ] {
        gcs.run(command).await.expect(0, words);
    }
}

#[tokio::test]
async fn a_backup_from_before_the_upgrade_keeps_its_labels_and_revives_no_token() {
    let gcs = Gcs::new();
    succeed(&gcs, &["cp", "-r", &format!("{HOMES}/1-full/home"), "home"]).await;
    succeed(&gcs, &["cp", "home/store.db", "backup.db"]).await;
    gcs.ok("audit verify").await;

    gcs.run("store restore backup.db").await.expect(0, "the token of dana");
    assert_eq!(gcs.ok("session show stdio").await[0]["labels"]["held"][0]["source"], "docs");
    gcs.run("audit verify").await.expect(0, "intact");
}

#[tokio::test]
async fn every_full_home_opens_whole_runs_and_refreshes_without_suspending_anything() {
    let turn = File::create(format!("{PLACE}.lock")).unwrap();
    turn.lock().unwrap();
    let shop = axum::Router::new().fallback(async || "[]");
    let listener = tokio::net::TcpListener::bind(SHOP).await.unwrap();
    tokio::spawn(async { axum::serve(listener, shop).await });

    for name in ["1-full", "2-full"] {
        drop(std::fs::remove_dir_all(PLACE));
        let gcs = Gcs::new();
        succeed(&gcs, &["cp", "-r", &format!("{HOMES}/{name}"), PLACE]).await;
        for file in std::fs::read_dir(PLACE).unwrap().map(Result::unwrap) {
            std::os::unix::fs::symlink(file.path(), gcs.folder.path().join(file.file_name()))
                .unwrap();
        }

        has_everything(&gcs).await;
        keeps_its_sessions(&gcs).await;
        runs_what_was_approved(&gcs).await;
        if name != "1-full" {
            keeps_its_counts_and_changes(&gcs).await;
        }
        refreshes_without_suspending(&gcs).await;
        gcs.run("audit verify").await.expect(0, "intact");
    }
    std::fs::remove_dir_all(Path::new(PLACE)).unwrap();
}

async fn has_everything(gcs: &Gcs) {
    for (command, words) in [
        ("audit verify", "archived"),
        ("audit verify export.jsonl", "intact"),
        ("audit verify archive.jsonl", "intact"),
        ("audit list", "approval_pending"),
        ("list --state revoked", "inference.embedding.create"),
        ("list --state rejected", "shop.delete_orders"),
        ("list --state rejected", "note.search"),
        ("grant list", "shop.replace_orders"),
        ("grant list", "shop.update_orders"),
        ("grant list", "data from docs to model"),
        ("token list", "dana"),
        ("credentials list", "API_TOKEN"),
        (&format!("approvals show {}", gcs.read("waiting.id").trim()), "It is pending"),
        (&format!("approvals show {}", gcs.read("allowed.id").trim()), "It is allowed"),
    ] {
        gcs.run(command).await.expect(0, words);
    }
}

async fn keeps_its_sessions(gcs: &Gcs) {
    gcs.run("call shop.list_orders --session diary").await.expect(4, "private data from docs");
    let mut client = Client::plain(gcs).await;
    assert_eq!(status(&client.call("shop_list_orders", json!({})).await), "approval_pending");
}

async fn runs_what_was_approved(gcs: &Gcs) {
    for (call, code, words) in [
        (r#"filesystem.document.read --args {"path":"plan.txt"}"#, 0, "The merger is in May."),
        (r#"database.query.readonly --model local --args {"sql":"SELECT*FROM[items]"}"#, 0, "42"),
        ("local.greet --model local", 0, "Hello"),
        ("echo.get_word", 0, "echoed"),
        ("shop.replace_orders", 0, "[]"),
        ("shop.delete_orders", 3, "rejected"),
        // Two of the budget's three calls were made.
        ("shop.list_orders", 0, "[]"),
        ("shop.list_orders", 3, "used up"),
        (r#"shop.create_order --args {"name":"allowed"}"#, 0, "[]"),
        (r#"shop.create_order --args {"name":"allowed"}"#, 4, "waits"),
        (r#"shop.create_order --args {"name":"waiting"}"#, 4, gcs.read("waiting.id").trim()),
    ] {
        gcs.run(&format!("call {call}")).await.expect(code, words);
    }

    // The answer still knows which grant it made.
    gcs.ok(&format!("approvals deny {}", gcs.read("always.id").trim())).await;
    assert!(!gcs.ok("grant list").await.to_string().contains("shop.update_orders"));
}

/// Format 1 had none of these.
async fn keeps_its_counts_and_changes(gcs: &Gcs) {
    gcs.run("mandate list").await.expect(0, "1 of 2 calls");
    gcs.run("session providers").await.expect(0, SHOP);

    gcs.ok("undo --last").await;
    assert_eq!(gcs.read("notes/today.md"), "Buy milk. #errands\n");

    // One of the mandate's two calls was made.
    for (code, words) in [(0, "today.md"), (4, "waits")] {
        gcs.run(r#"call note.append --args {"path":"today.md","text":"More."}"#)
            .await
            .expect(code, words);
    }
}

async fn refreshes_without_suspending(gcs: &Gcs) {
    let states = |listed: Value| {
        let entries = listed.as_array().unwrap().iter();
        entries
            .map(|entry| (entry["capability_id"].clone(), entry["state"].clone()))
            .collect::<Vec<_>>()
    };
    let before = states(gcs.ok("list").await);
    assert!(before.len() > 15 && before[0].0.is_string());

    gcs.ok("check").await;
    gcs.ok("refresh").await;
    assert_eq!(states(gcs.ok("list").await), before);
    gcs.run("call shop.replace_orders").await.expect(0, "[]");
    gcs.run("lock --adopt --yes").await.expect(0, "");
}
