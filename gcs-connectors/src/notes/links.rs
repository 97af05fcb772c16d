//! Which file a link means.

use std::collections::HashMap;

use gcs_intermediary::FolderEntry;

use crate::shared::local::{fold, has_extension};

/// The extensions of the files that are notes.
pub(super) const EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];

/// The files by their names, each with its folded path. A note is also known without its extension.
pub(super) struct Vault<'a>(HashMap<String, Vec<(String, &'a str)>>);

impl<'a> Vault<'a> {
    pub(super) fn of(files: impl Iterator<Item = &'a FolderEntry>) -> Self {
        let mut named = HashMap::<_, Vec<_>>::new();
        for file in files {
            let whole = fold(&file.path);
            let bare = whole
                .rsplit_once('.')
                .filter(|(_, it)| EXTENSIONS.contains(it))
                .map(|it| it.0.to_owned());
            for path in bare.into_iter().chain([whole]) {
                named.entry(name_of(&path).to_owned()).or_default().push((path, &*file.path));
            }
        }
        Self(named)
    }

    /// As in Obsidian: the file that has that path from the root, else one in or below the folder of
    /// the note `from`, else the one with the shortest path. But a link that has a note's extension
    /// is plain Markdown, and means the file beside `from` first.
    pub(super) fn resolve(&self, from: &str, link: &str) -> Option<&'a str> {
        let (from, folded) = (fold(from), fold(link));
        let mut beside: Vec<_> = from.split('/').collect();
        beside.pop();
        let folder = beside.iter().map(|name| format!("{name}/")).collect::<String>();
        for part in folded.split('/') {
            match part {
                "." => {}
                ".." => drop(beside.pop()),
                _ => beside.push(part),
            }
        }
        let (beside, ending) = (beside.join("/"), format!("/{}", folded.trim_start_matches('/')));
        let fitting = self
            .0
            .get(name_of(&folded))?
            .iter()
            .filter(|(path, _)| *path == beside || format!("/{path}").ends_with(&ending));

        let is_relative = link.starts_with('.') || has_extension(link, &EXTENSIONS);
        let best = fitting.min_by_key(|(path, real)| {
            let is_beside = is_relative && !link.starts_with('/') && *path == beside;
            // Accents are ignored, but only if no name has them as the link does.
            let is_spelled_so = real.to_lowercase().contains(&name_of(link).to_lowercase());
            let nearness =
                (!is_beside, *path != ending[1..], !path.starts_with(&folder), path.len());
            (!is_spelled_so, nearness, !real.contains(name_of(link)), *real)
        });
        best.map(|(_, real)| *real)
    }
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
