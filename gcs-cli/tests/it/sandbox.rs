use std::os::unix::fs::PermissionsExt;

use gcs_testing::{mcp_fixture, probe};
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::outside::*;

const NOBODY: u32 = 65534;

/// Has the folders `inside` and `outside`, each with a `file`, and the manifest `probe.toml`.
fn bench(uid: Option<u32>) -> Gcs {
    let gcs = Gcs { uid, ..Gcs::new() };
    // Another user may not be able to reach the build's folder.
    for (from, to) in [(probe(), "probe"), (GCS.into(), "gcs")] {
        std::fs::hard_link(&from, gcs.path(to))
            .or_else(|_| std::fs::copy(&from, gcs.path(to)).map(drop))
            .unwrap();
    }
    for folder in ["inside", "outside"] {
        std::fs::create_dir(gcs.path(folder)).unwrap();
        gcs.write(&format!("{folder}/file"), "content");
    }
    for path in ["", "inside", "outside", "inside/file", "outside/file"] {
        std::os::unix::fs::chown(gcs.path(path), uid, uid).unwrap();
    }
    let arguments = "arguments = { action.type = 'string', target.default = '' }";
    let command = |name, class| {
        format!(
            "[commands.{name}]\ndescription = 'Tries.'\nclass = '{class}'\nargv = ['./probe', '{{action}}', '{{target}}']\n{arguments}\ntimeout_ms = 4000\n"
        )
    };
    gcs.write("probe.toml", command("try", "execute") + &command("look", "read"));
    gcs
}

async fn add(gcs: &Gcs, name_and_options: &str) {
    let (name, options) =
        name_and_options.split_at(name_and_options.find(' ').unwrap_or(name_and_options.len()));
    gcs.ok(&format!("add process {name} probe.toml{options}")).await;
    gcs.ok("approve *").await;
}

async fn attempt(gcs: &Gcs, id: &str, action: &str, target: &str) -> Ran {
    gcs.run(&format!(
        "--json call {id} --yes --args {}",
        json!({ "action": action, "target": target })
    ))
    .await
}

#[tokio::test]
async fn the_default_profile_refuses_what_an_option_allows_also_for_an_ordinary_user() {
    for uid in
        [None].into_iter().chain(rustix::process::geteuid().is_root().then_some(Some(NOBODY)))
    {
        let gcs = bench(uid);
        let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let _sockets = ["inside", "outside"].map(|folder| {
            let path = gcs.path(folder).join("socket");
            let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
            std::os::unix::fs::chown(path, uid, uid).map(|()| listener).unwrap()
        });
        for profile in
            ["plain", "reads --allow-read inside", "open --allow-write inside --allow-network"]
        {
            add(&gcs, profile).await;
        }
        let ours = format!("/proc/{}/environ", std::process::id());
        let confinement =
            attempt(&gcs, "plain.try", "env", "").await.json()["attestation"]["confinement"].take();
        assert!(confinement["restricts"].as_array().unwrap().contains(&json!("network")));
        let has_socket_rules = confinement["mechanism"] == "landlock-9+seccomp";
        for (action, target, allowed) in [
            ("read", "inside/file", [false, true, true]),
            ("write", "inside/new", [false, false, true]),
            ("tcp", &tcp.local_addr().unwrap().to_string(), [false, false, true]),
            ("udp", &udp.local_addr().unwrap().to_string(), [false, false, true]),
            ("unix", "inside/socket", [false, false, has_socket_rules]),
            ("scratch", "HOME", [true; 3]),
            ("scratch", "TMPDIR", [true; 3]),
            ("read", "/proc/self/status", [true; 3]),
            ("read", "outside/file", [false; 3]),
            ("write", "outside/file", [false; 3]),
            ("unix", "outside/socket", [false; 3]),
            ("pair", "", [false; 3]),
            ("read", "home/node.key", [false; 3]),
            ("list", "home", [false; 3]),
            ("read", &ours, [false; 3]),
        ] {
            for (name, allowed) in ["plain", "reads", "open"].into_iter().zip(allowed) {
                attempt(&gcs, &format!("{name}.try"), action, target)
                    .await
                    .expect(i32::from(!allowed), if allowed { "done" } else { "refused" });
            }
        }
        attempt(&gcs, "open.look", "write", "inside/new").await.expect(1, "--allow-write DIR");
        attempt(&gcs, "plain.try", "tcp", &tcp.local_addr().unwrap().to_string())
            .await
            .expect(1, "--allow-network");
        assert!(!attempt(&gcs, "open.try", "env", "").await.stdout.contains("GCS_HOME"));
        for id in ["plain.try", "open.try"] {
            attempt(&gcs, id, "chmod", "outside/file").await;
        }
        assert_ne!(
            gcs.path("outside/file").metadata().unwrap().permissions().mode() & 0o777,
            0o777
        );
        for folder in [".", "home/sandbox"] {
            gcs.run(&format!("add process wide probe.toml --allow-read {folder}"))
                .await
                .expect(1, "holds keys and approvals");
        }
    }
}

#[tokio::test]
async fn a_loop_a_hog_a_flood_and_a_brood_each_end_in_a_clear_error() {
    let gcs = bench(None);
    add(&gcs, "p --max-memory 64 --max-processes 5").await;
    for (action, why) in [
        ("loop", "timeout_ms is 4000"),
        ("hog", "64 MiB of memory"),
        ("flood", "max_response_bytes"),
        ("breed", "more than 5 processes"),
    ] {
        let outcome = attempt(&gcs, "p.try", action, "").await.expect(1, why).json();
        assert_eq!(outcome["error"]["delivery"], "unknown");
    }
    let is_ours = |process: std::fs::DirEntry| {
        process.path().join("cwd").read_link().is_ok_and(|it| it == gcs.folder.path())
    };
    crate::mcp::eventually("nothing is left running", async || {
        !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours)
    })
    .await;
    attempt(&gcs, "p.try", "env", "").await.expect(0, "done");
}

#[tokio::test]
async fn a_value_is_one_word_and_never_an_option_or_code() {
    let gcs = bench(None);
    let arguments = json!({ "a": { "type": "string" }, "b": { "optional": true }, "all": { "flag": "--all" }, "rest": { "default": [1, "x y"] } });
    let command =
        |argv: Value| json!({ "description": "Echoes.", "argv": argv, "arguments": arguments });
    let commands = json!({
        "echo": command(json!(["./probe", "argv", "{a}", ["-b", "{b}"], "--to={a}", "{all}", "{{{rest}}}"])),
        "shell": command(json!(["sh", "-c", "echo {a}"])),
        "strict": command(json!(["bash", "-eo", "pipefail", "-c", "echo {a}"])),
        "wrapped": command(json!(["env", "A=1", "perl", "-e", "1", "-e", "{a}"])),
        "any": command(json!(["{a}"])),
        "short": command(json!(["./probe", "argv", "node", "-n{a}", "--", "{b}"])),
    });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.run("add process m m.json")
        .await
        .expect(0, "would be run as code")
        .expect(0, "fixed executable");
    gcs.run("approve *").await.expect(0, "2 contracts");
    gcs.run(r#"call m.short --yes --args {"a":"","b":1}"#).await.expect(1, "cannot be empty");
    gcs.run(r#"call m.short --yes --args {"a":"1","b":-1}"#).await.expect(0, r#""--", "-1"]"#);
    gcs.run(r#"call m.echo --dry-run --args {"a":"$(x);*"}"#)
        .await
        .expect(0, r#"run ["./probe","argv","$(x);*","--to=$(x);*","{1}","{x y}"]"#);
    gcs.run(r#"call m.echo --yes --args {"a":"é","b":2,"all":true,"rest":[]}"#)
        .await
        .expect(0, r#"["é", "-b", "2", "--to=é", "--all"]"#);
    gcs.run(r#"call m.echo --yes --args {"a":"--help"}"#)
        .await
        .expect(1, "cannot start with a hyphen");
}

#[tokio::test]
async fn a_server_is_sandboxed_by_default_and_its_profile_is_reviewed_and_attested() {
    let gcs = bench(None);
    for (name, options, mechanism) in
        [("held", "--allow-read inside", "landlock"), ("free", "--no-sandbox", "none")]
    {
        gcs.ok(&format!("add mcp {name} {options} -- {}", mcp_fixture())).await;
        gcs.run("review")
            .await
            .expect(0, if name == "held" { "inside (read-only" } else { "NO SANDBOX" });
        gcs.ok("approve *").await;
        let outcome = gcs.ok(&format!("call {name}.get_pid")).await;
        assert!(
            outcome["attestation"]["confinement"]["mechanism"]
                .as_str()
                .unwrap()
                .starts_with(mechanism)
        );
    }
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml").replace("inside", "outside"));
    gcs.run("call held.get_pid").await.expect(3, "changed after it was approved");
}

#[tokio::test]
async fn adding_a_server_that_fails_in_its_sandbox_names_the_options_that_widen_it() {
    let gcs = bench(None);
    gcs.run("add mcp held -- ./probe read outside/file").await.expect(1, "--allow-read DIR");

    let free = gcs.run("add mcp free --no-sandbox -- ./probe read outside/file").await;
    assert!(free.code == 1 && !free.stderr.contains("--allow-read"), "{free:?}");
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn a_script_runs_with_its_modules_and_nothing_else_beside_it() {
    let gcs = bench(None);
    gcs.write("inside/main.py", "import sys, helper\nprint(helper.word)\nopen(sys.argv[1])");
    gcs.write("inside/helper.py", "word = 'imported'");
    gcs.write("inside/main.mjs", "import { word } from './helper.mjs'; console.log(word); (await import('fs')).readFileSync(process.argv[2]);");
    gcs.write("inside/helper.mjs", "export const word = 'imported';");
    let command = |argv: [&str; 3]| json!({ "description": "Tries.", "argv": argv });
    let commands = json!({ "python": command(["python3", "inside/main.py", "inside/file"]), "node": command(["node", "inside/main.mjs", "inside/file"]) });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.ok("add process m m.json").await;
    gcs.ok("approve *").await;
    for name in ["python", "node"] {
        gcs.run(&format!("call m.{name} --yes"))
            .await
            .expect(1, "imported\n")
            .expect(1, "--allow-read");
    }
}

#[tokio::test]
#[ignore = "needs npm, uv and their registries"]
async fn npx_and_uvx_fetch_once_and_then_run_without_a_network() {
    let gcs = bench(None);
    let (inside, all) =
        (gcs.path("inside").display().to_string(), gcs.folder.path().display().to_string());
    succeed(&gcs, &["git", "init", "-q", &inside]).await;
    gcs.ok(&format!("add mcp files --allow-read inside -- npx -y @modelcontextprotocol/server-filesystem@2026.8.31 {all}")).await;
    gcs.ok(&format!(
        "add mcp git --allow-read inside -- {} mcp-server-git@2026.10.19",
        installed("python/bin/uvx")
    ))
    .await;
    gcs.ok("approve *").await;
    let read = |path: &str| {
        format!("--json call files.read_text_file --args {}", json!({ "path": gcs.path(path) }))
    };
    gcs.run(&read("inside/file")).await.expect(0, "content").expect(0, r#""network""#);
    gcs.run(&read("outside/file")).await.expect(1, "EACCES").expect(1, "--allow-read");
    gcs.run(&format!("call git.git_status --args {}", json!({ "repo_path": inside })))
        .await
        .expect(0, "Untracked");
    let copies = gcs.path("home/sandbox/default/git/packages");
    assert!(copies.exists());
    gcs.ok("remove git").await;
    assert!(!copies.exists());
}
