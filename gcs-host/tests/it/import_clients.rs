//! Each client's own way of writing its servers down.

use gcs_host::ClientSettings;
use serde_json::json;

use crate::fixtures::assert_says;

/// Reads the first of these files.
fn read(files: &[(&str, &str)]) -> ClientSettings {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    ClientSettings::read(&folder.path().join(files[0].0), &|name| {
        (name == "KEY").then(|| "s3cret".into())
    })
    .unwrap()
}

#[test]
fn one_program_is_the_same_connector_in_every_clients_words() {
    for (name, text) in [
        (
            "settings.json",
            r#"{ "mcpServers": { "db": { "command": "run", "args": ["-v"], "env": { "KEY": "$KEY" }, "timeout": 600000, "excludeTools": ["drop"] } } }"#,
        ),
        (
            "config.toml",
            "[mcp_servers.db]\ncommand = 'run'\nargs = ['-v']\nenv_vars = ['KEY']\ntool_timeout_sec = 600\ndisabled_tools = ['drop']",
        ),
        (
            "config.yaml",
            "GOOSE_MODEL: a\nextensions:\n  developer: { type: builtin, enabled: true }\n  db:\n    type: stdio\n    cmd: run\n    args: [-v]\n    \
             env_keys: [KEY]\n    timeout: 600\n    available_tools: [query]\n",
        ),
        (
            "settings.json",
            r#"{ "context_servers": { "db": { "command": { "path": "run", "args": ["-v"], "env": { "KEY": "${KEY}" } }, "timeout": 600 } },
                "agent": { "profiles": { "write": { "context_servers": { "db": { "tools": { "drop": false } } } } } }, }"#,
        ),
        (
            "opencode.json",
            r#"{ "mcp": { "db": { "type": "local", "command": ["run", "-v"], "environment": { "KEY": "{env:KEY}" }, "timeout": 600000 } }, "tools": { "db_dr*": false } }"#,
        ),
        (
            "cline_mcp_settings.json",
            r#"{ "mcpServers": { "db": { "command": "run", "args": ["-v"], "env": { "KEY": "${env:KEY}" }, "timeout": 600, "autoApprove": [], "disabledTools": ["drop"] } } }"#,
        ),
    ] {
        let found = read(&[(name, text)]);
        let [server] = &found.servers[..] else { panic!("{found:?}") };
        let settings = &server.settings;

        assert_eq!(
            (settings.command.join(" "), settings.timeout_ms),
            ("run -v".into(), Some(600_000)),
            "{text}"
        );
        assert_eq!(json!(settings.secret_env["KEY"]), json!({ "env": "KEY" }), "{text}");
        assert!(settings.disables("drop") && !settings.disables("query"), "{text}");

        // The entry that replaces it is one that the same client reads.
        let entry = found.replacement(&["gcs".into(), "serve".into()], &Default::default());
        assert_says(&entry, "600");
        assert_eq!(read(&[(name, &entry)]).skipped[0].reason, "it is gcs itself");
    }
}

#[test]
fn a_setting_that_has_no_place_is_named() {
    let text = r#"{ "mcpServers": { "db": { "url": "https://a.example", "headersHelper": "sh", "alwaysAllow": ["a"], "novel": 1 } } }"#;
    let notes = read(&[("mcp.json", text)]).servers[0].notes.join("\n");
    for name in ["headersHelper", "alwaysAllow", "novel"] {
        assert_says(&notes, &format!("{name} was dropped"));
    }
}

#[test]
fn a_registered_client_and_the_old_transport_are_kept() {
    let oauth = json!({ "clientId": "own", "callbackPort": 8123, "clientSecret": "s3cret" });
    let text = json!({ "mcpServers": { "far": { "type": "sse", "url": "https://a.example/events", "oauth": oauth } } });
    let found = read(&[(".mcp.json", &text.to_string())]);
    let server = &found.servers[0];

    let oauth = server.settings.credential.as_ref().unwrap().oauth.as_ref().unwrap();
    assert_eq!(
        json!(oauth),
        json!({ "client_id": "own", "redirect_uri": "http://localhost:8123/callback" })
    );
    assert!(server.settings.sse && !format!("{found:?}").contains("s3cret"));
    assert_says(server.notes.join("\n"), "--client-secret-env");
}

#[test]
fn what_a_file_beside_it_switches_off_stays_off() {
    let servers =
        r#"{ "mcpServers": { "db": { "command": "run" }, "web": { "command": "run" } } }"#;
    let denied = r#"{ "permissions": { "deny": ["mcp__db__drop", "mcp__web"] } }"#;
    let found = read(&[(".mcp.json", servers), (".claude/settings.local.json", denied)]);

    assert_eq!((found.servers.len(), &*found.skipped[0].reason), (1, "it is switched off"));
    assert!(found.servers[0].settings.disables("drop"));
}

#[test]
fn a_rule_across_all_servers_switches_off_what_it_did_in_its_client() {
    let common = r#"{ "mcpServers": { "db": { "command": "run" } } }"#;
    let opencode = |rules: &str| {
        format!(r#"{{ "mcp": {{ "db": {{ "type": "local", "command": ["run"] }} }}, {rules} }}"#)
    };
    let zed = r#"{ "context_servers": { "db": { "command": "run" } }, "agent": { "tool_permissions": { "tools": { "mcp:db:drop_all": { "default": "deny" } } } } }"#;

    for files in [
        vec![
            (".mcp.json", common),
            (
                ".claude/settings.json",
                r#"{ "permissions": { "deny": ["mcp__*__drop_*", "mcp__web__query"] } }"#,
            ),
        ],
        vec![
            (".cursor/mcp.json", common),
            (".cursor/cli.json", r#"{ "permissions": { "deny": ["Mcp(db:drop_all)"] } }"#),
        ],
        vec![
            ("config.yaml", "mcpServers:\n  - { name: db, command: run }"),
            ("permissions.yaml", "exclude: [drop_all]"),
        ],
        vec![("settings.json", zed)],
        vec![("opencode.json", &opencode(r#""tools": { "*_drop_*": false }"#))],
        vec![("opencode.json", &opencode(r#""permission": { "*": "deny", "db_query": "allow" }"#))],
        vec![(
            "opencode.json",
            &opencode(
                r#""tools": { "db_*": false }, "agent": { "build": { "tools": { "db_*": true, "db_drop_all": false } } }"#,
            ),
        )],
    ] {
        let settings = &read(&files).servers[0].settings;
        assert!(
            settings.disables("drop_all") && !settings.disables("query"),
            "{files:?}: {settings:?}"
        );
    }

    let asking = read(&[
        (".mcp.json", common),
        (".claude/settings.json", r#"{ "permissions": { "ask": ["mcp__db__query"] } }"#),
    ]);
    assert_says(&asking.servers[0].notes[0], "ask before query was dropped");
    let codex = read(&[(
        "config.toml",
        "[mcp_servers.db]\ncommand = 'run'\ntools.query.approval_mode = 'approve'",
    )]);
    assert_says(&codex.servers[0].notes[0], "tools was dropped");
}

#[cfg(unix)]
#[test]
fn the_open_project_is_never_the_whole_home_folder() {
    let file =
        br#"{ "mcpServers": { "files": { "command": "run", "args": ["${workspaceFolder}"] } } }"#;
    let import_in = |present: &str, settings_folder: &str| {
        let variable = |name: &str| match name {
            "HOME" => Some("/home/a".into()),
            "PWD" => Some(present.into()),
            _ => None,
        };
        ClientSettings::parse(file, settings_folder.as_ref(), &variable).unwrap()
    };

    for settings_folder in ["/home/a", "/home/a/.config/Code/User"] {
        assert_eq!(
            import_in("/home/a/shop", settings_folder).servers[0].settings.command[1],
            "/home/a/shop"
        );
        assert_says(
            &import_in("/home/a", settings_folder).skipped[0].reason,
            "whichever project is open",
        );
    }
    assert_eq!(import_in("/home/a", "/home/a/blog").servers[0].settings.command[1], "/home/a/blog");
}
