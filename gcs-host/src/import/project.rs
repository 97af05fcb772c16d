//! Which folder an entry means by "the project".

use std::path::{Path, PathBuf};

use gcs_contract::{Error, Result};
use serde_json::Value;

/// A file in one of these belongs to the project around it.
const CLIENT_FOLDERS: [&str; 7] =
    [".vscode", ".cursor", ".codex", ".continue", ".gemini", ".zed", ".roo"];

type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The folder that the file at `path` belongs to.
pub(super) fn around(path: &Path) -> PathBuf {
    let mut folder = path.parent().unwrap_or(path).to_owned();
    if CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        folder.pop();
    }
    folder
}

/// The project that `entry` means, if that is another than the `folder` of its file.
///
/// In a user's own settings it is whichever the client has open, and so is taken to be the present folder.
/// Fails if that is no project either, since the server would then be given all that the user has.
pub(super) fn meant_by(
    entry: &Value,
    folder: &Path,
    variable: Variable<'_>,
) -> Result<Option<PathBuf>> {
    if !names_project(entry) || is_project(folder, variable) {
        return Ok(None);
    }

    let present = variable("PWD").map(PathBuf::from).or_else(|| std::env::current_dir().ok());
    match present.filter(|present| is_project(present, variable)) {
        Some(present) => Ok(Some(present)),
        None => Err(Error::invalid(
            "it works on whichever project is open; import it from that project's folder",
        )),
    }
}

fn names_project(entry: &Value) -> bool {
    match entry {
        Value::String(text) => {
            let path = text.rsplit('=').next().unwrap_or(text);
            text.contains("${workspace")
                || [".", ".."].contains(&path.split(['/', '\\']).next().unwrap_or(path))
        }
        Value::Array(items) => items.iter().any(names_project),
        Value::Object(members) => members.values().any(names_project),
        _ => false,
    }
}

/// The home folder is none, nor is one above it, nor one in which programs keep their settings.
fn is_project(folder: &Path, variable: Variable<'_>) -> bool {
    let Some(home) = variable("HOME").or_else(|| variable("USERPROFILE")) else { return true };
    let first = folder.strip_prefix(&home).ok().and_then(|within| within.iter().next()?.to_str());

    let is_for_settings =
        first.is_some_and(|name| name.starts_with('.') || ["AppData", "Library"].contains(&name));
    !is_for_settings && !Path::new(&home).starts_with(folder)
}
