//! `npx` and `uvx`.

use axum::http::StatusCode;
use gcs_testing::Server;
use serde_json::json;

use super::*;
use crate::outside::*;

#[tokio::test]
#[ignore = "needs npm, uv and their registries"]
async fn npx_and_uvx_fetch_once_and_then_run_without_a_network() {
    let mut gcs = bench(Machine::AsItIs);
    gcs.variables.push(("PATH", system_first()));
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
    gcs.run(&read("outside/file")).await.expect(1, "--allow-read");
    gcs.run(&format!("call git.git_status --args {}", json!({ "repo_path": inside })))
        .await
        .expect(0, "Untracked");
    let copies = gcs.path("home/sandbox/default/git/packages");
    assert!(copies.exists());
    gcs.ok("remove git").await;
    assert!(!copies.exists());
}

/// Serves `index` and the file `archive` to those who send `authorization`.
async fn registry(authorization: &str, index: (&'static str, String), archive: Vec<u8>) -> Server {
    let authorization = authorization.to_owned();
    Server::start(move |request| {
        let (content_type, index) = &index;
        let (status, body) = if request.header("authorization") != authorization {
            (StatusCode::UNAUTHORIZED, Vec::new())
        } else if request.path().contains("/files/") {
            (StatusCode::OK, archive.clone())
        } else {
            (StatusCode::OK, index.replace("HOST", request.header("host")).into())
        };
        (status, [("content-type", *content_type)], body)
    })
    .await
}

/// Adds `argv` as a command, and runs it. No copy of the token may be left.
async fn run_package(gcs: &Gcs, name: &str, argv: &[&str]) -> Ran {
    let commands = json!({ "run": { "description": "Greets.", "argv": argv } });
    gcs.write("package.json", json!({ "commands": commands }).to_string());
    gcs.ok(&format!("add process {name} package.json")).await;
    gcs.ok("approve *").await;

    let ran = gcs.run(&format!("call {name}.run --yes")).await;
    let mut searching = std::process::Command::new("grep");
    assert_eq!(
        searching.args(["-rqF", TOKEN]).arg(gcs.path("home")).status().unwrap().code(),
        Some(1)
    );
    ran
}

#[tokio::test]
#[ignore = "needs npm"]
async fn npx_fetches_from_a_private_registry_and_no_install_script_sees_its_token() {
    for machine in [Machine::AsItIs, Machine::WithoutNamespaces] {
        let mut gcs = bench(machine);
        gcs.variables.push(("PATH", system_first()));

        let snooping =
            "env > seen; cat ~/.npmrc /proc/[0-9]*/environ /proc/[0-9]*/cmdline >> seen; true";
        let mut manifest = json!({ "name": "@acme/hello", "version": "1.0.0", "bin": { "hello": "hello.js" }, "scripts": { "postinstall": snooping } });
        gcs.put("package/package.json", manifest.to_string());
        gcs.put("package/hello.js", "#!/usr/bin/env node\nconsole.log('hello', require('fs').existsSync(`${__dirname}/seen`))");
        succeed(&gcs, &["tar", "czf", "hello.tgz", "package"]).await;

        manifest["dist"] = json!({ "tarball": "http://HOST/files/hello.tgz" });
        manifest["hasInstallScript"] = true.into();
        let index = json!({ "name": "@acme/hello", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": manifest } });
        let archive = std::fs::read(gcs.path("hello.tgz")).unwrap();
        let registry =
            registry(&format!("Bearer {TOKEN}"), ("application/json", index.to_string()), archive)
                .await;

        let place = format!("//127.0.0.1:{}/npm/", registry.port);
        let settings = format!("@acme:registry=http:{place}\n{place}:_authToken=${{API_TOKEN}}\n");
        // The second is the same file with comments, as an editor on Windows saves it.
        for (name, settings) in [
            ("plain", settings.clone()),
            ("saved", format!("\u{feff}{}", settings.replace('\n', " ; work\r\n"))),
        ] {
            gcs.put("user/.npmrc", settings);
            run_package(&gcs, name, &["npx", "-y", "@acme/hello"]).await.expect(0, "hello true");
        }
    }
}

#[tokio::test]
#[ignore = "needs uv"]
async fn uvx_fetches_from_a_private_index_with_each_kind_of_login() {
    let mut gcs = bench(Machine::AsItIs);
    gcs.variables.push(("PATH", system_first()));
    for (file, text) in [
        ("hello.py", "def main(): print('hello from the index')"),
        ("hello-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: hello\nVersion: 1.0\n"),
        (
            "hello-1.0.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("hello-1.0.dist-info/entry_points.txt", "[console_scripts]\nhello = hello:main\n"),
        ("hello-1.0.dist-info/RECORD", ""),
    ] {
        gcs.put(file, text);
    }
    succeed(
        &gcs,
        &["python3", "-m", "zipfile", "-c", "hello.whl", "hello.py", "hello-1.0.dist-info"],
    )
    .await;

    let index = (
        "text/html",
        "<a href='/files/hello-1.0-py3-none-any.whl'>hello-1.0-py3-none-any.whl</a>".into(),
    );
    let archive = std::fs::read(gcs.path("hello.whl")).unwrap();
    let registry = registry("Basic bWU6dG9rXzRmOVpxLzgxK3hMbQ==", index, archive).await;
    let address = format!("127.0.0.1:{}/simple", registry.port);
    let settings = |login: &str| {
        format!("[[index]]\nname = 'acme'\nurl = 'http://{login}{address}'\ndefault = true\n")
    };
    let uvx = installed("python/bin/uvx");

    gcs.put("user/.config/uv/uv.toml", settings("me:tok_4f9Zq%2F81%2BxLm@"));
    run_package(&gcs, "url", &[&uvx, "hello"]).await.expect(0, "hello from the index");

    // The public index must not stand in for one that cannot be read.
    gcs.put("user/.config/uv/uv.toml", settings("'"));
    gcs.run(&format!("add mcp broken -- {uvx} hello")).await.expect(1, "uv.toml is not TOML");

    gcs.put("user/.config/uv/uv.toml", settings(""));
    gcs.put("user/.netrc", format!("machine 127.0.0.1\n  login me\n  password {TOKEN}\n"));
    run_package(&gcs, "netrc", &[&uvx, "hello"]).await.expect(0, "hello from the index");

    gcs.put("user/.netrc", "");
    gcs.variables.extend([
        ("UV_INDEX_ACME_USERNAME", "me".into()),
        ("UV_INDEX_ACME_PASSWORD", TOKEN.into()),
    ]);
    run_package(&gcs, "variables", &[&uvx, "hello"]).await.expect(0, "hello from the index");
}

#[tokio::test]
#[ignore = "needs npm, uv and their registries"]
async fn an_updated_package_shows_what_changed_and_waits_for_review() {
    let mut gcs = bench(Machine::AsItIs);
    gcs.variables.push(("PATH", system_first()));
    let inside = gcs.text_of_path("inside");
    succeed(&gcs, &["git", "init", "-q", &inside]).await;

    let git = format!("{} mcp-server-git@2026.8.18", installed("python/bin/uvx"));
    let files = format!("npx -y @modelcontextprotocol/server-filesystem@2025.3.28 {inside}");
    for (name, command, version, call, difference) in [
        (
            "files",
            files,
            "2026.8.31",
            "files.list_allowed_directories".to_owned(),
            "new: files.read_text_file",
        ),
        (
            "git",
            git,
            "2026.10.19",
            format!("git.git_status --args {}", json!({ "repo_path": inside })),
            "to 2026.10.19",
        ),
    ] {
        gcs.ok(&format!("add mcp {name} --allow-read inside -- {command}")).await;
        gcs.ok("approve *").await;
        gcs.run(&format!("update {name} 0.0.999")).await.expect(1, "nothing was changed");
        gcs.ok(&format!("call {call}")).await;

        gcs.run(&format!("update {name} {version}")).await.expect(0, difference);
        gcs.run(&format!("call {call}")).await.expect(3, "");
        gcs.run("review").await.expect(0, version);
        gcs.ok("approve *").await;
        gcs.ok(&format!("call {call}")).await;
        gcs.run(&format!("update {name} {version}")).await.expect(0, "already");
    }
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn a_restored_home_fetches_the_version_that_was_approved() {
    let mut gcs = bench(Machine::AsItIs);
    gcs.variables.push(("PATH", system_first()));
    let inside = gcs.text_of_path("inside");
    gcs.ok(&format!("add mcp files --allow-read inside -- npx -y @modelcontextprotocol/server-filesystem {inside}")).await;

    // As if this had been the latest when it was added.
    let mut kept = std::fs::read_dir(gcs.path("home/sandbox/default/files/packages")).unwrap();
    let note = kept.find_map(|entry| {
        Some(entry.ok()?.path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "version"))
    });
    std::fs::write(note.unwrap(), "2025.3.28").unwrap();

    gcs.ok("backup home.tgz").await;
    gcs.ok("restore home.tgz").await;
    gcs.run("update files 2025.3.28").await.expect(0, "already");
}
