use std::fs;

use gcs_host::PolicyFolder;

use crate::fixtures::assert_says;

#[test]
fn a_mistake_in_a_file_loosens_nothing_even_after_a_restart() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("rules");
    let rule = |id: &str| format!("@id(\"{id}\") forbid (principal, action, resource);");
    let write = |text: &str| fs::write(path.join("a.CEDAR"), text).unwrap();
    fs::create_dir(&path).unwrap();
    fs::write(path.join(".a.cedar"), "an editor's own").unwrap();

    write("forbid (");
    let folder = PolicyFolder::new(&path).unwrap();
    assert_says(folder.load().unwrap_err(), "a.CEDAR, line 1");
    assert_eq!(folder.policy().rule_names(), ["policy.unusable"]);

    let policy = folder.policy();
    write(&rule("first"));
    folder.load().unwrap();
    assert_eq!(policy.rule_names(), ["first"]);

    write("forbid (");
    for folder in [folder.clone(), PolicyFolder::new(&path).unwrap()] {
        assert!(folder.load().is_err());
        assert_eq!(folder.policy().rule_names(), ["first"]);
    }

    write(&rule("second"));
    folder.load().unwrap();
    assert_eq!(policy.rule_names(), ["second"]);
}

#[test]
fn a_missing_folder_has_no_rules() {
    let home = tempfile::tempdir().unwrap();
    let folder = PolicyFolder::new(home.path().join("rules")).unwrap();
    folder.load().unwrap();
    assert!(folder.policy().rule_names().is_empty());
}

#[test]
fn a_folder_that_vanishes_lifts_no_rule_and_an_empty_one_lifts_all() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("rules");
    fs::create_dir(&path).unwrap();
    fs::write(path.join("a.cedar"), "@id(\"first\") forbid (principal, action, resource);")
        .unwrap();
    let running = PolicyFolder::new(&path).unwrap();
    running.load().unwrap();

    fs::remove_dir_all(&path).unwrap();
    for folder in [running.clone(), PolicyFolder::new(&path).unwrap()] {
        assert_says(folder.load().unwrap_err(), "it is gone");
        assert_eq!(folder.policy().rule_names(), ["first"]);
    }

    fs::create_dir(&path).unwrap();
    running.load().unwrap();
    assert!(running.policy().rule_names().is_empty());
}

#[cfg(unix)]
#[test]
fn a_link_to_nowhere_denies_every_call() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("rules");
    std::os::unix::fs::symlink("unmounted", &path).unwrap();
    let folder = PolicyFolder::new(&path).unwrap();
    assert_says(folder.load().unwrap_err(), "it is gone");
    assert_eq!(folder.policy().rule_names(), ["policy.unusable"]);
}

#[test]
fn a_file_is_utf_8_or_says_what_it_is_and_is_never_guessed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cedar.txt");
    let rule = "forbid (principal == Gcs::User::\"zoë\", action, resource);";
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();

    let marked = format!("\u{feff}{rule}");
    for bytes in [rule.into(), marked.clone().into_bytes(), utf_16(&marked)] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(PolicyFolder::read_file(&path).unwrap(), rule);
    }
    let latin_1 = rule.chars().map(|character| character as u8).collect();
    for bytes in [latin_1, utf_16("forbid (principal, action, resource);")] {
        fs::write(&path, bytes).unwrap();
        assert_says(PolicyFolder::new(folder.path()).unwrap().load().unwrap_err(), "not UTF-8");
    }
}
