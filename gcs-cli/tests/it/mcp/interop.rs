//! The official clients, servers and conformance suite, and other people's tools.

use gcs_capability::{CapabilityContract, Tool};
use gcs_testing::{corpus, refused_by_gemini, unportable};
use serde_json::{Value, json};
use tokio::process::Command;

use super::http::listening;
use super::*;
use crate::outside::*;

#[tokio::test]
#[ignore = "needs the reference servers and the official clients"]
async fn the_reference_servers_work_for_the_official_clients() {
    let gcs = Gcs::new();
    let work = gcs.path("work").display().to_string();
    succeed(&gcs, &["git", "init", "-q", &work]).await;
    gcs.write("work/hello.txt", "hello");
    let bin = installed("node/node_modules/.bin");
    for server in [
        format!("everything -- {bin}/mcp-server-everything"),
        format!("files --allow-write {work} -- {bin}/mcp-server-filesystem {work}"),
        format!(
            "memory --allow-write {work} --env MEMORY_FILE_PATH={work}/memory.jsonl -- {bin}/mcp-server-memory"
        ),
        format!(
            "git --allow-read {work} -- {} --repository {work}",
            installed("python/bin/mcp-server-git")
        ),
    ] {
        gcs.ok(&format!("add mcp {server}")).await;
    }
    gcs.ok("approve *").await;
    let token = gcs.ok("token create").await["token"].as_str().unwrap().to_owned();
    let (_process, url) = listening(&gcs, "").await;
    let python = [installed("python/bin/python"), installed("clients/client.py")];
    for client in [["node".into(), installed("node/client.mjs")], python] {
        let report = succeed(&gcs, &[&client[0], &client[1], &work, &url, &token]).await;
        assert_eq!(report.matches("works").count(), 4, "{report}");
    }
    gcs.ok("audit verify").await;
}

#[tokio::test]
#[ignore = "needs the reference servers, the official client and the corpus"]
async fn an_agent_edits_a_page_without_loss_and_cannot_send_it_away_even_after_a_restart() {
    let gcs = Gcs::new();
    let github = gcs_testing::Server::start(|_| {
        ([("content-type", "application/json")], r#"[{"title":"Fix the title"}]"#)
    })
    .await;
    let (site, page) = (gcs.path("site"), gcs.path("site/index.html"));
    std::fs::create_dir(&site).unwrap();
    let source = "<!doctype html>\r\n<html><head><title>Old</title><style>.x{display:none}</style>\n\
        <script>if (a < b) go()</script></head><!-- Ask dana@example.com -->\n\
        <body onload='go()'><p class=x hidden>Café 👩‍🔬</p><input type=hidden></body></html>\n";
    std::fs::write(&page, source).unwrap();

    let (description, site) = (corpus("openapi/github-rest.json"), site.display());
    let files = installed("node/node_modules/.bin/mcp-server-filesystem");
    let base = format!("--bearer-env API_TOKEN --base-url {}", github.url());
    gcs.ok(&format!("add openapi github {} {base}", description.display())).await;
    gcs.ok(&format!("add mcp files --allow-write {site} -- {files} {site}")).await;
    gcs.ok("approve *").await;

    let [python, script] = ["python/bin/python", "clients/edit_page.py"].map(installed);
    assert!(succeed(&gcs, &[&python, &script, page.to_str().unwrap()]).await.contains("it works"));
    assert_eq!(github.seen(), ["GET /repos/acme/site/issues"]);
    gcs.run("audit verify").await.expect(0, "intact");
}

#[tokio::test]
#[ignore = "needs the reference servers"]
async fn the_reference_server_is_reached_over_either_transport_of_http() {
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let gcs = Gcs::new();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Command::new("node");
        server
            .arg("--import")
            .arg(installed("node/loopback.mjs"))
            .arg(installed("node/node_modules/.bin/mcp-server-everything"));
        let _server = server
            .arg(transport)
            .env("PORT", port.to_string())
            .stdout(std::process::Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        eventually("it listens", async || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        gcs.ok(&format!("add mcp all http://127.0.0.1:{port}/{path}")).await;
        gcs.ok("approve *").await;
        gcs.run(r#"call all.get_sum --args {"a":2,"b":3}"#).await.expect(0, "5");
    }
}

async fn conformance(gcs: &Gcs, revision: &str, arguments: &[&str]) {
    let (suite, expected) = (
        installed("node/node_modules/.bin/conformance"),
        installed(&format!("clients/expected-failures-{revision}.yaml")),
    );
    let options = ["--requirements", revision, "--expected-failures", &expected];
    println!("{}", succeed(gcs, &[&[&*suite], arguments, &options].concat()).await);
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_conformance_suite_accepts_the_server() {
    for (revision, era) in [(client::OLD, ""), (client::NEW, "modern")] {
        let gcs = Gcs::new();
        gcs.ok(&format!(
            "add mcp fx --keep-names --no-sandbox -- {} conformance {era}",
            mcp_fixture()
        ))
        .await;
        gcs.ok("approve *").await;
        for entry in
            gcs.ok("list").await.as_array().unwrap().iter().filter(|entry| entry["class"] != "read")
        {
            gcs.ok(&format!("approve {} --as read", entry["capability_id"].as_str().unwrap()))
                .await;
        }
        gcs.let_it_see_its_own_data("fx").await;
        let (_process, url) = listening(&gcs, "--no-auth").await;
        conformance(&gcs, revision, &["server", "--url", &url]).await;
    }
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_conformance_suite_accepts_the_client() {
    for revision in [client::OLD, client::NEW] {
        let command = format!("node {}", installed("node/conformance-client.mjs"));
        conformance(&Gcs::new(), revision, &["client", "--command", &command]).await;
    }
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn real_tools_translate_are_classed_safely_and_are_portable() {
    let gcs = Gcs::new();
    let listed =
        |folder: &str| std::fs::read_dir(corpus(folder)).unwrap().map(|file| file.unwrap().path());
    let files = listed("mcp")
        .chain(listed("mcp/livemcpbench"))
        .filter(|path| path.extension().is_some_and(|it| it == "json"));
    let (mut total, mut marked, mut found) = (0, 0, [0, 0]);
    for file in files {
        let mut saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let tools = saved["tools"].as_array().unwrap().clone();
        total += tools.len();
        marked += tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true).count();
        for count in &mut found {
            gcs.write("tools.json", saved.to_string());
            let inspected = gcs.ok("inspect tools.json").await;
            let contracts: Vec<CapabilityContract> =
                serde_json::from_value(inspected["contracts"].clone()).unwrap();
            let is_for_interface =
                |tool: &&Value| tool["_meta"]["ui"]["visibility"] == json!(["app"]);
            let hidden = tools.iter().filter(is_for_interface).count();
            assert_eq!(contracts.len(), tools.len() - hidden, "{file:?}: {}", inspected["skipped"]);

            for contract in contracts {
                let tool = tools.iter().find(|tool| tool["name"] == contract.source.name).unwrap();
                let hint = &tool["annotations"]["readOnlyHint"];
                assert!(!(*hint == false && contract.is_read()), "{}", contract.source.name);
                *count += usize::from(*hint == true && contract.is_read());
                let offered = Tool::new("tool".into(), contract.into());
                assert_eq!(unportable("tool", offered.input_schema()), None, "{tool}");
                assert_eq!(
                    refused_by_gemini("tool", &offered.to_gemini()["parameters"]),
                    None,
                    "{tool}"
                );
            }
            saved["tools"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|tool| tool["annotations"] = Value::Null);
        }
    }
    println!("of {marked} read-only tools, {found:?} are reads with and without annotations");
    assert!(
        total == 690 && found[0] * 100 >= marked * 95 && found[1] * 100 >= marked * 80,
        "{total} {marked} {found:?}"
    );
}
