use std::path::Path;

use gcs_capability::{ClientSettings, ExposeSecret};
use serde_json::json;

use crate::fixtures::*;

fn parse(text: &str) -> ClientSettings {
    ClientSettings::parse(text.as_bytes(), Path::new("/project"), &|name| {
        (name == "HOME").then(|| "/home/a".into())
    })
    .unwrap()
}

#[test]
fn no_secret_stays_in_the_settings_wherever_it_stood() {
    let found = parse(
        r#"// Mine.
        { "mcpServers": {
            "My DB": { "command": "npx", "args": ["pg", "postgres://a:s3cret-1@db/x", "--api-key", "s3cret-2", "--token=s3cret-3", "-v", "~/x"],
                "env": { "DB_PASSWORD": "s3cret-4", "X": "s3cret_9fK2mQ7xLp0ZtY4wB8nR", "LOG": "debug", "A": "${env:B}", "C": "${input:c}", }, },
            "my-db": { "url": "https://a.example/mcp?apiKey=s3cret-5&v=1", "headers": { "Authorization": "Bearer s3cret-6", "X-Team": "a" } },
            "hook": { "url": "https://a.example/s3cret_9fK2mQ7xLp0ZtY4wB8nR/mcp" },
            "off": { "command": "x", "disabled": true }, "odd": 7,
        } }"#,
    );
    let [program, remote] = &found.servers[..] else { panic!("{found:?}") };
    assert!(!format!("{found:?}").contains("s3cret"), "{found:?}");
    assert_eq!(
        ([program.name.as_str(), remote.name.as_str()], found.skipped.len()),
        (["my_db", "my_db_2"], 3)
    );
    let command = "npx pg ${GCS_ARGUMENT_2} --api-key ${GCS_ARGUMENT_4} --token=${GCS_ARGUMENT_5} -v /home/a/x";
    assert_eq!(
        (program.settings.command.join(" "), json!(program.settings.env)),
        (command.into(), json!({ "LOG": "debug" }))
    );
    assert_eq!(
        (json!(program.settings.secret_env["A"]), program.secrets["env.c"].is_none()),
        (json!({ "env": "B" }), true)
    );
    assert_eq!(remote.secrets["sent.authorization"].as_ref().unwrap().expose_secret(), "s3cret-6");
    assert_eq!(
        (remote.settings.url.as_deref(), json!(remote.settings.headers)),
        (Some("https://a.example/mcp?v=1"), json!({ "X-Team": "a" }))
    );
}

#[test]
fn each_client_gets_an_entry_in_its_own_form() {
    for (text, expected) in [
        (
            r#"{ "servers": { "a": { "url": "https://a.example", "headers": { "X-Key": "${env:K}" } } } }"#,
            r#""K": "${env:K}""#,
        ),
        (
            r#"{ "projects": { "/p": { "mcpServers": { "a": { "command": "a", "env": { "K": "${K}" } } } } } }"#,
            r#""K": "${K}""#,
        ),
        (
            "\u{feff}[mcp_servers.a]\r\nurl = 'https://a.example'\r\n[mcp_servers.a.env_http_headers]\r\nX-Key = 'K'",
            r#"env_vars = ["K"]"#,
        ),
    ] {
        let entry = parse(text).replacement(
            &["/bin/gcs".into(), "serve".into()],
            &[("HOME".into(), "/a b".into())].into(),
        );
        assert!(entry.contains(expected), "{entry}");
        assert_eq!(parse(&entry).skipped[0].reason, "it is gcs itself");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_secret_argument_reaches_its_program_and_a_failed_server_leaves_nothing() {
    let gcs = Gcs::new();
    gcs.write(
        "start.sh",
        format!("test \"$2\" = \"$KEY\" && test -n \"$2\" && exec {}", gcs_testing::mcp_fixture()),
    );
    let servers = json!({
        "good": { "command": "sh", "args": ["./start.sh", "--token", TOKEN], "env": { "KEY": TOKEN } },
        "bad": { "command": "no-such-program", "env": { "KEY": TOKEN } },
    });
    gcs.write("mcp.json", json!({ "mcpServers": servers }).to_string());
    gcs.run("import mcp.json --secret-store file --no-sandbox")
        .await
        .expect(1, "--secrets-in-arguments");
    let report = gcs
        .run("--json import mcp.json --secret-store file --no-sandbox --secrets-in-arguments")
        .await
        .expect(1, "was not found")
        .json();
    assert!(report["imported"][0]["proposed"][0].is_string(), "{report}");
    // The good server's argument and variable, and its entry, which `--undo` would put back.
    assert_eq!(std::fs::read_dir(gcs.path("home/secrets")).unwrap().count(), 3);
    gcs.assert_no_token_is_stored();
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs the reference servers"]
async fn three_real_servers_work_through_the_printed_entry_with_no_environment() {
    use crate::mcp::client::{Client, OLD};
    use crate::outside::{installed, succeed};

    let gcs = Gcs::new();
    succeed(&gcs, &["git", "init", "-q", "work"]).await;
    gcs.write("work/a.txt", "hello");
    let (work, bin, git) = (
        gcs.path("work"),
        installed("node/node_modules/.bin"),
        installed("python/bin/mcp-server-git"),
    );
    let settings = format!(
        r#"{{ "mcpServers": {{ // All that I use.
            "files": {{ "command": "{bin}/mcp-server-filesystem", "args": [{work:?}] }},
            /* It shows its environment. */ "all": {{ "command": "{bin}/mcp-server-everything", "env": {{ "API_KEY": "{TOKEN}" }} }},
            "git": {{ "command": "{git}", "args": ["--repository", "${{workspaceFolder}}/work"] }},
        }} }}"#
    );
    gcs.write("mcp.json", &settings);
    let entry = gcs.ok("import mcp.json --yes --secret-store file").await["entry"].clone();
    gcs.ok("approve *").await;
    gcs.ok("grant *").await;
    let texts = |value: &serde_json::Value| {
        value
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    for (tool, arguments, expected) in [
        ("files_read_text_file", json!({ "path": work.join("a.txt") }), "hello"),
        ("all_get_env", json!({}), gcs_capability::policy::REDACTION_MARKER),
        ("git_git_status", json!({ "repo_path": work }), "a.txt"),
    ] {
        let mut command = tokio::process::Command::new(entry["command"].as_str().unwrap());
        command.args(texts(&entry["args"])).current_dir("/").env_clear().kill_on_drop(true);
        command.envs(
            entry["env"].as_object().unwrap().iter().map(|(name, it)| (name, it.as_str().unwrap())),
        );
        let mut client = Client::through(&mut command, OLD, json!(null)).await;
        let result = client.call(tool, arguments).await.to_string();
        assert!(result.contains(expected), "{result}");
    }
    assert_eq!(gcs.read("mcp.json"), settings);
    gcs.assert_no_token_is_stored();
}

#[test]
fn logins_are_secrets_and_ordinary_settings_are_not() {
    for (name, value, is_secret) in [
        ("URI", "mongodb://u:p@a:1,b:2/db", true),
        ("URI", "postgres://u:p/#@a/db", true),
        ("URI", "root:p@tcp(a)/db", true),
        ("URI", "scott/p@a/x", true),
        ("URI", "redis://p@a", true),
        ("openaiApikey", "p", true),
        ("GIT_AUTHOR_NAME", "Zoe Roy", false),
        ("JIRA_PROJECT_KEY", "PLATFORM", false),
        ("FROM", "git+https://a.example/b@main", false),
        ("FROM", "@scope/name@1.2.3", false),
        ("MAX_TOKENS", "4000", false),
    ] {
        let found = parse(
            &json!({ "servers": { "a": { "command": "a", "env": { name: value } } } }).to_string(),
        );
        assert_eq!(found.servers[0].settings.env.is_empty(), is_secret, "{name}={value}");
    }
}

#[tokio::test]
async fn what_is_off_stays_off_and_what_is_only_read_is_not_writable() {
    let gcs = Gcs::new();
    gcs.write("ca.pem", "");
    let (fixture, certificate) = (gcs_testing::mcp_fixture(), gcs.path("ca.pem"));
    let text = format!(
        "[mcp_servers.a]\ncommand = '{fixture}'\nenabled_tools = []\nenv_vars = ['UNSET']\nenv.SSL_CERT_FILE = {certificate:?}"
    );
    let sandbox = &parse(&text).servers[0].settings.sandbox;
    assert_eq!((&sandbox.read[..], sandbox.write.len()), (&[certificate][..], 0));
    gcs.write("config.toml", text);
    gcs.ok("import config.toml --no-sandbox").await;
    gcs.ok("refresh").await;
    assert_eq!(gcs.ok("list a.get_echo").await, json!([]));
    let projects = json!({ "projects": { "/p": { "disabledMcpServers": ["a"], "mcpServers": { "a": { "command": "a" } } } } });
    assert_eq!(parse(&projects.to_string()).skipped[0].reason, "it is switched off");
}
