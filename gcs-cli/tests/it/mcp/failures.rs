use gcs_testing::mcp_fixture;
use serde_json::json;

use super::client::*;
use super::*;

#[tokio::test]
async fn a_server_that_dies_hangs_or_floods_leaves_the_others_working() {
    let gcs = Gcs::new();
    gcs.add_fixture("bad", "log=log").await;
    gcs.add_fixture("good", "").await;
    let mut client = Client::start(
        &gcs,
        "serve",
        OLD,
        json!({ "action": "accept", "content": { "decision": "allow" } }),
    )
    .await;
    assert_eq!(client.text("bad_get_noisy").await, "true");

    let stuck = client.send("tools/call", json!({ "name": "bad_get_stuck" })).await;
    eventually("the call arrives", async || gcs.logged("tools/call get_stuck") == 1).await;
    assert_eq!(client.text("good_get_echo").await, "{}");
    client
        .write(json!({ "method": "notifications/cancelled", "params": { "requestId": stuck } }))
        .await;
    eventually("the cancellation is passed on", async || {
        gcs.logged("notifications/cancelled") == 1
    })
    .await;

    let before = client.text("bad_get_pid").await;
    let crashed = client.call("bad_save_and_crash", json!({})).await;
    assert_eq!(crashed["_meta"]["gcs/error"]["delivery"], "unknown");
    assert!(!crashed.to_string().contains("The key was"));
    assert_eq!(client.text("good_get_echo").await, "{}");
    assert_ne!(client.text("bad_get_pid").await.parse::<u32>().unwrap().to_string(), before);
    assert_eq!(gcs.logged("tools/call save_and_crash"), 1);
    assert!(gcs.read("stderr").contains("The key was"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_that_no_longer_starts_is_tried_ever_less_often_and_delays_nobody() {
    let gcs = Gcs::new();
    gcs.write("start.sh", format!("echo start >> log; exec {} $(cat mode)", mcp_fixture()));
    gcs.write("mode", "");
    gcs.ok("add mcp bad --no-sandbox -- sh start.sh").await;
    gcs.add_fixture("good", "").await;
    gcs.ok("approve *").await;
    gcs.write(
        "home/gcs.toml",
        format!("limits.call_timeout_ms = 2000\n{}", gcs.read("home/gcs.toml")),
    );

    gcs.write("mode", "mute");
    let mut client = Client::plain(&gcs).await;
    let hanging = client.send("tools/call", json!({ "name": "bad_get_echo" })).await;
    assert_eq!((client.text("good_get_echo").await, client.inbox.len()), ("{}".into(), 0));
    assert_eq!(client.response(hanging).await["_meta"]["gcs/error"]["kind"], "timeout");

    gcs.write("start.sh", "echo start >> log; exit 1");
    gcs.write("log", "");
    for _ in 0..30 {
        assert_eq!(status(&client.call("bad_get_echo", json!({})).await), "failed");
    }
    assert!((1..=10).contains(&gcs.logged("start")), "{}", gcs.logged("start"));
}

#[tokio::test]
async fn a_server_that_mishandles_the_new_probe_is_probed_once() {
    let try_one = async |manner: &str| {
        let gcs = Gcs::new();
        gcs.add_fixture("fx", &format!("log=log {manner}")).await;
        gcs.ok("call fx.get_echo").await;
        assert_eq!(gcs.logged("server/discover"), 1);
    };
    tokio::join!(try_one("silent"), try_one("brittle"), try_one(""));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_process_outlives_the_server_however_it_ends() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let gcs = Gcs::new();
        gcs.add_fixture("fx", "stubborn").await;
        let mut client = Client::plain(&gcs).await;
        let pids = [client.text("fx_get_pid").await, client.text("fx_get_grandchild").await];
        assert!(pids.iter().all(|pid| is_alive(pid)));
        match signal {
            Some(signal) => {
                kill_process(Pid::from_raw(client.process.id().unwrap() as i32).unwrap(), signal)
                    .unwrap()
            }
            None => client.input = None,
        }
        assert_eq!(client.process.wait().await.unwrap().success(), signal != Some(Signal::KILL));
        eventually("they are gone", async || !pids.iter().any(|pid| is_alive(pid))).await;
    }
}

#[tokio::test]
async fn a_server_that_cannot_be_added_says_why() {
    let gcs = Gcs::new();
    gcs.run("add mcp a --no-sandbox -- no-such-program").await.expect(1, "was not found in /");
    let page = gcs_testing::Server::start(|_| "<html>").await;
    gcs.run(&format!("add mcp a {}", page.url())).await.expect(1, "not in MCP");
    assert_eq!(gcs.ok("list").await, json!([]));
}
