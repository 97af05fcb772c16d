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

#[tokio::test]
#[ignore = "needs Gitea"]
async fn finding_one_labels_issues_among_300_costs_few_tokens() {
    let [python, script, gitea, counter] = [
        "python/bin/python",
        "clients/gitea_tokens.py",
        "gitea/bin/gitea",
        "node/count_tokens.mjs",
    ]
    .map(installed);

    let printed = succeed(&Gcs::new(), &[&python, &script, GCS, &gitea, &counter]).await;
    println!("{printed}");
    let tokens: serde_json::Value =
        printed.lines().find(|line| line.starts_with('{')).unwrap().parse().unwrap();
    assert!(tokens["filter"].as_u64() <= Some(5000) && tokens["script"].as_u64() <= Some(1500));
}
