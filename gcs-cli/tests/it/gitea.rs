//! A day's work on a real Gitea and a real folder. The script makes the assertions.

use crate::fixtures::Gcs;
use crate::outside::{GCS, installed, succeed};

#[tokio::test]
#[ignore = "needs Gitea and the reference servers"]
async fn each_task_of_a_day_asks_once_and_a_planted_instruction_comes_to_nothing() {
    let gcs = Gcs::new();
    let [python, script, gitea, files] = [
        "python/bin/python",
        "clients/gitea_day.py",
        "gitea/bin/gitea",
        "node/node_modules/.bin/mcp-server-filesystem",
    ]
    .map(installed);

    let figures = succeed(&gcs, &[&python, &script, GCS, &gitea, &files]).await;
    assert!(figures.contains(r#"{"triage": 1, "edit": 1, "pull_request": 1}"#), "{figures}");
}
