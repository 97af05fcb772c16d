use serde_json::{Value, json};

use super::*;
use crate::fixtures::{Gcs, Ran, TOKEN};
use crate::outside::*;

async fn call(gcs: &Gcs, id: &str, arguments: Value) -> Ran {
    gcs.write("arguments.json", arguments.to_string());
    gcs.run(&format!("--json call {id} --args @arguments.json")).await
}

async fn result(gcs: &Gcs, id: &str, arguments: Value) -> Value {
    call(gcs, id, arguments).await.expect(0, "").json()["result"]["structured_fields"].take()
}

#[tokio::test]
#[ignore = "needs FastAPI"]
async fn fastapi_understands_json_keys_and_multipart() {
    let (gcs, port) = (Gcs::new(), free_port());
    let _server = start(
        &gcs,
        &[&installed("python/bin/python"), &installed("clients/fastapi_app.py"), &port],
        &port,
    )
    .await;
    gcs.ok(&format!(
        "add openapi app http://127.0.0.1:{port}/openapi.json --credential-env API_TOKEN"
    ))
    .await;
    gcs.ok("approve *").await;
    let item = json!({ "name": "a", "parts": [{ "name": "b", "parts": [] }] });
    let arguments =
        json!({ "id": u64::MAX, "tag": ["x y", "&"], "name": "a", "parts": item["parts"] });
    assert_eq!(
        result(&gcs, "app.replace_items_id_put --yes", arguments).await,
        json!({ "id": u64::MAX, "item": item, "tags": ["x y", "&"], "key_length": TOKEN.len() })
    );
    let arguments = json!({ "title": "é\r\n--", "files": ["AP8=", { "filename": "a\".txt", "text": "hi" }], "cover": "AQ" });
    assert_eq!(
        result(&gcs, "app.upload_files_post --yes", arguments).await,
        json!(["é\r\n--", ["files", [0, 255]], ["a%22.txt", [104, 105]], ["cover", [1]]])
    );
}

#[tokio::test]
#[ignore = "needs graphql-yoga"]
async fn yoga_is_introspected_and_called() {
    let (gcs, port) = (Gcs::new(), free_port());
    let _server = start(&gcs, &["node", &installed("node/yoga.mjs"), &port], &port).await;
    let url = format!("http://127.0.0.1:{port}/graphql");
    gcs.run(&format!("inspect {url}")).await.expect(0, "1 read, 1 write");
    gcs.ok(&format!("add graphql notes {url}")).await;
    gcs.ok("approve *").await;
    let text = "\") { id } } mutation {";
    result(&gcs, "notes.add_note --yes", json!({ "text": text, "selection": "id" })).await;
    assert_eq!(
        result(&gcs, "notes.notes", json!({ "selection": "text" })).await["data"],
        json!({ "notes": [{ "text": text }] })
    );
    let partial = call(&gcs, "notes.notes", json!({})).await.expect(1, "not for you").json();
    assert_eq!(partial["result"]["structured_fields"]["data"]["notes"][0]["id"], "0");
}

#[tokio::test]
#[ignore = "needs the corpus and etcd"]
async fn etcd_is_written_with_approval_and_then_read() {
    let (gcs, port) = (Gcs::new(), free_port());
    let [url, peer] = [&port, &free_port()].map(|port| format!("http://127.0.0.1:{port}"));
    let options = format!(
        "--listen-client-urls {url} --advertise-client-urls {url} --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
    );
    let etcd = installed("etcd/usr/bin/etcd");
    let _server =
        start(&gcs, &[&*etcd].into_iter().chain(options.split(' ')).collect::<Vec<_>>(), &port)
            .await;
    gcs.run(&format!("add grpc etcd {url}")).await.expect(1, "does not offer reflection");
    gcs.ok(&format!(
        "add grpc etcd {} --base-url 127.0.0.1:{port}",
        in_corpus("proto/etcd/api/etcdserverpb/rpc.proto")
    ))
    .await;
    gcs.ok("approve etcd.kv.*").await;
    let (key, pair) = (json!({ "key": "aw==" }), json!({ "key": "aw==", "value": "dg==" }));
    let waiting = call(&gcs, "etcd.kv.put", pair.clone()).await.expect(4, "").json();
    assert_eq!(result(&gcs, "etcd.kv.range", key.clone()).await["count"], "0");
    let id = waiting["approval_id"].as_str().unwrap();
    gcs.run(&format!("approvals show {id}")).await.expect(0, r#""value": "dg==""#);
    gcs.ok(&format!("approvals allow {id}")).await;
    result(&gcs, "etcd.kv.put", pair).await;
    assert_eq!(result(&gcs, "etcd.kv.range", key).await["kvs"][0]["value"], "dg==");
}

#[tokio::test]
#[ignore = "needs grpcio"]
async fn grpcio_is_reflected_and_called_plainly_and_over_tls() {
    let (gcs, plain, secure) = (Gcs::new(), free_port(), free_port());
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    gcs.write("key.pem", issued.signing_key.serialize_pem());
    gcs.write("cert.pem", issued.cert.pem());
    let _server = start(
        &gcs,
        &[&installed("python/bin/python"), &installed("clients/grpc_server.py"), &plain, &secure],
        &plain,
    )
    .await;
    let added = gcs.ok(&format!("add grpc plain 127.0.0.1:{plain}")).await;
    assert_eq!(added["skipped"][0]["source"], "shelf.Shelf/AddBooks");
    let settings =
        gcs.read("home/gcs.toml") + "max_stream_ms = 1000\n[network]\nca_file = '../cert.pem'\n";
    gcs.write("home/gcs.toml", settings);
    gcs.ok(&format!("add grpc secure shelf.pb --base-url https://127.0.0.1:{secure}")).await;
    gcs.run("inspect shelf.pb").await.expect(0, "2 read");
    gcs.ok("refresh").await;
    gcs.ok("approve *").await;
    for name in ["plain", "secure"] {
        let book = json!({ "id": i64::MAX.to_string(), "labels": { "a": "1", "b": "2" }, "added": "2026-01-02T03:04:05Z", "lent": false });
        assert_eq!(result(&gcs, &format!("{name}.shelf.get_book"), book.clone()).await, book);
    }
    call(&gcs, "plain.shelf.get_book", json!({}))
        .await
        .expect(1, "NOT_FOUND")
        .expect(1, "no such café");
    assert!(
        !call(&gcs, "plain.shelf.get_book", json!({ "id": -1 }))
            .await
            .expect(1, "UNAUTHENTICATED")
            .stdout
            .contains("private words")
    );
    call(&gcs, "plain.shelf.get_book", json!({ "id": 13 })).await.expect(1, "it is unlucky");
    call(&gcs, "secure.shelf.get_book", json!({ "id": 14 }))
        .await
        .expect(1, "stocktaking")
        .expect(1, "60000");
    for (offered, hangs, collected, truncated) in
        [(3, false, 3, false), (500, false, 100, true), (2, true, 2, true)]
    {
        let answer =
            result(&gcs, "plain.shelf.list_books", json!({ "id": offered, "lent": hangs })).await;
        assert_eq!(
            (answer["messages"].as_array().unwrap().len(), &answer["truncated"]),
            (collected, &json!(truncated))
        );
    }
}
