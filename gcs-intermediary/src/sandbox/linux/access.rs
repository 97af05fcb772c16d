//! What a program may do at a path, as it sees that path. Every path here is free of links.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gcs_contract::protected_files::{holds_protected, protected_part};
use gcs_contract::{RefusedAction, SandboxRefusal};

use super::namespaces::TMP;
use super::profile::Allowed;
use super::toolchain::prefix_of;

/// Programs look into these in passing, and no person would allow them.
const NEVER_EXPLAINED: [&str; 6] = ["/dev", "/etc", "/proc", "/run", "/sys", "/var/run"];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Right {
    /// Its home or its temporary files, which no other program runs.
    Own,
    /// In a folder that a person let it change.
    Project,
    /// The same, but within this protected file or folder.
    Protected(PathBuf),
    None,
}

impl Right {
    pub(super) fn may_change(&self) -> bool {
        matches!(self, Self::Own | Self::Project)
    }
}

#[derive(Default)]
pub(super) struct Access {
    pub(super) readable: HashSet<PathBuf>,
    pub(super) listed: Vec<PathBuf>,
    pub(super) allowed: Vec<Allowed>,
    pub(super) own: Vec<PathBuf>,
    /// The one among those that the program knows as `~`.
    pub(super) home: Option<PathBuf>,
    /// The entries of a private `/tmp` that only lead to what is mounted there. A file that was
    /// written in one would seem to be in the real folder, and be lost.
    pub(super) scaffolding: Vec<PathBuf>,
    pub(super) protected: Vec<PathBuf>,
    pub(super) barred: Vec<PathBuf>,
}

impl Access {
    /// The right to change the file or folder `path` itself.
    pub(super) fn right(&self, path: &Path) -> Right {
        // Git writes a file under this name first.
        let unlocked = path.to_str().and_then(|text| text.strip_suffix(".lock")).map(Path::new);
        if let Some(protected) = unlocked.and_then(|file| self.protected_part(file)) {
            return Right::Protected(protected);
        }

        if let Some(protected) = self.protected_part(path) {
            Right::Protected(protected)
        } else if self.writable_around(path).is_some() {
            Right::Project
        } else if self.is_own(path) {
            Right::Own
        } else {
            Right::None
        }
    }

    /// The right to make, remove or rename `path`, which changes its folder too.
    pub(super) fn right_to_entry(&self, path: &Path) -> Right {
        match path.parent().map(|folder| self.right(folder)) {
            None | Some(Right::None) => Right::None,
            Some(_) => self.right(path),
        }
    }

    /// Whether protected files would come or go with a folder or a link at `path`.
    pub(super) fn leads_to_protected(&self, path: &Path) -> bool {
        let leads_there =
            holds_protected(path) || self.protected.iter().any(|file| file.starts_with(path));
        leads_there && !self.is_allowed_by_name(path)
    }

    pub(super) fn is_allowed_by_name(&self, path: &Path) -> bool {
        self.writable_around(path) == Some(path)
    }

    pub(super) fn is_allowed(&self, path: &Path) -> bool {
        self.allowed.iter().any(|allowed| path.starts_with(&allowed.path))
    }

    pub(super) fn is_own(&self, path: &Path) -> bool {
        let depth = |folders: &[PathBuf]| {
            let around = folders.iter().filter(|folder| path.starts_with(folder));
            around.map(|folder| folder.as_os_str().len()).max()
        };
        depth(&self.own) > depth(&self.scaffolding)
    }

    pub(super) fn may_read(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.readable.contains(folder))
            || self.is_allowed(path)
            || self.is_own(path)
            || self.listed.iter().any(|folder| folder == path)
    }

    /// Whether `path` is in the real `/tmp`, which the program's own covers.
    pub(super) fn is_hidden(&self, path: &Path) -> bool {
        let is_covered = self.own.iter().any(|folder| folder == Path::new(TMP));
        let is_mounted = path.ancestors().any(|folder| self.readable.contains(folder))
            || self.is_allowed(path)
            || self.own.iter().any(|folder| folder != Path::new(TMP) && path.starts_with(folder));
        is_covered && path.starts_with(TMP) && path != Path::new(TMP) && !is_mounted
    }

    /// How a caller would write `path`, if it is the program's own and would seem to be the user's.
    pub(super) fn misleading_name(&self, path: &Path) -> Option<String> {
        match self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) => Some(format!("~/{}", rest.to_str()?)),
            None if self.is_hidden(path) => path.to_str().map(String::from),
            None => None,
        }
    }

    /// The innermost writable folder or file that `path` is in.
    fn writable_around(&self, path: &Path) -> Option<&Path> {
        let around = self
            .allowed
            .iter()
            .filter(|allowed| allowed.is_writable && path.starts_with(&allowed.path));
        around.map(|allowed| &*allowed.path).max_by_key(|folder| folder.as_os_str().len())
    }

    fn protected_part(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.writable_around(path)?;
        let is_around = |file: &&PathBuf| path.starts_with(file) && !folder.starts_with(file);
        protected_part(path, folder).or_else(|| self.protected.iter().find(is_around).cloned())
    }

    /// What to tell a person of a refused read, unless there is nothing to read.
    pub(super) fn refusal_to_read(&self, path: &Path) -> Option<SandboxRefusal> {
        let real = path.canonicalize().ok()?;
        if self.may_read(&real) && !self.is_hidden(&real) {
            return None;
        }

        // A program is of no use without the libraries beside it, nor is one file of a repository.
        let whole = prefix_of(&real).or_else(|| git_folder_around(&real));
        let allow = whole.filter(|folder| !self.holds_barred(folder)).unwrap_or(&real);
        self.refusal(RefusedAction::Read, &real, allow)
    }

    /// What to tell a person of a refused change, unless it would have failed anyway.
    pub(super) fn refusal_to_change(&self, path: &Path, right: &Right) -> Option<SandboxRefusal> {
        if let Right::Protected(protected) = right {
            return self.refusal(RefusedAction::Reconfigure, path, protected);
        }

        // Python does without its cache.
        let folder = path.parent().filter(|folder| folder.is_dir())?;
        if path.iter().any(|name| name == "__pycache__") {
            return None;
        }

        // Most programs replace a file, or keep a journal beside it, and so need its folder.
        let is_folder_too_wide = self.holds_barred(folder) || folder == Path::new(TMP);
        let allow =
            if path.is_dir() || (is_folder_too_wide && path.exists()) { path } else { folder };

        // A linked work tree needs nothing of the main one but its `.git`.
        let allow = match git_folder_around(allow) {
            Some(git) if allow.starts_with(git.join("worktrees")) => git,
            Some(git) => git.parent()?,
            None => allow,
        };
        self.refusal(RefusedAction::Write, path, allow)
    }

    fn refusal(&self, action: RefusedAction, path: &Path, allow: &Path) -> Option<SandboxRefusal> {
        if NEVER_EXPLAINED.iter().any(|folder| path.starts_with(folder)) {
            return None;
        }

        let is_barred = self.barred.iter().any(|barred| allow.starts_with(barred));
        let is_too_wide = self.holds_barred(allow) || allow == Path::new(TMP);

        let mut refusal = SandboxRefusal::new(action, path.to_str()?);
        refusal.allow = allow.to_str().filter(|_| !is_barred && !is_too_wide).map(Into::into);
        Some(refusal)
    }

    fn holds_barred(&self, folder: &Path) -> bool {
        self.barred.iter().any(|barred| barred.starts_with(folder))
    }
}

fn git_folder_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.ends_with(".git") && folder.is_dir())
}
