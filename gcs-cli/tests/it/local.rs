use crate::fixtures::Gcs;

#[tokio::test]
async fn each_local_kind_is_one_add_away() {
    let gcs = Gcs::new();
    std::fs::create_dir(gcs.path("data")).unwrap();
    gcs.write("data/a.eml", "Subject: tea\n\nhot");
    gcs.write("data/a.vcf", "BEGIN:VCARD\nFN:Tea Cup\nEND:VCARD");
    gcs.write("data/a.md", "tea time");
    gcs.write("a.ics", "");
    rusqlite::Connection::open(gcs.path("a.db"))
        .unwrap()
        .execute_batch("CREATE TABLE teas (a)")
        .unwrap();
    for add in [
        "mail m data",
        "contacts c data/a.vcf",
        "notes n data",
        "calendar d a.ics --writable --timezone Asia/Tokyo",
        "sqlite s a.db",
    ] {
        gcs.ok(&format!("add {add}")).await;
    }
    let query = "[connectors.s.queries.twice]\ndescription = 'Doubles.'\nsql = 'SELECT 2 * ?1'\nparams = [{ name = 'n', type = 'integer', default = 21 }]\n";
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + query);
    gcs.ok("refresh").await;
    gcs.ok("approve *").await;
    for (call, words) in [
        ("email.message.search", "hot"),
        ("contact.search", "Tea Cup"),
        ("note.search", "tea time"),
        (
            r#"calendar.event.create --yes --args {"summary":"Tea","start":"2030-01-01T09:00"}"#,
            "2030-01-01T00:00:00Z",
        ),
        ("database.schema.read", "teas"),
        ("s.twice", "42"),
    ] {
        gcs.run(&format!("call {call}")).await.expect(0, words);
    }
    gcs.run("add calendar e a.ics --timezone Mars").await.expect(1, "no time zone");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_document_is_parsed_in_the_sandbox_and_its_crash_costs_one_file() {
    let gcs = Gcs::new();
    std::fs::create_dir(gcs.path("docs")).unwrap();
    gcs.write("docs/endless.pdf", gcs_testing::pdf(1, "q ".repeat(12 << 20).as_bytes()));
    gcs.write("docs/good.pdf", gcs_testing::pdf(1, b"BT /F 12 Tf (tea) Tj ET"));
    gcs.ok("add files docs docs").await;
    gcs.ok("approve *").await;
    let found = gcs.ok(r#"call filesystem.document.search --args {"query":"tea"}"#).await;
    let page = &found["result"]["structured_fields"];
    assert_eq!(
        [&page["items"][0]["path"], &page["skipped"][0]["source"]],
        ["good.pdf", "endless.pdf"]
    );
    assert!(
        found["attestation"]["confinement"]["mechanism"].as_str().unwrap().contains("landlock")
    );
}

#[tokio::test]
async fn the_common_settings_hold_for_a_local_kind_too() {
    let gcs = Gcs::new();
    std::fs::create_dir(gcs.path("docs")).unwrap();
    let added = gcs.ok("add files d docs --include *.search").await;
    assert_eq!(added["proposed"], serde_json::json!(["filesystem.document.search"]));
    gcs.write(
        "home/gcs.toml",
        gcs.read("home/gcs.toml") + "trust = 'community'\ntimeout_ms = 90000\n",
    );
    gcs.ok("refresh").await;
    assert_eq!(gcs.ok("review").await[0]["contract"]["execution"]["timeout_ms"], 90_000);
    assert_eq!(gcs.ok("status").await[0]["connector"]["trust_class"], "community");
    gcs.run("add mcp m --env DB_PASS=hunter2 -- server").await.expect(2, "looks like a secret");
}
