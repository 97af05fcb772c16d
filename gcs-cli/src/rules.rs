//! The home's Cedar files, and the copy of the last ones that were good.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gcs_capability::{CedarPolicy, Error, Result};

use crate::files::{read_text, replace, unreadable};

const FOLDER: &str = "policy";
const LAST_GOOD: &str = "policy.last-good.json";
const MAX_FILE_BYTES: u64 = 16 << 20;

/// With a bad file and no earlier rules, the defaults could allow just what that file forbids.
const DENY_ALL: &str = r#"@id("policy.unusable") @reason("a policy file is unusable, and there is no earlier one")
forbid (principal, action, resource);"#;

pub(crate) type Files = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Rules {
    home: PathBuf,
    pub(crate) policy: CedarPolicy,
}

impl Rules {
    /// Also returns what is wrong with the files, if others are in force instead.
    pub(crate) fn open(home: &Path) -> Result<(Self, Option<Error>)> {
        let rules = Self { home: home.into(), policy: CedarPolicy::new([("", DENY_ALL)])? };
        let problem = rules.read().and_then(|files| rules.adopt(&files)).err();
        if let Some(files) =
            problem.as_ref().and_then(|_| rules.last_good()).filter(|files| !files.is_empty())
        {
            drop(rules.policy.replace(pairs(&files)));
        }
        Ok((rules, problem))
    }

    pub(crate) fn read(&self) -> Result<Files> {
        let folder = self.home.join(FOLDER);
        let listed = std::fs::read_dir(&folder)
            .and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let paths: Vec<PathBuf> = match listed {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| unreadable(&folder, &error))?,
        };
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Editors keep their own files under names that start with a dot.
        let rules = paths
            .iter()
            .filter(|it| name(it).to_lowercase().ends_with(".cedar") && !name(it).starts_with('.'));
        rules.map(|path| Ok((name(path), read_file(path)?))).collect()
    }

    /// Puts `files` in force, unless one is bad.
    pub(crate) fn adopt(&self, files: &Files) -> Result<()> {
        self.policy.replace(pairs(files))?;
        if self.last_good().unwrap_or_default() != *files {
            let (path, text) = (self.home.join(LAST_GOOD), serde_json::json!(files).to_string());
            // Without the copy a later mistake falls back further, which must not stop this call.
            drop(replace(&path, &text));
        }
        Ok(())
    }

    fn last_good(&self) -> Option<Files> {
        serde_json::from_slice(&std::fs::read(self.home.join(LAST_GOOD)).ok()?).ok()
    }
}

pub(crate) fn pairs(files: &Files) -> impl Iterator<Item = (&str, &str)> {
    files.iter().map(|(name, text)| (name.as_str(), text.as_str()))
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|it| it.len() > MAX_FILE_BYTES) {
        return Err(unreadable(path, &"it is larger than 16 MiB"));
    }
    read_text(path)
}
