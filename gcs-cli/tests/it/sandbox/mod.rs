//! Programs in the built-in sandbox, in each of the ways in which a machine lets it be built.

mod coding;
mod commands;
mod files;
mod hosts;
mod packages;
mod processes;
mod proposals;
mod servers;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use gcs_testing::probe;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::outside::GCS;

const NOBODY: u32 = 65534;

/// Uses up the user's namespaces, and then drops every privilege, as a container does.
const WITHOUT_NAMESPACES: &str = r#"#!/bin/sh
exec unshare --map-root-user sh -c 'echo 1 > /proc/sys/user/max_user_namespaces &&
    exec unshare --map-user=1000 --map-group=1000 "$@"' - "$(dirname "$0")/gcs" "$@"
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Machine {
    /// The test's own user, in the `/tmp` that a program's own covers.
    AsItIs,
    /// A user who is not root, in a folder that stays in view.
    Ordinary,
    WithoutNamespaces,
}

const MACHINES: [Machine; 3] = [Machine::AsItIs, Machine::Ordinary, Machine::WithoutNamespaces];

/// Whether this machine has namespaces for its users. If not, every test runs without them.
fn has_namespaces() -> bool {
    let mut trying = std::process::Command::new("unshare");
    trying
        .args(["--map-root-user", "--mount", "true"])
        .status()
        .is_ok_and(|status| status.success())
}

/// Has the folders `user`, which is the user's home, `inside` and `outside`, each with a `file`, and
/// the manifest `probe.json`.
fn bench(machine: Machine) -> Gcs {
    let mut gcs = Gcs::new();
    if machine != Machine::AsItIs {
        gcs.folder = tempfile::tempdir_in("/var/tmp").unwrap();
    }

    // Another user may not be able to reach the build's folder.
    for (from, to) in [(probe(), "probe"), (GCS.into(), "gcs")] {
        let linking = std::fs::hard_link(&from, gcs.path(to));
        linking.or_else(|_| std::fs::copy(&from, gcs.path(to)).map(drop)).unwrap();
    }
    gcs.launcher = Some(gcs.path("gcs"));
    if machine == Machine::Ordinary && rustix::process::geteuid().is_root() {
        gcs.uid = Some(NOBODY);
    }
    if machine == Machine::WithoutNamespaces && has_namespaces() {
        gcs.write("launcher", WITHOUT_NAMESPACES);
        set_mode(&gcs.path("launcher"), 0o755);
        gcs.launcher = Some(gcs.path("launcher"));
    }

    std::os::unix::fs::chown(gcs.path(""), gcs.uid, gcs.uid).unwrap();
    for folder in ["inside", "outside", "user"] {
        gcs.put(&format!("{folder}/file"), "content");
    }
    gcs.variables.push(("HOME", gcs.text_of_path("user")));

    let command = |class| {
        json!({
            "description": "Tries.",
            "class": class,
            "argv": ["./probe", "{action}", "{target}"],
            "arguments": { "action": { "type": "string" }, "target": { "default": "" } },
            "timeout_ms": 4000,
        })
    };
    let commands = json!({ "try": command("execute"), "look": command("read") });
    gcs.write("probe.json", json!({ "commands": commands }).to_string());
    gcs
}

impl Gcs {
    fn text_of_path(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    /// Writes a file, and makes its folders, as the user who runs `gcs`.
    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, content);
        for part in Path::new(name).ancestors() {
            std::os::unix::fs::chown(self.folder.path().join(part), self.uid, self.uid).unwrap();
        }
    }

    /// Adds the probe as the connector `name`.
    async fn add_probe(&self, name: &str, options: &str) {
        self.ok(format!("add process {name} probe.json {options}").trim_end()).await;
        self.ok("approve *").await;
    }

    async fn attempt(&self, id: &str, action: &str, target: &str) -> Ran {
        let arguments = json!({ "action": action, "target": target });
        self.run(&format!("--json call {id} --yes --args {arguments}")).await
    }

    /// Adds the connector `name`, whose command `run` runs the file `script.sh` in `inside`.
    async fn add_shell(&self, name: &str, options: &str) {
        self.put("scripts/script.sh", "");
        let argv = ["sh", "-e", &self.text_of_path("scripts/script.sh")];
        let command = json!({ "description": "Runs.", "argv": argv, "timeout_ms": 120_000 });
        self.write("shell.json", json!({ "commands": { "run": command } }).to_string());

        self.ok(format!("add process {name} shell.json --directory inside {options}").trim_end())
            .await;
        self.ok("approve *").await;
    }

    async fn shell(&self, name: &str, script: &str) -> Ran {
        self.put("scripts/script.sh", script);
        self.run(&format!("call {name}.run --yes")).await
    }

    /// What was enforced on a call of the probe `name`.
    async fn confinement(&self, name: &str) -> Value {
        self.attempt(&format!("{name}.try"), "env", "").await.json()["attestation"]["confinement"]
            .take()
    }
}

fn set_mode(path: &Path, mode: u32) {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o7777
}

/// The options of each `gcs allow` that `output` advises.
fn advised_options(output: &str) -> Vec<String> {
    let commands = output.lines().filter_map(|line| line.trim_start().strip_prefix("gcs allow "));
    let options = commands.map(|command| shlex::split(command).unwrap()[1..].join(" "));
    options.collect()
}

/// A `PATH` that prefers the programs which every user and every sandbox can run.
fn system_first() -> String {
    format!("/usr/bin:{}", std::env::var("PATH").unwrap())
}
