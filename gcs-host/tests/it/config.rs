use std::fs;

use gcs_host::*;
use serde_json::json;

use crate::fixtures::assert_says;

#[test]
fn edits_keep_comments_and_line_ends() {
    let folder = tempfile::tempdir().unwrap();
    let file = ConfigFile::new(folder.path().join("gcs.toml"));
    let text = "\u{feff}# mine\r\n[connectors.a]\r\nkind = \"x\"\r\n\r\n[limits] # tight\r\nmax_nesting = 9\r\n";
    fs::write(file.path(), text).unwrap();
    let (a, b) = ("a".parse().unwrap(), "b".parse().unwrap());
    let config = ConnectorConfig::new("files", &json!({ "path": "a \"b\"\n[c]" })).unwrap();
    file.add_connector(&b, &config).unwrap();
    assert_says(file.add_connector(&b, &config).unwrap_err(), "already");
    assert!(file.remove_connector(&a).unwrap());

    let edited = fs::read_to_string(file.path()).unwrap();
    assert!(edited.contains("# mine\r\n") && edited.contains("# tight\r\n"), "{edited}");
    let loaded = file.load().unwrap();
    assert_eq!((loaded.limits.max_nesting, loaded.connectors.len()), (9, 1));
    assert_eq!(
        loaded.connectors["b"].settings::<serde_json::Value>().unwrap()["path"],
        "a \"b\"\n[c]"
    );
}

#[test]
fn a_mistake_is_named_by_its_line_and_never_quoted() {
    let error = Config::from_toml("[limits]\ntoken = hunter2", ".").unwrap_err();
    assert!(error.message().starts_with("line 2") && !error.message().contains("hunter2"));
    let config = Config::from_toml("[connectors.a]\nkind = 'ftp'", ".").unwrap();
    let made = ConnectorKinds::builtin().make(&"a".parse().unwrap(), &config.connectors["a"]);
    assert_says(made.err().unwrap(), "\"ftp\" is not one of");
}

#[cfg(feature = "files")]
#[tokio::test]
async fn a_later_configuration_takes_the_place_of_the_earlier() {
    let folder = tempfile::tempdir().unwrap();
    let config = |text: &str| Config::from_toml(text, folder.path()).unwrap();
    let (_tools, admin) = gcs_intermediary::Builder::new().build().unwrap();
    let mut applied = AppliedConfig::new(&admin, ConnectorKinds::builtin());
    let attached = async |tenant: &str| {
        let names = admin.for_tenant(&tenant.parse().unwrap()).undiscovered().await.unwrap();
        names.iter().map(ToString::to_string).collect::<Vec<_>>()
    };

    let first = config("connectors.a = { kind = 'files', path = '.' }\nconnectors.b.kind = 'ftp'");
    let skipped = applied.apply(&first).await.unwrap();
    assert_eq!((skipped.len(), &*skipped[0].source), (1, "b"));
    assert_eq!(attached("default").await, ["a"]);
    assert_eq!(applied.apply(&first).await.unwrap(), [], "a fault is told once");

    assert!(applied.apply(&config("budgets.empty = {}")).await.is_err());
    assert_eq!(attached("default").await, ["a"]);

    let moved = config("connectors.a = { kind = 'files', path = '.', tenant = 'other' }");
    assert_eq!(applied.apply(&moved).await.unwrap(), []);
    assert!(attached("default").await.is_empty());
    assert_eq!(attached("other").await, ["a"]);
    assert_eq!(applied.tenants(), ["other".parse().unwrap()].into());
}

#[cfg(feature = "files")]
#[tokio::test]
async fn a_folder_that_appears_later_is_used_and_a_group_reaches_its_tenant() {
    use gcs_intermediary::{Reviewer, ToolIntermediary};

    let folder = tempfile::tempdir().unwrap();
    let text = "connectors.a = { kind = 'files', path = 'late', tenant = 'other' }
        groups.'papers.list'.members = [{ route = 'filesystem.document.list@a' }]";
    let config = Config::from_toml(text, folder.path()).unwrap();
    let (tools, admin) = gcs_intermediary::Builder::new().build().unwrap();
    let mut applied = AppliedConfig::new(&admin, ConnectorKinds::builtin());
    assert_eq!(applied.apply(&config).await.unwrap().len(), 1);

    std::fs::create_dir(folder.path().join("late")).unwrap();
    assert_eq!(applied.apply(&config).await.unwrap(), []);
    let tenant = "other".parse().unwrap();
    let admin = admin.for_tenant(&tenant);
    admin.discover(&"a".parse().unwrap()).await.unwrap();
    let proposed = admin.proposed(&gcs_contract::Pattern::all()).await.unwrap();
    admin.approve(&proposed, &Reviewer::admin("owner")).await.unwrap();
    let offered = tools.tools(&gcs_contract::Caller::new("agent").in_tenant(tenant)).await.unwrap();
    assert!(offered.iter().any(|tool| tool.name() == "papers_list"));
}
