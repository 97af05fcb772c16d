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

/// The text of each policy file, by its name.
type Files = BTreeMap<String, String>;

/// The `*.cedar` files of a folder, as one policy. Clones share it, and its methods block.
///
/// A mistake in a file loosens nothing: the last good rules stay in force, also after a restart,
/// since they are copied to `<folder>.last-good.json`. If there are none, every call is denied.
/// A folder that had rules and is gone counts as a mistake; an empty one has no rules.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// let rule = r#"@id("nothing") forbid (principal, action, resource);"#;
/// std::fs::write(folder.path().join("rules.cedar"), rule).unwrap();
///
/// let rules = gcs_host::PolicyFolder::new(folder.path())?;
/// rules.load()?;
/// assert_eq!(rules.policy().rule_names(), ["nothing"]);
/// # std::fs::remove_file(folder.path().with_added_extension("last-good.json")).unwrap();
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PolicyFolder {
    path: PathBuf,
    policy: CedarPolicy,
    /// The files that `policy` was made of, or `None` while it denies everything.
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

        let loaded = self.put_current_in_force(&mut in_force);
        if loaded.is_err() && in_force.is_none() {
            *in_force = self.put_last_good_in_force();
        }
        loaded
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

    fn put_current_in_force(&self, in_force: &mut Option<Files>) -> Result<()> {
        let files = self.read_all(in_force.as_ref())?;
        if in_force.as_ref() == Some(&files) {
            return Ok(());
        }
        self.policy.replace(pairs(&files))?;

        if self.last_good() != files {
            // Without the copy a later mistake falls back further, which must not stop this load.
            let _ = self.keep_copy(&files);
        }
        *in_force = Some(files);
        Ok(())
    }

    /// Returns the files of the copy, if there are any and they are valid.
    fn put_last_good_in_force(&self) -> Option<Files> {
        let files = self.last_good();
        if files.is_empty() {
            return None;
        }

        self.policy.replace(pairs(&files)).ok()?;
        Some(files)
    }

    fn read_all(&self, in_force: Option<&Files>) -> Result<Files> {
        let paths = match self.list() {
            Ok(paths) => paths,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.check_never_had_rules(in_force)?;
                Vec::new()
            }
            Err(error) => return Err(unreadable(&self.path, &error)),
        };

        let mut files = Files::new();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if is_policy_file(&name) {
                files.insert(name.into_owned(), Self::read_file(&path)?);
            }
        }
        Ok(files)
    }

    fn list(&self) -> io::Result<Vec<PathBuf>> {
        std::fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path())).collect()
    }

    /// A volume that is not mounted, or a link that is being replaced, must lift no rule.
    fn check_never_had_rules(&self, in_force: Option<&Files>) -> Result<()> {
        let had_rules =
            in_force.is_some_and(|files| !files.is_empty()) || !self.last_good().is_empty();

        if had_rules || self.path.is_symlink() {
            return Err(unreadable(&self.path, &"it is gone; for no rules, make an empty folder"));
        }
        Ok(())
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

fn is_policy_file(name: &str) -> bool {
    // Editors keep their own files under names that start with a dot, and some add `.txt` to a
    // name without showing it.
    !name.starts_with('.') && name.to_lowercase().trim_end_matches(".txt").ends_with(".cedar")
}

fn pairs(files: &Files) -> impl Iterator<Item = (&str, &str)> {
    files.iter().map(|(name, text)| (name.as_str(), text.as_str()))
}

fn unreadable(path: &Path, why: &dyn Display) -> Error {
    Error::invalid(format!("cannot read {}: {why}", path.display()))
}
