//! Which file a link means.

use std::collections::HashMap;

use gcs_intermediary::FolderEntry;

use crate::shared::local::fold;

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

    /// Beside the note `from` first, then from the root, then wherever the path is shortest.
    pub(super) fn resolve(&self, from: &str, link: &str) -> Option<&'a str> {
        let (from, folded) = (fold(from), fold(link));
        let mut beside: Vec<_> = from.split('/').collect();
        beside.pop();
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
        let best = fitting.min_by_key(|(path, real)| {
            (*path != beside, path.len(), !real.contains(name_of(link)), *real)
        });
        best.map(|(_, real)| *real)
    }
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
