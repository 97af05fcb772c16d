use std::fs;

use gcs_connectors::*;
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
