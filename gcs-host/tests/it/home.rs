use gcs_connectors::NativeConnector;
use gcs_contract::*;
use gcs_host::Home;
use gcs_intermediary::*;
use serde_json::json;

#[tokio::test]
async fn a_revocation_through_one_opening_of_a_home_stops_the_next_call_through_another() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Home::open(folder.path().join("home")).unwrap().builder().unwrap();
    let owner = Reviewer::admin("owner");

    let (tools, admin) = open().build().unwrap();
    let tell = async |(): ()| Ok::<_, std::io::Error>("noon");
    let clock = NativeConnector::new("clock").unwrap().read("clock.tell", "Tells the time.", tell);
    admin.add_connector(clock).await.unwrap();
    admin.approve(&admin.proposed(&Pattern::all()).await.unwrap(), &owner).await.unwrap();

    let caller = Caller::new("agent").with_model(ModelLocation::Local);
    let request = CallRequest::new(caller, ToolProposal::new("clock.tell", json!({})));
    assert_eq!(tools.call(request.clone()).await.status, CallStatus::Completed);

    let (_, other) = open().build().unwrap();
    other.revoke(&other.list(&Pattern::all()).await.unwrap().entries, &owner).await.unwrap();

    let refused = tools.call(request).await;
    assert_eq!(refused.status, CallStatus::Denied);
    assert_eq!(refused.error.unwrap().kind(), ErrorKind::Revoked);
    assert_eq!(other.audit().verify(None).await.unwrap().unwrap().records, 4);
}

#[test]
fn a_newer_or_foreign_database_and_a_damaged_key_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path()).unwrap();
    drop(home.builder().unwrap());
    // SQLite's header has the user version at byte 60 and the application id at byte 68.
    for (file, at, expected) in [
        ("store.db", 63, "has format"),
        ("store.db", 71, "another program's"),
        ("node.key", 0, "not a key"),
    ] {
        let path = folder.path().join(file);
        let original = std::fs::read(&path).unwrap();
        let mut changed = original.clone();
        changed[at] = b'z';
        std::fs::write(&path, &changed).unwrap();
        let error = home.builder().unwrap_err();
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), changed);
        std::fs::write(&path, original).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_home_is_for_its_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path().join("home")).unwrap();
    let _open = home.builder().unwrap();
    let inside = std::fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path());
    for path in inside.chain([home.path().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_key_is_added_to_a_list_that_was_saved_as_utf_16() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path()).unwrap();
    let [first, second] = [(); 2].map(|()| Ed25519Signer::generate().unwrap().public_key());

    let path = folder.path().join("trusted.keys");
    let saved = format!("\u{feff}{first} # Zoë's\r\n");
    std::fs::write(&path, saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    home.trust_node(second).unwrap();

    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.starts_with(&format!("{first} # Zoë's")) && text.contains(&second.to_string()));
}
