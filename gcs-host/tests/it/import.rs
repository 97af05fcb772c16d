use gcs_host::{ClientSettings, Host, ImportOptions};
use serde_json::json;

use crate::fixtures::assert_says;

#[tokio::test]
async fn a_server_that_cannot_be_imported_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::open(folder.path().join("home")).await.unwrap();
    let file = json!({ "mcpServers": {
        "gone": { "command": "no-such-program", "env": { "API_TOKEN": "abc" } },
        "open": { "command": "no-such-program", "args": ["--token", "abc"] },
    } });
    let mut found =
        ClientSettings::parse(file.to_string().as_bytes(), folder.path(), &|_| None).unwrap();

    let mut options = ImportOptions::default();
    options.no_sandbox = true;
    options.secrets_in_home = true;
    for (server, why) in found.servers.iter_mut().zip(["was not found", "secrets_in_arguments"]) {
        assert_says(host.connectors().import(server, &options).await.unwrap_err(), why);
    }

    assert!(host.config().connectors.is_empty());
    assert!(host.admin().credentials().list().await.unwrap().is_empty());
    assert!(host.admin().connectors().status().await.unwrap().is_empty());
    assert_eq!(std::fs::read_dir(folder.path().join("home/secrets")).unwrap().count(), 0);
}
