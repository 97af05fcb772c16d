//! An agent at work in a project's folder, with the built-in file tools and with programs.

use serde_json::json;

use crate::fixtures::Gcs;
use crate::mcp::client::{Client, status, text_of};

const CODE: &str =
    "let i;\nif (a = b) {}\nfoo(0);\nfoo(1);\nfor (i = 0; ; ) foo(2);\nfoo(3);\nfoo(4);\n";

async fn with_project() -> Gcs {
    let gcs = Gcs::new();
    std::fs::create_dir_all(gcs.path("work/shop/src")).unwrap();
    gcs.write("work/shop/src/cart.js", CODE);
    gcs.ok("add files project work/shop --writable").await;
    gcs.ok("approve *").await;
    gcs
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_program_that_can_read_the_folder_needs_the_same_consent_as_the_folders_own_tools() {
    let gcs = with_project().await;
    std::fs::create_dir(gcs.path("other")).unwrap();
    gcs.write("other/cart.js", "public");

    for (name, lent, file) in [
        ("above", "work", "work/shop/src"),
        ("below", "work/shop/src", "work/shop/src"),
        ("beside", "other", "other"),
    ] {
        let argv = json!(["cat", gcs.path(file).join("cart.js")]);
        let show = json!({ "description": "Shows the cart.", "class": "read", "argv": argv });
        gcs.write("m.json", json!({ "commands": { "show": show } }).to_string());
        std::fs::rename(gcs.path("m.json"), gcs.path(&format!("{name}.json"))).unwrap();
        gcs.ok(&format!("add process {name} {name}.json --allow-read {lent}")).await;
    }
    gcs.ok("approve *").await;

    gcs.run("call beside.show --model remote").await.expect(0, "public");
    for name in ["above", "below"] {
        gcs.run(&format!("call {name}.show --model remote"))
            .await
            .expect(4, "from project to a model");
        gcs.run(&format!("call {name}.show --model local")).await.expect(0, "foo(4)");
    }

    // How far the folder's connector is trusted says nothing of whose data it holds.
    let settings = gcs.read("home/gcs.toml");
    let table = "[connectors.project]\n";
    assert!(settings.contains(table), "{settings}");
    gcs.write("home/gcs.toml", settings.replace(table, &format!("{table}trust = 'enterprise'\n")));
    gcs.run("call above.show --model remote").await.expect(4, "from project to a model");

    gcs.ok("grant --from project --to model").await;
    gcs.run("call above.show --model remote").await.expect(0, "foo(4)");
}

#[cfg(unix)]
#[tokio::test]
async fn undo_of_the_last_change_reverts_no_older_one_in_place_of_a_programs() {
    let gcs = with_project().await;
    let commands = json!({
        "show": { "description": "Shows the date.", "class": "read", "argv": ["date"] },
        "format": { "description": "Formats the code.", "argv": ["true"] },
    });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.ok("add process tools m.json --no-sandbox").await;
    gcs.ok("approve *").await;

    let create = |name: &str| {
        format!(r#"call filesystem.document.create --yes --args {{"path":"{name}","text":"x"}}"#)
    };
    gcs.ok(&create("a.txt")).await;
    gcs.ok("call tools.show --model remote --yes").await;
    gcs.run("undo --last").await.expect(0, "a.txt");

    gcs.ok(&create("b.txt")).await;
    let granted = gcs.ok("grant tools.format").await;
    gcs.ok("call tools.format --yes").await;
    gcs.run(&format!("undo --mandate {}", granted["mandate_id"].as_str().unwrap()))
        .await
        .expect(1, "this mandate also ran tools.format; undo does not cover");
    gcs.run("undo --last").await.expect(1, "a later call to tools.format may have");
    assert!(gcs.path("work/shop/b.txt").exists());

    let listed = gcs.ok("undo").await;
    gcs.ok(&format!("undo {}", listed[0]["call_id"].as_str().unwrap())).await;
    assert!(!gcs.path("work/shop/b.txt").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_runs_out_of_time_does_not_pause_the_others() {
    let gcs = Gcs::new();
    let commands = json!({
        "slow": { "description": "Waits.", "class": "read", "argv": ["sleep", "20"], "timeout_ms": 50 },
        "quick": { "description": "Greets.", "class": "read", "argv": ["echo", "hello"] },
    });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.ok("add process tools m.json").await;
    gcs.ok("approve *").await;

    let mut client = Client::plain(&gcs).await;
    for _ in 0..7 {
        let result = client.call("tools_slow", json!({})).await;
        assert!(text_of(&result).contains("timeout_ms"), "{result}");
    }
    let result = client.call("tools_quick", json!({})).await;
    assert!(text_of(&result).contains("hello"), "{result}");
}

#[cfg(unix)]
#[tokio::test]
async fn failing_tests_are_told_by_their_status_and_not_as_an_unknown_outcome() {
    let gcs = Gcs::new();
    let run =
        json!({ "description": "Runs the tests.", "argv": ["sh", "-c", "echo 1 failed; exit 3"] });
    gcs.write("m.json", json!({ "commands": { "run": run } }).to_string());
    gcs.ok("add process tests m.json --no-sandbox").await;
    gcs.ok("approve *").await;
    gcs.ok("grant tests.run").await;

    let result = Client::plain(&gcs).await.call("tests_run", json!({})).await;
    let text = text_of(&result);
    assert_eq!(status(&result), "failed");
    assert!(
        text.starts_with("Error: the command ended with status 3.") && text.contains("1 failed"),
        "{text}"
    );
    assert!(!text.contains("unknown"), "{text}");
}

#[tokio::test]
async fn a_search_shows_the_best_lines_and_says_how_many_it_leaves_out() {
    let gcs = with_project().await;
    let found = async |query| {
        gcs.write("arguments", json!({ "query": query }).to_string());
        let mut outcome = gcs.ok("call filesystem.document.search --args @arguments").await;
        outcome["result"]["structured_fields"]["items"][0].take()
    };

    let exact = found("i = 0").await;
    assert!(exact["matches"].as_array().unwrap().iter().any(|found| found["line"] == 5), "{exact}");
    assert!(exact["more_matches"].is_null(), "{exact}");
    assert_eq!(found("foo(").await["more_matches"], "2; read the file to see them");
}

#[tokio::test]
async fn the_widest_answer_about_one_edit_covers_the_whole_project() {
    let gcs = with_project().await;
    let write = |path| {
        format!(
            r#"call filesystem.document.write --session s --args {{"path":"{path}","text":"x"}}"#
        )
    };

    let waiting = gcs.run(&format!("--json {}", write("src/cart.js"))).await.json();
    let id = waiting["approval_id"].as_str().unwrap();
    gcs.run(&format!("approvals show {id}")).await.expect(0, r#"under "src""#);
    gcs.ok(&format!("approvals allow {id} --always")).await;
    gcs.ok(&write("README.md")).await;
}

#[tokio::test]
async fn the_tools_of_two_folders_each_say_whose_they_are() {
    let gcs = with_project().await;
    let described = async || {
        let tools = Client::plain(&gcs).await.tools().await;
        let reading = tools
            .iter()
            .filter(|tool| tool["name"].as_str().unwrap().starts_with("filesystem_document_read"));
        let mut starts: Vec<_> =
            reading.map(|tool| tool["description"].as_str().unwrap()[..8].to_owned()).collect();
        starts.sort();
        starts
    };
    assert!(!described().await[0].starts_with("In "));

    std::fs::create_dir(gcs.path("diary")).unwrap();
    gcs.ok("add files diary diary").await;
    gcs.ok("approve *").await;
    assert_eq!(described().await, ["In diary", "In proje"]);
}
