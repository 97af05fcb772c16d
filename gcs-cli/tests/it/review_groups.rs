//! Reviewing many contracts in groups.

use serde_json::{Value, json};

use crate::fixtures::*;

const AREAS: [&str; 4] = ["books", "loans", "members", "shelves"];

/// An API with eight reads, two writes and a deletion in each area.
fn library() -> Value {
    let mut paths = json!({});
    for area in AREAS {
        for field in ["age", "code", "kind", "note", "owner", "place", "size", "title"] {
            paths[format!("/api/v1/{area}/{{id}}/{field}")] = json!({
                "parameters": [{ "name": "id", "in": "path", "required": true }],
                "get": { "operationId": format!("get_{field}_of_{area}") },
            });
        }
        paths[format!("/api/v1/{area}")] = json!({
            "put": { "operationId": format!("replace_{area}") },
            "post": { "operationId": format!("send_reminder_about_{area}") },
            "delete": { "operationId": format!("delete_{area}") },
        });
    }
    json!({ "openapi": "3.0.3", "servers": [{ "url": "https://library.invalid" }], "paths": paths })
}

pub(crate) async fn with_library() -> Gcs {
    let gcs = Gcs::new();
    gcs.write("library.json", library().to_string());
    gcs.ok("add openapi library library.json --bearer-env API_TOKEN --base-url https://library.invalid")
        .await;
    gcs
}

/// Has the provider change its description.
pub(crate) async fn change_library(gcs: &Gcs, change: impl FnOnce(&mut Value)) {
    let mut api: Value = gcs.read("library.json").parse().unwrap();
    change(&mut api["paths"]);
    gcs.replace("library.json", api.to_string());
    gcs.ok("refresh").await;
}

async fn groups(gcs: &Gcs) -> Vec<Value> {
    gcs.ok("review --groups").await["groups"].as_array().unwrap().clone()
}

pub(crate) async fn group(gcs: &Gcs, name: &str) -> Value {
    groups(gcs).await.into_iter().find(|group| group["name"] == name).unwrap()
}

fn approving(group: &Value) -> String {
    let [name, hash] = ["name", "review_hash"].map(|field| group[field].as_str().unwrap());
    format!("approve --group {name} --hash {hash}")
}

#[tokio::test]
async fn many_contracts_are_shown_in_groups_with_their_reach_and_risks() {
    let gcs = with_library().await;
    gcs.run("review")
        .await
        .expect(0, "library proposes 44 contracts in 12 groups: 32 read, 8 write, 4 delete")
        .expect(0, "library/loans/write\n  2 contracts")
        .expect(0, "sends        send_reminder_about_loans")
        .expect(0, "https://library.invalid")
        .expect(0, "environment variable API_TOKEN");

    let writes = group(&gcs, "library/loans/write").await;
    assert_eq!(writes["risks"]["communication"], json!(["library.send_reminder_about_loans"]));
    assert_eq!(writes["reach"]["destinations"].as_array().unwrap().len(), 1);
    assert_eq!(writes["reach"]["credentials"].as_array().unwrap().len(), 1);

    // The plain list is still there: on request, for few contracts, and for programs.
    gcs.run("review --list").await.expect(0, "CAPABILITY");
    gcs.run("review *_loans").await.expect(0, "CAPABILITY");
    assert_eq!(gcs.ok("review").await.as_array().unwrap().len(), 44);
    assert_eq!(gcs.ok("review --group library/loans/read").await.as_array().unwrap().len(), 8);
}

#[tokio::test]
async fn approving_one_group_leaves_the_others_as_they_were_shown() {
    let gcs = with_library().await;

    let mut approved = 0;
    for group in groups(&gcs).await {
        gcs.ok(&approving(&group)).await;
        approved += group["contracts"].as_array().unwrap().len();
        assert_eq!(gcs.ok("list --state approved").await.as_array().unwrap().len(), approved);
    }
    gcs.run("review").await.expect(0, "Nothing waits");
}

#[tokio::test]
async fn a_group_that_is_not_as_it_was_shown_is_not_approved() {
    let gcs = with_library().await;
    let shown = groups(&gcs).await;
    let command = |name: &str| approving(shown.iter().find(|group| group["name"] == name).unwrap());

    gcs.ok("reject library.get_age_of_members").await;
    change_library(&gcs, |paths| {
        paths["/api/v1/books"]["get"] = json!({ "operationId": "list_books" });
        paths["/api/v1/loans"]["put"]["summary"] = "Replaces every loan.".into();
    })
    .await;

    for name in ["library/books/read", "library/loans/write", "library/members/read"] {
        gcs.run(&command(name)).await.expect(1, "changed after you last reviewed it");
    }
    gcs.run("approve --group library/shelves/read").await.expect(2, "--hash");
    gcs.run("approve --group library/shelves/read --hash=").await.expect(1, "review it again");
    assert_eq!(gcs.ok("list --state approved").await, json!([]));

    // After a group, a wildcard still refuses what has arrived unseen.
    gcs.ok(&command("library/shelves/read")).await;
    gcs.run("approve *_books").await.expect(1, "arrived after your last review");
}

#[tokio::test]
async fn flagged_and_changed_contracts_are_in_no_group() {
    let gcs = with_library().await;
    gcs.ok("approve library.get_age_of_books").await;
    change_library(&gcs, |paths| {
        paths["/api/v1/books/{id}/age"]["get"]["summary"] = "Tells its age.".into();
        paths["/api/v1/books/{id}/code"]["get"]["summary"] = "Tells\u{e0041} its code.".into();
    })
    .await;

    gcs.run("review")
        .await
        .expect(0, "to be looked at singly: 2 contracts")
        .expect(0, "+ Tells its age.")
        .expect(0, "hidden characters");
    for group in groups(&gcs).await {
        gcs.ok(&approving(&group)).await;
    }
    assert_eq!(
        gcs.ok("review --groups").await["set_apart"],
        json!(["library.get_age_of_books@library", "library.get_code_of_books@library"])
    );
}

#[tokio::test]
async fn a_flat_list_of_tools_is_grouped_by_its_nouns() {
    let gcs = Gcs::new();
    let names = "get_seed_tray list_seed_trays create_seed_tray delete_seed_tray \
        get_hose list_hoses hose_update find_hose_leaks get_weather";
    let tools = names.split(' ').map(|name| json!({ "name": format!("garden_{name}") }));
    gcs.write("tools.json", Value::from_iter(tools).to_string());
    let program = gcs_testing::mcp_fixture();
    gcs.ok(&format!("add mcp fx --no-sandbox -- {program} tools=tools.json")).await;

    let groups = groups(&gcs).await;
    let mut areas: Vec<_> = groups.iter().map(|group| &group["area"]).collect();
    areas.dedup();
    assert_eq!(areas, ["hose", "other", "seed_tray"]);
    assert_eq!(groups[0]["reach"]["programs"][0][1], "tools=tools.json");
}

#[cfg(unix)]
#[tokio::test]
async fn only_a_person_is_told_the_command_and_it_works_as_printed() {
    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{self, OpenptFlags};

    let gcs = with_library().await;
    let piped = gcs.run("review").await;
    assert!(!piped.stdout.contains("gcs approve") && !piped.stderr.contains("gcs approve"));

    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, []).unwrap();
    let terminal = rustix::fs::open(&*name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();

    let mut review = gcs.command("review --groups *.get_*");
    review.stdout(std::process::Stdio::piped()).stderr(terminal);
    let output = review.spawn().unwrap().wait_with_output().await.unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();

    let (_, command) = shown.lines().find_map(|line| line.split_once(" gcs ")).unwrap();
    gcs.run(&command.replace('\'', "")).await.expect(0, "8 contracts are now approved");
}
