//! Running the programs that `scripts/interop` installs.

use gcs_testing::provided;
use tokio::process::{Child, Command};

use crate::fixtures::{Gcs, TOKEN};

pub(crate) const GCS: &str = env!("CARGO_BIN_EXE_gcs");

/// A file that `scripts/interop` installed or copied.
pub(crate) fn installed(path: &str) -> String {
    provided("GCS_INTEROP").join(path).to_str().unwrap().to_owned()
}

pub(crate) async fn succeed(gcs: &Gcs, command: &[&str]) -> String {
    let mut process = Command::new(command[0]);
    process
        .args(&command[1..])
        .current_dir(gcs.folder.path())
        .env("GCS_HOME", gcs.path("home"))
        .envs([("GCS", GCS), ("USER", "owner"), ("API_TOKEN", TOKEN)]);
    let output = process.kill_on_drop(true).output().await.unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {text}");
    text.into_owned()
}

pub(crate) fn free_port() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

/// Returns once it listens on `port`. What it prints goes to the file `server.log`.
pub(crate) async fn start(gcs: &Gcs, command: &[&str], port: &str) -> Child {
    let log = std::fs::File::create(gcs.path("server.log")).unwrap();
    let mut process = Command::new(command[0]);
    process
        .args(&command[1..])
        .current_dir(gcs.folder.path())
        .stdout(log.try_clone().unwrap())
        .stderr(log);
    let mut child = process.kill_on_drop(true).spawn().unwrap();
    for _ in 0..1800 {
        if tokio::net::TcpStream::connect(format!("127.0.0.1:{port}")).await.is_ok() {
            return child;
        }
        assert!(child.try_wait().unwrap().is_none(), "{}", gcs.read("server.log"));
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("{command:?} does not listen");
}
