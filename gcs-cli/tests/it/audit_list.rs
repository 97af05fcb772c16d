//! Finding records with `gcs audit list`.

use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::fixtures::*;

/// Each record's outcome, or else its type.
async fn found(gcs: &Gcs, filters: &str) -> Vec<String> {
    let printed = gcs.run(&format!("audit list --format jsonl {filters}")).await;
    let records = printed.expect(0, "").stdout.lines().map(|line| line.parse::<Value>().unwrap());
    records
        .map(|record| {
            record.get("outcome").unwrap_or(&record["record_type"]).as_str().unwrap().to_owned()
        })
        .collect()
}

#[tokio::test]
async fn records_are_found_by_time_session_approval_and_user() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.ok("call shop.list_items --session early").await;
    let between = jiff::Timestamp::now();

    let waiting = gcs.run("--json call shop.create_item --session late").await.json();
    let id = waiting["approval_id"].as_str().unwrap();
    gcs.ok(&format!("approvals allow {id}")).await;
    gcs.ok("call shop.create_item --session late").await;

    let later = ["approval_pending", "answer", "intent", "completed"];
    for filters in [
        format!("--since {between}"),
        format!("--approval {id}"),
        "--session late --user OWNER --since 1h".into(),
    ] {
        assert_eq!(found(&gcs, &filters).await, later, "{filters}");
    }
    assert_eq!(found(&gcs, &format!("--until {between}")).await, ["review", "completed"]);
    assert_eq!(found(&gcs, "-n 2").await, later[2..]);
    assert_eq!(
        found(
            &gcs,
            &format!("--until {}", jiff::tz::TimeZone::system().to_datetime(between).date())
        )
        .await
        .len(),
        6
    );
    assert_eq!(found(&gcs, "--until 2020-01-01").await.len(), 0);
    gcs.run("audit list --since yesteryear").await.expect(2, "is no time");
}

#[tokio::test]
async fn no_cell_of_the_csv_is_a_formula() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    let names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "a;=1", "\"=1,2", "two\nlines", "Zoë"];
    for name in names {
        let called = gcs
            .command("call shop.list_items")
            .arg(format!("--session={name}"))
            .output()
            .await
            .unwrap();
        assert!(called.status.success(), "{called:?}");
    }

    let printed = gcs.run("audit list --format csv --outcome completed").await;
    let mut reader = csv::Reader::from_reader(printed.stdout.as_bytes());
    let column = reader.headers().unwrap().iter().position(|name| name == "session").unwrap();
    let cells: Vec<_> = reader.records().map(|row| row.unwrap()[column].to_owned()).collect();
    assert_eq!(
        cells,
        ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "a;'=1", "'\"=1,2", "two\\nlines", "Zoë"]
    );
}

#[tokio::test]
async fn following_prints_each_new_record_once() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.ok("call shop.list_items --session 0").await;

    let mut following = gcs
        .command("audit list --follow --format jsonl --outcome completed -n 5")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    for number in 0..3 {
        let record: Value = lines.next_line().await.unwrap().unwrap().parse().unwrap();
        assert_eq!(record["caller"]["session"], number.to_string());
        gcs.ok(&format!("call shop.list_items --session {}", number + 1)).await;
    }
}
