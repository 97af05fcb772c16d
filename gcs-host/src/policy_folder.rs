//! A folder of Cedar files, and the copy of the last ones that were good.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{Error, Result};
use gcs_intermediary::files::{Readers, read_text, replace_file};
use gcs_policy::CedarPolicy;
use parking_lot::Mutex;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// With a bad file and no earlier rules, the defaults could allow just what that file forbids.
const DENY_ALL: &str = r#"@id("policy.unusable") @reason("a policy file is unusable, and there is no earlier one")
forbid (principal, action, resource);"#;

type Files = BTreeMap<String, String>;

/// The `*.cedar` files of a folder, as one policy. Clones share it, and its methods block.
///
/// A mistake in a file loosens nothing: the last good rules stay in force, also after a restart,
/// since they are copied to `<folder>.last-good.json`. If there are none, every call is denied.
/// A folder that had rules and is gone counts as a mistake; an empty one has no rules.
#[derive(Clone, Debug)]
pub struct PolicyFolder {
    path: PathBuf,
    policy: CedarPolicy,
    in_force: Arc<Mutex<Option<Files>>>,
}

impl PolicyFolder {
    /// The folder at `path`, which need not exist. It denies every call until it is [loaded](Self::load).
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        let policy = CedarPolicy::new([("", DENY_ALL)])?;
        Ok(Self { path: path.into(), policy, in_force: Arc::default() })
    }

    /// The engine to give to a builder. It follows each later load.
    pub fn policy(&self) -> CedarPolicy {
        self.policy.clone()
    }

    /// Puts the files in force as they are now. Fails with the file and line that is wrong.
    pub fn load(&self) -> Result<()> {
        let mut in_force = self.in_force.lock();
        let files = match self.read_all(in_force.as_ref()) {
            Ok(files) if in_force.as_ref() == Some(&files) => return Ok(()),
            read => read.and_then(|files| self.policy.replace(pairs(&files)).map(|()| files)),
        };
        match &files {
            // Without the copy a later mistake falls back further, which must not stop this call.
            Ok(files) if self.last_good() != *files => drop(self.keep_copy(files)),
            Err(_) if in_force.is_none() => {
                let good = Some(self.last_good()).filter(|good| !good.is_empty());
                *in_force = good.filter(|good| self.policy.replace(pairs(good)).is_ok());
            }
            _ => {}
        }
        *in_force = Some(files?);
        Ok(())
    }

    /// The text of each file, by its name. Fails if one is unreadable or larger than 16 MiB.
    pub fn files(&self) -> Result<BTreeMap<String, String>> {
        self.read_all(self.in_force.lock().as_ref())
    }

    /// The text of one policy file: UTF-8, or what its byte-order mark says.
    ///
    /// Fails for any other encoding. A wrong guess would change a name, and so switch its rule off.
    pub fn read_file(path: &Path) -> Result<String> {
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Err(unreadable(path, &"it is larger than 16 MiB"));
        }
        read_text(path)
    }

    fn read_all(&self, in_force: Option<&Files>) -> Result<Files> {
        let listed = std::fs::read_dir(&self.path)
            .and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let paths: Vec<PathBuf> = match listed {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // A volume that is not mounted, or a link that is being replaced, must lift no rule.
                let had_rules =
                    in_force.is_some_and(|it| !it.is_empty()) || !self.last_good().is_empty();
                if had_rules || self.path.is_symlink() {
                    return Err(unreadable(
                        &self.path,
                        &"it is gone; for no rules, make an empty folder",
                    ));
                }
                Vec::new()
            }
            listed => listed.map_err(|error| unreadable(&self.path, &error))?,
        };
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Editors keep their own files under names that start with a dot.
        let rules =
            paths.iter().filter(|path| is_policy_file(&name(path)) && !name(path).starts_with('.'));
        rules.map(|path| Ok((name(path), Self::read_file(path)?))).collect()
    }

    fn copy_path(&self) -> PathBuf {
        self.path.with_added_extension("last-good.json")
    }

    fn last_good(&self) -> Files {
        let copy = std::fs::read(self.copy_path()).unwrap_or_default();
        serde_json::from_slice(&copy).unwrap_or_default()
    }

    fn keep_copy(&self, files: &Files) -> io::Result<()> {
        replace_file(&self.copy_path(), &serde_json::to_vec(files)?, Readers::Owner)
    }
}

/// Some editors add `.txt` to a name without showing it.
fn is_policy_file(name: &str) -> bool {
    name.to_lowercase().trim_end_matches(".txt").ends_with(".cedar")
}

fn pairs(files: &Files) -> impl Iterator<Item = (&str, &str)> {
    files.iter().map(|(name, text)| (name.as_str(), text.as_str()))
}

fn unreadable(path: &Path, why: &dyn Display) -> Error {
    Error::invalid(format!("cannot read {}: {why}", path.display()))
}
