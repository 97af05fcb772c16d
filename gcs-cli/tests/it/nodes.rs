//! Several servers on one PostgreSQL, and operating one.

use std::time::Duration;

use gcs_testing::Postgres;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::crashes::{audit, busy_shop, load};
use crate::fixtures::*;
use crate::mcp::client::{Client, OLD, status};
use crate::mcp::eventually;

/// How many of the calls complete, when each client makes `each` at once.
async fn race(clients: &mut [Client], name: &str, each: usize) -> usize {
    let mut sent = Vec::new();
    for at in (0..clients.len()).cycle().take(each * clients.len()) {
        sent.push((
            at,
            clients[at].send("tools/call", json!({ "name": name, "arguments": {} })).await,
        ));
    }
    let mut completed = 0;
    for (at, id) in sent {
        completed +=
            usize::from(clients[at].response(id).await["_meta"]["gcs/status"] == "completed");
    }
    completed
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn three_nodes_share_approvals_budgets_revocations_and_the_log() {
    let ((first, server), postgres) = (Gcs::with_shop().await, Postgres::start());
    first.ok("approve *").await;
    first.ok("call shop.list_items").await;
    let before = first.ok("audit verify").await;
    first.ok(&format!("store copy {}", postgres.url("boss"))).await;
    assert_eq!(first.ok("audit verify").await, before);
    Gcs::new().run(&format!("store copy {}", postgres.url("boss"))).await.expect(1, "not empty");
    let settings = first.read("home/gcs.toml")
        + "[budgets.reads]\ncapabilities = 'shop.list_items'\nmax_calls = 20\n";
    let (nodes, mut keys, mut clients) =
        ([first, Gcs::new(), Gcs::new()], String::new(), Vec::new());
    for node in &nodes {
        keys += &format!(" {}", node.ok("store rotate-key").await["public_key"].as_str().unwrap());
        keys += &format!(
            " {}",
            node.run("audit key --all")
                .await
                .stdout
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        );
        node.write("home/gcs.toml", &settings);
    }
    nodes[1].run("call shop.list_items --dry-run").await.expect(1, "gcs store trust");
    for node in &nodes {
        node.ok(&format!("store trust{keys}")).await;
        clients.push(Client::plain(node).await);
    }
    assert_eq!(race(&mut clients, "shop_create_item", 1).await, 0);
    let waiting = nodes[1].ok("approvals list").await;
    nodes[2].ok(&format!("approvals allow {}", waiting[0]["approval_id"].as_str().unwrap())).await;
    assert_eq!(
        (
            race(&mut clients, "shop_create_item", 4).await,
            race(&mut clients, "shop_list_items", 15).await
        ),
        (1, 20)
    );
    assert_eq!(server.seen().len(), 22);
    nodes[2].ok("revoke shop.create_item").await;
    for client in &mut clients {
        assert!(!client.names().await.contains(&"shop_create_item".into()));
    }
    assert!(nodes[1].ok("audit verify").await["chains"].as_u64() > Some(3));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_stop_while_postgres_is_down_or_read_only_and_lose_nothing() {
    let ((gcs, server), postgres) = (busy_shop().await, std::sync::Arc::new(Postgres::start()));
    gcs.ok(&format!("store copy {}", postgres.url("boss"))).await;
    let start = async |name: &str| {
        Client::start(&gcs, &format!("serve --session {name}"), OLD, Value::Null).await
    };
    let (mut a, mut b, mut c) = (start("a").await, start("b").await, start("c").await);
    let control = async |action| {
        let postgres = std::sync::Arc::clone(&postgres);
        tokio::task::spawn_blocking(move || postgres.control(action)).await.unwrap();
    };
    let (done, grows) = (tokio::sync::Semaphore::new(0), async || {
        let before = server.count();
        eventually("calls run", async || server.count() > before + 30).await;
    });
    let restarting = async {
        grows().await;
        control("stop").await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        let before = server.count();
        tokio::time::sleep(Duration::from_millis(500)).await;
        assert_eq!(server.count(), before);
        control("start").await;
        grows().await;
        done.close();
    };
    let (x, y, z, ()) = tokio::join!(
        load(&mut a, "a", done.acquire()),
        load(&mut b, "b", done.acquire()),
        load(&mut c, "c", done.acquire()),
        restarting
    );
    let (sent, _) = audit(&gcs, &server, &[x, y, z].concat()).await;
    postgres.sql("ALTER DATABASE postgres SET default_transaction_read_only = on");
    gcs.run("call shop.create_item").await.expect(1, "read-only");
    assert_eq!(server.received().iter().filter(|it| it.method == "POST").count(), sent);
}

#[tokio::test]
async fn metrics_name_no_argument_and_a_signal_lets_running_calls_finish() {
    let (gcs, port) = (Gcs::new(), crate::outside::free_port());
    gcs.write("tools.toml", "[commands.get_rest]\ndescription = 'Gets some rest.'\nclass = 'read'\nargv = ['sleep', '1']\narguments.why = { type = 'string' }");
    gcs.ok("add process p tools.toml --no-sandbox").await;
    gcs.ok("approve *").await;
    gcs.let_it_see_its_own_data("p").await;
    let mut client =
        Client::start(&gcs, &format!("serve --model local --metrics {port}"), OLD, Value::Null)
            .await;
    let get = async |path: &str| {
        let (mut socket, mut answer) = (
            tokio::net::TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap(),
            String::new(),
        );
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
        socket.read_to_string(&mut answer).await.map(|_| answer).unwrap()
    };
    let call = json!({ "name": "p_get_rest", "arguments": { "why": "private" } });
    client.request("tools/call", call.clone()).await;
    let metrics = get("/metrics").await;
    assert!(
        metrics.contains(r#"gcs_calls_total{connector="p",outcome="completed",reason=""} 1"#)
            && !metrics.contains("private"),
        "{metrics}"
    );
    assert!(get("/healthz").await.contains(" 200 ") && get("/readyz").await.contains(" 200 "));
    let id = client.send("tools/call", call).await;
    tokio::time::sleep(Duration::from_millis(600)).await;
    let pid = rustix::process::Pid::from_raw(client.process.id().unwrap() as i32).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_eq!(status(&client.response(id).await), "completed");
    assert!(client.process.wait().await.unwrap().success());
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn the_store_and_the_connector_work_behind_pgbouncer_and_keep_its_connections() {
    let postgres = Postgres::start();
    postgres.sql("ALTER DATABASE postgres SET default_transaction_isolation = serializable");
    let pooler = postgres.behind_pooler();
    let store = gcs_capability::PostgresStore::new(&pooler.url, &Default::default()).unwrap();
    gcs_capability::testing::check_store(&store).await.unwrap();

    let gcs = Gcs::new();
    gcs.ok(&format!("add postgres db {}", pooler.url)).await;
    gcs.ok("approve *").await;
    let mut sessions = std::collections::BTreeSet::new();
    for _ in 0..6 {
        gcs.write("query.json", r#"{ "sql": "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND backend_type = 'client backend'" }"#);
        let ran = gcs.ok("call database.query.unchecked --args @query.json --yes").await;
        sessions.insert(ran["result"]["structured_fields"]["rows"][0].to_string());
    }
    assert!(sessions.len() <= 2 && !sessions.contains("null"), "{sessions:?}");
}
