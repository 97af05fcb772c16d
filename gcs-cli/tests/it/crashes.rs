//! Real processes that are killed, and a disk that is full. `GCS_KILLS` says how many kills.

use std::time::Duration;

use gcs_testing::{Postgres, Server};
use serde_json::{Value, json};

use crate::faults::check_log;
use crate::fixtures::*;
use crate::mcp::client::Client;

/// `shop.create_item` runs unasked, and an interrupted one is soon unknown.
pub(crate) async fn busy_shop() -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop_at(Server::start(|_| "the answer").await).await;
    gcs.write(
        "home/gcs.toml",
        format!("limits.writer_lease_ms = 3000\n{}", gcs.read("home/gcs.toml")),
    );
    gcs.ok("approve *").await;
    gcs.ok("grant shop.create_item").await;
    gcs.ok(&format!("grant --from shop --to {}", server.url())).await;
    (gcs, server)
}

/// Keeps eight calls in flight, half of them mutations that are named after the session, until `end`.
/// Returns the attestations that came back.
pub(crate) async fn load(client: &mut Client, session: &str, end: impl Future) -> Vec<Value> {
    load_with(client, |n| shop_call(session, n), end).await
}

fn shop_call(session: &str, n: u64) -> (&'static str, Value) {
    if n.is_multiple_of(2) {
        ("shop_create_item", json!({ "name": format!("{session}/{n}") }))
    } else {
        ("shop_list_items", json!({}))
    }
}

async fn load_with(
    client: &mut Client,
    call: impl Fn(u64) -> (&'static str, Value),
    end: impl Future,
) -> Vec<Value> {
    let mut got = Vec::new();
    let calling = async {
        for n in 0.. {
            let (name, arguments) = call(n);
            client.send("tools/call", json!({ "name": name, "arguments": arguments })).await;
            if n >= 8 {
                let result = client.receive(|it| it.get("id").is_some()).await["result"].take();
                assert!(
                    result["_meta"]["gcs/status"] != "completed"
                        || result["_meta"]["gcs/attestation"].is_object(),
                    "{result}"
                );
                got.extend(result["_meta"].get("gcs/attestation").cloned());
            }
        }
    };
    tokio::select! {
        () = calling => {}
        _ = end => {}
    }
    got
}

/// Returns how many mutations the provider saw, and how many calls are listed as outcome unknown.
pub(crate) async fn audit(gcs: &Gcs, server: &Server, got: &[Value]) -> (usize, usize) {
    tokio::time::sleep(Duration::from_millis(3100)).await;
    let records = gcs.ok("audit list -n 9999999").await.as_array().unwrap().clone();
    let sent = server.received().into_iter().filter(|it| it.method == "POST");
    let names: Vec<_> = sent
        .map(|it| it.text().parse::<Value>().unwrap()["name"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        names.iter().collect::<std::collections::HashSet<_>>().len(),
        names.len(),
        "a mutation was sent twice"
    );
    // The log has only salted hashes of arguments, so a session's mutations are counted against its intents.
    let mut balance = std::collections::HashMap::<_, isize>::new();
    records
        .iter()
        .filter(|it| it["record_type"] == "intent" && it["connector_id"] == "shop")
        .for_each(|it| *balance.entry(it["caller"]["session"].as_str()).or_default() += 1);
    names.iter().for_each(|it| *balance.entry(it.split('/').next()).or_default() -= 1);
    assert!(balance.values().all(|it| *it >= 0), "{balance:?}");
    gcs.ok("audit verify").await;
    (names.len(), check_log(&records, "", &[], got))
}

/// Lets files be written too, and returns the counted mandate under which both kinds of mutation run.
async fn add_files_and_mandate(gcs: &Gcs, server: &Server) -> String {
    std::fs::create_dir(gcs.path("docs")).unwrap();
    gcs.ok("add files docs docs --writable").await;
    gcs.ok("approve *").await;
    for destination in ["model", &server.url()] {
        gcs.ok(&format!("grant --to {destination}")).await;
    }

    let allowing = |id| format!("[[allow]]\ncapability = '{id}'\ncalls = 1000000\n");
    gcs.write(
        "job.toml",
        "purpose = 'Work'\n".to_owned()
            + &allowing("shop.create_item")
            + &allowing("filesystem.document.write"),
    );
    gcs.ok("mandate create job.toml").await["mandate_id"].as_str().unwrap().to_owned()
}

/// Each intent has spent one call of the mandate, and undoing the mandate brings every file back.
async fn check_mandate(gcs: &Gcs, mandate: &str, kills: u64) {
    let records = gcs.ok("audit list -n 9999999").await;
    let intents = ["shop", "docs"].map(|connector| {
        let is_its = |record: &&Value| {
            record["record_type"] == "intent" && record["connector_id"] == connector
        };
        records.as_array().unwrap().iter().filter(is_its).count()
    });
    assert_eq!(gcs.ok(&format!("mandate show {mandate}")).await["spent"]["calls"], json!(intents));

    let texts = || (0..kills).map(|round| gcs.read(&format!("docs/s{round}.txt")));
    assert!(texts().all(|text| text == "first" || (text.starts_with("<") && text.ends_with(">"))));
    let changed = texts().filter(|text| text != "first").count();
    assert!(changed > 0);

    gcs.ok(&format!("undo --mandate {mandate}")).await;
    assert!(texts().all(|text| text == "first"));
    println!("{intents:?} calls counted, {changed} files put back");
}

async fn survives_being_killed(gcs: &Gcs, server: &Server) {
    let mandate = add_files_and_mandate(gcs, server).await;
    let kills = std::env::var("GCS_KILLS").map_or(8, |kills| kills.parse().unwrap());

    let mut got = Vec::new();
    for round in 0..kills {
        let session = format!("s{round}");
        let mut client = Client::start(
            gcs,
            &format!("serve --session {session}"),
            crate::mcp::client::OLD,
            Value::Null,
        )
        .await;
        let before = server.count();
        let end = async {
            while server.count() < before + round as usize % 4 * 8 + 1 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            tokio::time::sleep(Duration::from_micros(round * 104_729 % 120_000)).await;
        };

        let path = format!("{session}.txt");
        gcs.write(&format!("docs/{path}"), "first");
        let call = |n| match n % 8 {
            1 => ("filesystem_document_write", json!({ "path": path, "text": format!("<{n}>") })),
            _ => shop_call(&session, n),
        };
        got.extend(load_with(&mut client, call, end).await);
        client.process.kill().await.unwrap();
    }
    let (sent, unknown) = audit(gcs, server, &got).await;
    println!(
        "{kills} kills: {} results, {sent} mutations sent, {unknown} outcomes unknown",
        got.len()
    );
    assert!(sent > 0 && unknown > 0 && !got.is_empty());
    check_mandate(gcs, &mandate, kills).await;
}

#[tokio::test]
async fn killing_a_server_on_sqlite_loses_nothing() {
    let (gcs, server) = busy_shop().await;
    survives_being_killed(&gcs, &server).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killing_a_server_on_postgres_loses_nothing() {
    let ((gcs, server), postgres) = (busy_shop().await, Postgres::start());
    gcs.ok(&format!("store copy {}", postgres.url("boss"))).await;
    survives_being_killed(&gcs, &server).await;
}

#[tokio::test]
async fn a_store_that_cannot_grow_refuses_calls_and_sends_nothing() {
    let (gcs, server) = busy_shop().await;
    // It keeps the files open, so that only a write has to grow one.
    let _holder = Client::plain(&gcs).await;
    for _ in 0..4 {
        gcs.ok("call shop.create_item").await;
    }
    for name in ["create_item", "list_items"] {
        let script =
            format!("trap '' XFSZ; ulimit -f 64; API_TOKEN=a $GCS --json call shop.{name}; true");
        let said = crate::outside::succeed(&gcs, &["sh", "-c", &script]).await;
        assert!(said.contains(r#""kind":"store""#) && !said.contains("the answer"), "{said}");
    }
    assert_eq!(server.seen().iter().filter(|it| it.starts_with("POST")).count(), 4);
    gcs.ok("call shop.create_item").await;
    gcs.ok("audit verify").await;
}
