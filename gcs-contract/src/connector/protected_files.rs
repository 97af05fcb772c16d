//! The files of a project from which other programs take what they run.
//!
//! Whoever writes one of these runs code later, outside any sandbox: at the next `git status`, or
//! when an editor or an MCP client opens the folder. So a writable folder does not include them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Files and whole folders, at any depth.
const SETTINGS: &[&str] = &[
    // Git, and what projects point its hooks at.
    ".gitconfig",
    ".githooks",
    ".husky",
    ".lefthook.yml",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    // MCP clients and coding agents.
    ".amazonq",
    ".claude",
    ".claude.json",
    ".codeium",
    ".codex",
    ".continue",
    ".copilot",
    ".cursor",
    ".gemini",
    ".kiro",
    ".mcp.json",
    ".opencode",
    ".roo",
    ".windsurf",
    "claude_desktop_config.json",
    "cline_mcp_settings.json",
    "opencode.json",
    "opencode.jsonc",
    // Editors.
    ".devcontainer",
    ".devcontainer.json",
    ".dir-locals.el",
    ".emacs",
    ".emacs.d",
    ".exrc",
    ".helix",
    ".idea",
    ".nvim.lua",
    ".nvimrc",
    ".vim",
    ".vimrc",
    ".vscode",
    ".zed",
    // Shells, for a folder that is somebody's home.
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".profile",
    ".ssh",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// Folders directly in a `.config`.
const USER_SETTINGS: &[&str] = &[
    "autostart",
    "claude",
    "code",
    "cursor",
    "environment.d",
    "fish",
    "git",
    "goose",
    "nvim",
    "opencode",
    "systemd",
    "zed",
];

/// What says, in a repository's own folder, what git runs or where it finds its settings.
const GIT_SETTINGS: &[&str] = &["commondir", "config", "config.worktree", "hooks"];

/// The outermost file or folder that keeps `path` read-only although `folder` is writable.
///
/// Both are absolute and free of links. Only what lies below `folder` counts, so to allow such a
/// file by its own name makes it writable. Case is ignored, as some file systems do.
///
/// ```
/// use std::path::Path;
/// use gcs_contract::protected_files::protected_part;
///
/// let hook = Path::new("/project/.git/hooks/pre-commit");
/// assert_eq!(protected_part(hook, Path::new("/project")), Some("/project/.git/hooks".into()));
/// assert_eq!(protected_part(hook, Path::new("/project/.git/hooks")), None);
/// assert_eq!(protected_part(Path::new("/project/.git/index"), Path::new("/project")), None);
/// ```
pub fn protected_part(path: &Path, folder: &Path) -> Option<PathBuf> {
    let below = path.ancestors().take_while(|part| *part != folder);
    below.filter(|part| is_protected(part)).last().map(Path::to_owned)
}

/// Whether the names in the folder `path` are protected because of what it is called. Such a folder
/// cannot be moved into place, or replaced by a link.
#[doc(hidden)]
pub fn holds_protected(path: &Path) -> bool {
    let name = name_of(path);
    name == ".config" || name.ends_with(".git")
}

/// Whether a new file at `path` would make git take another folder for a repository's own, and so
/// take its settings from there.
#[doc(hidden)]
pub fn would_found_repository(path: &Path) -> bool {
    let is_head = path.file_name() == Some(OsStr::new("HEAD"));
    name_of(path) == ".git" || (is_head && !is_in_git_folder(path))
}

/// Whether a folder that moves from `from` to `to` could bring a file that is protected only there.
#[doc(hidden)]
pub fn changes_protection(from: &Path, to: &Path) -> bool {
    let leaves_packages = is_in_packages(from) && !is_in_packages(to);
    leaves_packages || is_in_git_folder(from) || is_in_git_folder(to)
}

/// Whether `path` is in a repository's own folder, such as `.git` or a bare `name.git`.
#[doc(hidden)]
pub fn is_in_git_folder(path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| name_of(folder).ends_with(".git"))
}

fn is_protected(path: &Path) -> bool {
    let name = name_of(path);
    if GIT_SETTINGS.contains(&name.as_str()) {
        return is_git_setting(path);
    }

    let is_user_setting = USER_SETTINGS.contains(&name.as_str())
        && path.parent().is_some_and(|parent| name_of(parent) == ".config");
    let is_setting = SETTINGS.contains(&name.as_str()) || name.ends_with(".code-workspace");

    // Many packages ship their authors' settings, and nobody opens those folders as a project.
    (is_setting || is_user_setting) && !is_in_packages(path)
}

fn is_git_setting(path: &Path) -> bool {
    let Some(parent) = path.parent() else { return false };
    let names: Vec<_> = parent.ancestors().map(name_of).collect();
    let Some(depth) = names.iter().position(|name| name.ends_with(".git")) else { return false };

    // A branch may be called `config`. A submodule's and a work tree's own folders lie below these.
    match names[..depth].last().map(String::as_str) {
        None => true,
        Some("modules" | "worktrees") => !names[..depth].windows(2).any(is_list_of_references),
        Some(_) => false,
    }
}

/// `names` run from the inner folder to the outer.
fn is_list_of_references(names: &[String]) -> bool {
    matches!(names, [kind, refs] if refs == "refs" && ["heads", "remotes", "tags"].contains(&&**kind))
}

fn is_in_packages(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with("node_modules"))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
