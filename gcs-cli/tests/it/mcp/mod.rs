//! `gcs` between an MCP client and MCP servers.

mod approvals;
pub(crate) mod client;
mod clients;
mod deployed;
mod failures;
mod forms;
pub(crate) mod http;
mod interop;
mod load;
mod passing;
mod shortcut;

use gcs_testing::mcp_fixture;

use crate::fixtures::Gcs;

impl Gcs {
    /// Adds the fixture server under `name`, with its own `options`, and approves all of it.
    pub(crate) async fn add_fixture(&self, name: &str, options: &str) {
        self.ok(&format!("add mcp {name} --no-sandbox -- {} {options}", mcp_fixture())).await;
        self.ok(&format!("approve *@{name}")).await;
        self.let_it_see_its_own_data(name).await;
    }

    /// A program outside the sandbox may reach any address, so even its own results ask before they go back.
    pub(crate) async fn let_it_see_its_own_data(&self, name: &str) {
        self.ok(&format!("grant --from {name} --to connector:{name}")).await;
    }

    /// How many lines of the fixture's `log` start with `words`.
    pub(crate) fn logged(&self, words: &str) -> usize {
        self.read("log").lines().filter(|line| line.starts_with(words)).count()
    }
}

/// Waits for something that another process does.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds().await {
        assert!(started.elapsed().as_secs() < 20, "it never came true that {what}");
        tokio::time::sleep(std::time::Duration::from_millis(25)).await;
    }
}

#[cfg(target_os = "linux")]
fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
