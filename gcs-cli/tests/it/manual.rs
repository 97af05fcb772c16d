//! The manual's snippets that need no outside service, run as they are written.

use std::path::Path;

use serde_json::json;

use crate::fixtures::*;

/// The block of `page` that has `words`.
fn snippet(page: &'static str, words: &str) -> &'static str {
    let block = page.split("```").skip(1).step_by(2).find(|block| block.contains(words));
    block.unwrap().split_once('\n').unwrap().1
}

async fn bash(gcs: &Gcs, script: &str) -> (Option<i32>, String) {
    let folder = Path::new(env!("CARGO_BIN_EXE_gcs")).parent().unwrap().display();
    let mut shell = tokio::process::Command::new("bash");
    shell.args(["-ec", &format!("exec 2>&1; PATH='{folder}':$PATH\n{script}")]);
    shell.current_dir(gcs.path("")).env("GCS_HOME", gcs.path("home")).env("GITHUB_TOKEN", TOKEN);
    let output = shell.stdin(std::process::Stdio::null()).output().await.unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn the_readmes_commands_and_those_for_evidence_run() {
    let (gcs, readme) = (Gcs::new(), include_str!("../../../README.md"));
    std::fs::create_dir(gcs.path("docs")).unwrap();
    gcs.write("docs/page.md", "An approval is single-use.");
    let script = snippet(readme, "add files").replace("cargo install", "# cargo install");
    let (code, output) = bash(&gcs, &script).await;
    assert!(code == Some(0) && output.contains("single-use"), "{output}");

    let server = echoing_server().await;
    let parameter = |name| json!({ "name": name, "in": "path", "required": true });
    let body = json!({ "content": { "application/json": { "schema": { "properties": { "title": {} } } } } });
    let create = json!({ "operationId": "issues/create", "parameters": [parameter("owner"), parameter("repo")], "requestBody": body });
    let api = json!({ "openapi": "3.0.3", "servers": [{ "url": server.url() }], "paths": { "/repos/{owner}/{repo}/issues": { "post": create } } });
    gcs.write("api.github.com.json", api.to_string());
    let (code, output) = bash(&gcs, snippet(readme, "add openapi")).await;
    assert!(code == Some(4) && output.contains("/repos/me/notes/issues"), "{output}");

    let evidence = snippet(include_str!("../../../docs/command.md"), "audit export");
    let (code, output) = bash(&gcs, evidence).await;
    assert_eq!(code, Some(0), "{output}");
}

#[tokio::test]
async fn a_clients_settings_start_a_server_that_names_a_missing_variable() {
    let settings = snippet(include_str!("../../../docs/mcp.md"), "mcpServers");
    let settings: serde_json::Value = serde_json::from_str(settings).unwrap();
    let (gcs, _server) = Gcs::with_shop().await;
    let mut command = gcs.command(settings["mcpServers"]["gcs"]["args"][0].as_str().unwrap());
    command.env_remove("API_TOKEN").stderr(std::fs::File::create(gcs.path("stderr")).unwrap());
    crate::mcp::client::Client::through(&mut command, crate::mcp::client::OLD, json!(null)).await;
    assert!(gcs.read("stderr").contains("API_TOKEN, which is not set"));
}

#[tokio::test]
async fn bash_completes_commands_and_options() {
    let script = "eval \"$(gcs completions bash)\"; set +e
        COMP_WORDS=(gcs ref) COMP_CWORD=1; _gcs gcs ref gcs; echo $COMPREPLY
        COMP_WORDS=(gcs call --dry) COMP_CWORD=2; _gcs gcs --dry call; echo $COMPREPLY";
    assert_eq!(bash(&Gcs::new(), script).await.1, "refresh\n--dry-run\n");
}

#[tokio::test]
async fn the_manifest_of_a_module_loads() {
    let (gcs, page) = (Gcs::new(), include_str!("../../../docs/sandbox.md"));
    let module = r#"(module (memory (export "memory") 1) (func (export "_start")))"#;
    gcs.write("words.wasm", wat::parse_str(module).unwrap());
    std::fs::create_dir(gcs.path("texts")).unwrap();
    let rest = snippet(page, "words.wasm").lines().filter(|line| !line.contains('…'));
    let signed = gcs.run("sign words.wasm").await.stdout;
    gcs.write("words.toml", signed + &rest.collect::<Vec<_>>().join("\n"));
    let (code, output) = bash(&gcs, snippet(page, "add wasm")).await;
    assert_eq!(code, Some(0), "{output}");
    assert_eq!(gcs.ok("list").await[0]["capability_id"], "words.count");
}

#[test]
fn every_limit_is_in_the_manual() {
    let page = include_str!("../../../docs/limits.md");
    let limits = serde_json::to_value(gcs_capability::Limits::default()).unwrap();

    for setting in limits.as_object().unwrap().keys() {
        assert!(page.contains(&format!("| `{setting}` |")), "{setting}");
    }
}
