use crate::fixtures::*;

#[tokio::test]
async fn a_contract_goes_through_its_states() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.run("review")
        .await
        .expect(0, "1 read, 1 write")
        .expect(0, "environment variable API_TOKEN");
    gcs.ok("approve shop.* --reads-only").await;
    gcs.ok("reject shop.*").await;
    let listed = gcs.ok("list").await;
    assert_eq!(
        [&listed[0]["state"], &listed[1]["state"], &listed[1]["decided_by"]],
        ["rejected", "approved", "owner"]
    );

    gcs.ok("revoke shop.list_items").await;
    gcs.ok("refresh").await;
    gcs.ok("approve *").await;
    gcs.run("call shop.list_items").await.expect(3, "revoked");
    gcs.ok("remove shop").await;
    assert_eq!(gcs.ok("list").await, serde_json::json!([]));
}

#[tokio::test]
async fn a_class_is_lowered_only_by_name_and_the_log_shows_it() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.run("approve shop.* --as read").await.expect(2, "name each contract exactly");
    gcs.run("approve shop.create_item --as read").await.expect(0, "write → read");
    assert_eq!(gcs.ok("audit list").await[0]["items"][0]["class"], "read");
}

#[tokio::test]
async fn an_edit_of_the_configuration_takes_effect_and_names_the_next_step() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve shop.*").await;
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + "include = ['shop.create_*']\n");
    gcs.run("call shop.list_items").await.expect(3, "includes").expect(3, "gcs refresh shop");
}

#[tokio::test]
async fn a_token_in_place_of_its_variable_is_refused() {
    let gcs = Gcs::new();
    for given in [TOKEN, "ghp_Abc123"] {
        gcs.run(&format!("add openapi a a.json --bearer-env {given}"))
            .await
            .expect(2, "not its value");
    }
}
