//! Holds the manual's commands and settings to what `gcs` accepts.

use std::fs;
use std::path::Path;

use clap::Parser;
use gcs_capability::{Config, ConnectorKinds};

use super::Arguments;

fn snippets(language: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([root.join("README.md")]);
    let mut found = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```").filter_map(|it| it.strip_prefix(&format!("{language}\n")));
        found.extend(blocks.map(str::to_owned));
    }
    found
}

#[test]
fn every_command_is_one_that_gcs_takes() {
    let (text, mut count) = (snippets("sh").concat(), 0);
    let key = format!("ed25519:58{}", "66".repeat(31));
    for line in text.lines().filter(|line| line.starts_with("gcs ")) {
        let expanded =
            line.replace("$(gcs audit key --all)", &key).replace("$(cat first.key)", &key);
        let words = shlex::split(&expanded).unwrap();
        let words = words.iter().take_while(|word| !["<", ">"].contains(&word.as_str()));
        if let Err(error) = Arguments::try_parse_from(words) {
            panic!("{line}\n{error}");
        }
        count += 1;
    }
    assert!(count > 40);
}

#[test]
fn every_setting_is_one_that_gcs_reads() {
    // The others are manifests, which the tests of their connectors and `scripts/package` load.
    let mut settings = snippets("toml");
    settings.retain(|it| it.starts_with('[') && !it.starts_with("[dependencies]"));
    assert!(settings.len() > 8);
    for text in settings {
        let config = Config::from_toml(&text, ".").unwrap_or_else(|error| panic!("{text}{error}"));
        for (name, connector) in &config.connectors {
            if let Err(error) = ConnectorKinds::builtin().make(name, connector) {
                panic!("{text}{error}");
            }
        }
    }
}
