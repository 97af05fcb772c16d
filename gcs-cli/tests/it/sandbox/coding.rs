//! A developer's own tools as process connectors, for an ordinary user.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::*;
use crate::outside::*;

/// Has the project `inside`, and a connector `dev` that may write there, whose `run` is `argv`.
async fn add_tool(gcs: &Gcs, argv: &[&str]) {
    if let Some(uid) = gcs.uid {
        succeed(gcs, &["chown", "-hR", &format!("{uid}:{uid}"), "inside"]).await;
    }

    let command = json!({ "description": "Runs.", "argv": argv, "timeout_ms": 120_000 });
    gcs.write("dev.json", json!({ "commands": { "run": command } }).to_string());
    gcs.ok("add process dev dev.json --directory inside --allow-write inside").await;
    gcs.ok("approve *").await;
}

fn workplaces() -> [Gcs; 2] {
    [Machine::Ordinary, Machine::WithoutNamespaces].map(|machine| {
        let mut gcs = bench(machine);
        gcs.variables.push(("PATH", system_first()));
        gcs
    })
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_commits_under_the_users_name_with_none_of_their_other_settings() {
    for gcs in workplaces() {
        let settings = format!(
            "[user]\nname = Ana \\\"Ó\\\" Lima\nemail = ana@home.test\n[commit]\ngpgSign = true\n\
             [includeIf \"gitdir:{}/\"]\npath = ~/.gitconfig-work\n",
            gcs.text_of_path("inside")
        );
        gcs.put("user/.gitconfig", settings);
        gcs.put("user/.gitconfig-work", "[user]\nemail = ana@work.test\n[github]\ntoken = hidden");

        let git = async |words: &str| {
            let command: Vec<_> = ["git", "-c", "safe.directory=*", "-C", "inside"]
                .into_iter()
                .chain(words.split(' '))
                .collect();
            succeed(&gcs, &command).await
        };
        gcs.put("inside/run.sh", "");
        set_mode(&gcs.path("inside/run.sh"), 0o755);
        gcs.put("inside/hook", "#!/bin/sh\ngit config --list > settings");
        git("init --quiet").await;
        git("add file run.sh").await;
        std::fs::rename(gcs.path("inside/hook"), gcs.path("inside/.git/hooks/pre-commit")).unwrap();
        set_mode(&gcs.path("inside/.git/hooks/pre-commit"), 0o755);

        add_tool(&gcs, &["git", "commit", "--message", "Begin"]).await;
        gcs.run("call dev.run --yes").await.expect(0, "create mode 100755 run.sh");

        let names = git("log --format=%an|%ae|%cn|%ce").await;
        assert_eq!(names.trim(), "Ana \"Ó\" Lima|ana@work.test|Ana \"Ó\" Lima|ana@work.test");
        assert!(!gcs.read("inside/settings").contains("hidden"));

        let object = git("rev-parse HEAD").await;
        let object =
            gcs.path(&format!("inside/.git/objects/{}/{}", &object[..2], object[2..].trim()));
        assert_eq!(mode_of(&object), 0o444);
        assert_eq!(object.metadata().unwrap().uid(), gcs.path("inside").metadata().unwrap().uid());
    }
}

/// Gives the user the Rust of this machine, with the crates that it has fetched.
const COPY_RUST: &str = r#"
    cargo="${CARGO_HOME:-$HOME/.cargo}"
    copy() { cp -al "$@" 2>/dev/null || cp -a "$@"; }
    mkdir -p user/.cargo user/.rustup/update-hashes
    copy "$(rustup show home)/toolchains" user/.rustup
    copy "$cargo/bin" "$cargo/registry" user/.cargo
    cp "$cargo/config.toml" user/.cargo 2>/dev/null || true
    printf 'version = "12"\ndefault_toolchain = "%s"\n' "$(basename "$(rustc --print sysroot)")" > user/.rustup/settings.toml
    cd inside && cargo generate-lockfile --offline
"#;

#[tokio::test]
#[ignore = "needs rustup"]
async fn cargo_builds_and_tests_a_crate_with_a_dependency() {
    for mut gcs in workplaces() {
        gcs.put(
            "inside/Cargo.toml",
            "[package]\nname = 'sum'\nedition = '2024'\n[dependencies]\nitoa = '1'",
        );
        gcs.put("inside/build.rs", "fn main() {}");
        let source = "/// ```\n/// assert_eq!(sum::text(1), \"1\");\n/// ```\n\
            pub fn text(number: u8) -> String { itoa::Buffer::new().format(number).into() }\n\
            #[test] fn two() { assert_eq!(text(2), \"2\"); }";
        gcs.put("inside/src/lib.rs", source);
        succeed(&gcs, &["sh", "-ec", COPY_RUST]).await;

        let [cargo, rustup] =
            ["user/.cargo", "user/.rustup"].map(|folder| gcs.text_of_path(folder));
        gcs.variables.push(("PATH", format!("{cargo}/bin:/usr/bin")));
        gcs.variables.extend([("CARGO_HOME", cargo), ("RUSTUP_HOME", rustup)]);
        add_tool(&gcs, &["cargo", "test"]).await;

        let tested = gcs.run("call dev.run --yes").await;
        assert_eq!(tested.expect(0, "").stdout.matches("test result: ok. 1 passed").count(), 2);
    }
}

const NODE_TEST: &str = "
const { test } = require('node:test'), assert = require('node:assert');
const fs = require('node:fs'), http = require('node:http'), os = require('node:os');
test('a server answers', async () => {
    const server = http.createServer((_, answer) => answer.end('hello')).listen(0);
    const answer = await fetch(`http://localhost:${server.address().port}`);
    assert.equal(await answer.text(), 'hello');
    server.closeAllConnections();
    server.close();
});
test('the machine looks as usual', () => {
    assert.ok(os.networkInterfaces().lo);
    fs.rmSync(fs.mkdtempSync(`${os.tmpdir()}/test-`), { recursive: true });
    fs.writeFileSync('made', '', { mode: 0o700 });
});
";

#[tokio::test]
#[ignore = "needs Node.js"]
async fn npm_runs_tests_that_serve_on_the_loopback() {
    for gcs in workplaces() {
        gcs.put("inside/package.json", json!({ "scripts": { "test": "node --test" } }).to_string());
        gcs.put("inside/all.test.js", NODE_TEST);
        add_tool(&gcs, &["npm", "test"]).await;

        gcs.run("call dev.run --yes").await.expect(0, "pass 2");
        assert_eq!(mode_of(&gcs.path("inside/made")), 0o700);
    }
}

const PYTHON_TEST: &str = "
import multiprocessing, os, pty, shutil, sqlite3
def test_a_pool_shares_the_work():
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
def test_a_copy_keeps_its_mode(tmp_path):
    os.chmod('file', 0o600)
    assert os.stat(shutil.copy2('file', tmp_path)).st_mode & 0o777 == 0o600
def test_a_terminal_echoes():
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b'typed\\n')
    assert os.read(terminal, 9) == b'typed\\n'
def test_a_database_keeps_a_journal():
    assert sqlite3.connect('test.db').execute('pragma journal_mode=wal').fetchone() == ('wal',)
";

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn pytest_runs_from_a_projects_virtual_environment() {
    for gcs in workplaces() {
        let uv = installed("python/bin/uv");
        succeed(&gcs, &[&uv, "venv", "--python", "/usr/bin/python3", "inside/.venv"]).await;
        succeed(&gcs, &[&uv, "pip", "install", "--no-cache", "--python", "inside/.venv", "pytest"])
            .await;
        gcs.put("inside/test_all.py", PYTHON_TEST);
        add_tool(&gcs, &[".venv/bin/pytest"]).await;

        let tested = gcs.run("call dev.run --yes").await;
        assert!(!tested.expect(0, "4 passed").stdout.contains("warning"), "{tested:?}");
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_leaves_out_what_the_user_ignores_everywhere() {
    for (file, settings) in
        [(".config/git/ignore", ""), ("ignored", "[core]\nexcludesFile = ~/ignored")]
    {
        let gcs = bench(Machine::AsItIs);
        gcs.put(&format!("user/{file}"), ".env\n");
        gcs.put("user/.gitconfig", settings);
        gcs.put("inside/.env", "KEY=1");
        succeed(&gcs, &["git", "init", "--quiet", "inside"]).await;

        add_tool(&gcs, &["git", "add", "."]).await;
        gcs.ok("call dev.run --yes").await;
        assert_eq!(succeed(&gcs, &["git", "-C", "inside", "ls-files"]).await, "file\n");
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_linked_work_tree_is_advised_only_the_main_repositorys_own_folder() {
    let gcs = bench(Machine::Ordinary);
    gcs.put("user/.gitconfig", "[user]\nname = Ana\nemail = ana@home.test");
    std::fs::remove_dir_all(gcs.path("inside")).unwrap();
    let begin = "cd outside; chown $(id -u) .; git init; git -c user.name=a -c user.email=a@home.test commit --allow-empty -m a; git worktree add ../inside";
    succeed(&gcs, &["sh", "-ec", begin]).await;
    if let Some(uid) = gcs.uid {
        succeed(&gcs, &["chown", "-hR", &uid.to_string(), "outside"]).await;
    }
    add_tool(&gcs, &["git", "commit", "--allow-empty", "--message", "More"]).await;

    for option in ["--allow-read", "--allow-write"] {
        let expected = format!("{option} {}", gcs.text_of_path("outside/.git"));
        assert_eq!(
            advised_options(&gcs.run("call dev.run --yes").await.stderr),
            [expected.as_str()]
        );
        gcs.ok(&format!("allow dev {expected}")).await;
        gcs.ok("approve *").await;
    }
    gcs.ok("call dev.run --yes").await;
}
