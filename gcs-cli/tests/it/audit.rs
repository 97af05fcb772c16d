use gcs_testing::provided;

use crate::fixtures::*;

/// A log of five records.
async fn used() -> Gcs {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve shop.*").await;
    gcs.ok("call shop.create_item --yes").await;
    gcs.ok("call shop.list_items").await;
    gcs
}

fn damage(gcs: &Gcs, sql: &str) {
    rusqlite::Connection::open(gcs.path("home/store.db")).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn verify_names_the_first_damaged_record() {
    for (sql, kind) in [
        ("UPDATE log SET value = replace(value, 'owner', 'other') WHERE sequence >= 2", "edited"),
        ("DELETE FROM log WHERE sequence = 2", "removed"),
        ("UPDATE log SET sequence = 9 WHERE sequence = 2", "reordered"),
    ] {
        let gcs = used().await;
        damage(&gcs, sql);
        let fault = gcs.run("--json audit verify").await.expect(1, "").json()["fault"].take();
        assert_eq!((&fault["kind"], &fault["sequence"]), (&kind.into(), &2.into()));
    }
}

#[tokio::test]
async fn a_checkpoint_reveals_a_cut_tail_even_after_it_was_indented() {
    let gcs = used().await;
    gcs.write("checkpoint.json", format!("{:#}", gcs.ok("audit checkpoint").await));
    gcs.ok("audit verify --checkpoint checkpoint.json").await;
    damage(&gcs, "DELETE FROM log WHERE sequence > 3");
    gcs.run("audit verify --checkpoint checkpoint.json")
        .await
        .expect(1, "record 4")
        .expect(1, "cut off");
}

async fn exported() -> (Gcs, String) {
    let gcs = used().await;
    let key =
        gcs.ok("audit export --output log.jsonl").await["public_key"].as_str().unwrap().to_owned();
    std::fs::remove_dir_all(gcs.path("home")).unwrap();
    gcs.write("edited.jsonl", gcs.read("log.jsonl").replace("completed", "denied"));
    (gcs, key)
}

#[tokio::test]
async fn an_export_verifies_with_the_public_key_alone() {
    let (gcs, key) = exported().await;
    assert_eq!(gcs.ok(&format!("audit verify log.jsonl --key {key}")).await["records"], 5);
    gcs.run(&format!("audit verify edited.jsonl --key {key}")).await.expect(1, "edited");
}

#[tokio::test]
#[ignore = "needs Python with cryptography and blake3"]
async fn an_export_verifies_without_any_of_our_rust() {
    let (gcs, key) = exported().await;
    for (name, intact) in [("log.jsonl", true), ("edited.jsonl", false)] {
        let mut python =
            std::process::Command::new(provided("GCS_INTEROP").join("python/bin/python"));
        python.arg("../scripts/verify_export.py").arg(gcs.path(name)).arg(&key);
        assert_eq!(python.output().unwrap().status.success(), intact);
    }
}
