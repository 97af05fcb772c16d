//! A `gcs` with a home of its own.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use gcs_testing::Server;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

pub(crate) const TOKEN: &str = "tok_4f9Zq/81+xLm";

pub(crate) struct Gcs {
    pub(crate) folder: TempDir,
    /// The user to run as, if not the test's own.
    pub(crate) uid: Option<u32>,
    /// What is started in place of the command that was built.
    pub(crate) launcher: Option<PathBuf>,
    /// Further variables for it.
    pub(crate) variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub(crate) fn expect(&self, code: i32, words: &str) -> &Self {
        assert!(
            self.code == code && format!("{}{}", self.stdout, self.stderr).contains(words),
            "{self:#?}"
        );
        self
    }
}

impl Gcs {
    pub(crate) fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            uid: None,
            launcher: None,
            variables: Vec::new(),
        }
    }

    /// With `shop.list_items` and `shop.create_item` proposed, of a server that echoes the token.
    pub(crate) async fn with_shop() -> (Self, Server) {
        Self::with_shop_at(echoing_server().await).await
    }

    pub(crate) async fn with_shop_at(server: Server) -> (Self, Server) {
        let gcs = Self::new();
        let body = json!({ "content": { "application/json": { "schema": { "properties": { "name": {} } } } } });
        let api = json!({ "openapi": "3.0.3", "paths": { "/items": {
            "get": { "operationId": "listItems" },
            "post": { "operationId": "createItem", "requestBody": body },
        } } });
        gcs.write("shop.json", api.to_string());
        gcs.ok(&format!(
            "add openapi shop shop.json --bearer-env API_TOKEN --base-url {}",
            server.url()
        ))
        .await;
        (gcs, server)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Whoever reads the file meanwhile sees the old content or the new.
    pub(crate) fn replace(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write("new", content);
        std::fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_gcs"));
        let mut command = Command::new(self.launcher.as_deref().unwrap_or(built));
        #[cfg(unix)]
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        command.args(line.split(' ')).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("GCS_HOME", self.path("home")).env("API_TOKEN", TOKEN).env("USER", "owner");
        command.envs(self.variables.iter().cloned()).kill_on_drop(true);
        command
    }

    /// Also checks what holds for every command: it never prints the token.
    pub(crate) async fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN), "{ran:?}");
        ran
    }

    /// Runs a command that reads `input`.
    pub(crate) async fn feed(&self, line: &str, input: &str) {
        self.write("input", input);
        let output = self
            .command(line)
            .stdin(std::fs::File::open(self.path("input")).unwrap())
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// The JSON of a command that must succeed.
    pub(crate) async fn ok(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).await.expect(0, "").json()
    }

    pub(crate) fn assert_no_token_is_stored(&self) {
        fn check(path: &Path) {
            match std::fs::read_dir(path) {
                _ if path.ends_with("secrets") => {}
                // A program's private home links to the user's caches, which may hold this very file.
                _ if path.is_symlink() => {}
                Ok(children) => children.for_each(|child| check(&child.unwrap().path())),
                Err(_) => {
                    let bytes = std::fs::read(path).unwrap();
                    assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN), "it is in {path:?}");
                }
            }
        }
        check(&self.path("home"));
    }
}

pub(crate) async fn echoing_server() -> Server {
    Server::start(|request| {
        let body = json!({ "note": "hid\u{200b}den", "you_sent": request.header("authorization") });
        ([("content-type", "application/json")], body.to_string())
    })
    .await
}
