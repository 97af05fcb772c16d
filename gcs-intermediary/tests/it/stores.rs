use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

#[tokio::test]
async fn a_revocation_through_one_opening_of_a_home_stops_the_next_call_through_another() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Home::open(folder.path().join("home")).unwrap().builder().unwrap();
    let serving = Scripted::read().approved_in(open()).await;
    assert_eq!(ending(&serving.call(json!({})).await), "completed");
    let other = Lab::new(open());
    other.admin.revoke(&other.entries().await, &owner()).await.unwrap();
    assert_eq!(ending(&serving.call(json!({})).await), "denied: revoked");
    assert_eq!(other.admin.audit().verify(None).await.unwrap().unwrap().records, 4);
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
