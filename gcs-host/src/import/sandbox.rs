//! Guessing what an imported program needs of its sandbox. A person sees the guess in review.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::secrets::is_secret_name;
use super::server::ImportedServer;

/// The reference servers that need no network. Any other is given it.
const OFFLINE_SERVERS: [&str; 7] =
    ["everything", "filesystem", "git", "memory", "sequential-thinking", "sqlite", "time"];
const SCRIPT_EXTENSIONS: [&str; 7] = ["cjs", "jar", "js", "mjs", "py", "sh", "ts"];
/// A variable with one of these in its name says where the program keeps its data.
const DATA_WORDS: [&str; 8] =
    ["CACHE", "DATA", "DB", "LOG", "MEMORY", "OUTPUT", "STORAGE", "VAULT"];

/// Lets the program, which starts in `directory`, change what its arguments name and what its
/// variables name as its data, and read what its other variables name.
pub(super) fn propose_sandbox(server: &mut ImportedServer, directory: &Path) {
    let settings = &mut server.settings;
    settings.directory = Some(directory.components().collect());
    settings.sandbox.network = !settings.command.iter().any(|word| is_offline_server(word));

    let mut writable: BTreeSet<_> = settings
        .command
        .iter()
        .skip(1)
        .filter_map(|word| path_in(word.rsplit('=').next()?, directory))
        .filter(|path| path.exists() && !is_script(path))
        .collect();

    for (name, value) in &settings.env {
        if ["HOME", "PATH"].contains(&name.as_str()) || !Path::new(value).is_absolute() {
            continue;
        }
        let Some(path) = path_in(value, directory) else { continue };

        let is_data = DATA_WORDS.iter().any(|word| name.contains(word)) && !is_secret_name(name);
        if path.exists() && is_data {
            writable.insert(path);
        } else if path.exists() {
            settings.sandbox.read.push(path);
        } else if is_data && let Some(folder) = path.parent().filter(|folder| folder.is_dir()) {
            // The program will make the file, so it needs the folder.
            writable.insert(folder.to_owned());
        }
    }
    settings.sandbox.write = writable.into_iter().collect();

    let is_memory_server = settings.command.iter().any(|word| word.contains("server-memory"));
    if is_memory_server && !settings.env.contains_key("MEMORY_FILE_PATH") {
        let note = "it cannot save beside its program; give it MEMORY_FILE_PATH in a folder that it may write";
        server.notes.push(note.into());
    }
}

/// Whether `word` names such a server, as `@scope/server-git@1.0` and `mcp_server_git` do.
fn is_offline_server(word: &str) -> bool {
    let last_part = word.rsplit(['/', '\\']).next().unwrap_or_default();
    let package = last_part.split(['@', '=']).next().unwrap_or_default().replace('_', "-");

    let name = package.trim_start_matches("mcp-").strip_prefix("server-");
    name.is_some_and(|name| OFFLINE_SERVERS.contains(&name))
}

/// The path that `text` would be for a program in `directory`, unless it is empty or a URL.
fn path_in(text: &str, directory: &Path) -> Option<PathBuf> {
    if text.is_empty() || text.contains("://") {
        return None;
    }
    Some(directory.join(text).components().collect())
}

fn is_script(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| SCRIPT_EXTENSIONS.iter().any(|known| extension == *known))
}
