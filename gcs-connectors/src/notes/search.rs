//! Finding notes by their words and tags, and by what they link to.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Output;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::links::{EXTENSIONS, Vault, name_of};
use super::note::Note;
use crate::shared::index::{Field, FileSearch, Filter, Index, Searchable, Tokens};
use crate::shared::local::{
    LocalCall, Query, SkippedFiles, Tree, fold, has_extension, normalise_path,
};

const TAG: &str = "tag";
const LINK: &str = "link";
/// A tag with more levels is known to the index by its first.
const MAX_TAG_LEVELS: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in a note's path or text. Leave it out to list all.
    #[schemars(length(max = 1000))]
    query: Option<String>,
    /// Tags that it must all have. `work` also finds `work/meetings`.
    #[serde(default)]
    tags: Vec<String>,
    /// How many notes to return at most. The default is 20.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    /// The note's path, or its name as a link has it.
    path: String,
}

/// The notes of one connector.
#[derive(Debug, Default)]
pub(super) struct Notes(Index<Option<String>>);

impl Notes {
    pub(super) fn search(&self, call: &LocalCall<'_>, search: &Search) -> Result<Output> {
        let query = Query::new(search.query.as_deref());
        let tags: Vec<_> =
            search.tags.iter().map(|tag| fold(tag.trim_start_matches('#')) + "/").collect();

        let mut filter = Filter::default();
        filter.require_words(Field::Text, &query);
        for tag in &tags {
            filter.require_key(TAG, &[levels(tag).last().unwrap_or_default()]);
        }

        let limit = search.limit.unwrap_or(20);
        FileSearch::new(call, self).page("", search.cursor.as_deref(), limit, &filter, |path| {
            let source = call.text(path)?;
            if !query.matches([path, &source]) {
                return Ok(None);
            }

            let note = Note::parse(path, &source, call.permit.limits());
            let has = |tag: &String| note.tags.iter().any(|own| (fold(own) + "/").starts_with(tag));
            let item = || json!({ "path": path, "title": note.title, "tags": note.tags, "snippet": query.snippet(note.body) });
            Ok(tags.iter().all(has).then(item))
        })
    }

    pub(super) fn read(&self, call: &LocalCall<'_>, Read { path }: &Read) -> Result<Output> {
        let search = FileSearch::new(call, self);
        let limits = call.permit.limits();
        let mut skipped = SkippedFiles::default();
        let tree = Tree::whole(call, &mut skipped)?;
        let vault = Vault::of(tree.files());

        let wanted = normalise_path(path)?;
        let exact =
            tree.files().map(|file| &*file.path).find(|path| *path == wanted && self.covers(path));
        let path = exact.or_else(|| vault.resolve("", &wanted)).filter(|path| self.covers(path));
        let path = path.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("there is no note {wanted:?}"))
        })?;
        let source = call.text(path)?;
        let note = Note::parse(path, &source, limits);

        // A link to it has its name, with or without the extension.
        let name = fold(name_of(path));
        let name = name_of(&name);
        let mut filter = Filter::default();
        filter.require_key(LINK, &[name, name.rsplit_once('.').map_or(name, |(stem, _)| stem)]);

        let mut backlinks = Vec::new();
        let unread = search.visit_each(
            &search.candidates(&tree, true, &filter)?,
            &mut skipped,
            |other| {
                let links = Note::parse(other, &call.text(other)?, limits).links;
                if other != path
                    && links.iter().any(|link| vault.resolve(other, link) == Some(path))
                {
                    backlinks.push(other);
                }
                Ok(false)
            },
        )?;

        let links = note
            .links
            .iter()
            .map(|link| json!({ "target": link, "path": vault.resolve(path, link) }));
        let mut described = json!({
            "path": path,
            "title": note.title,
            "front_matter": note.front_matter,
            "tags": note.tags,
            "text": note.body,
            "links": Vec::from_iter(links),
            "backlinks": backlinks,
        });
        skipped.report_in(&mut described);

        let output = Output::json(described);
        Ok(match unread {
            None => output,
            Some(_) => output.leaving_out("some backlinks may be missing, since the search index is still being built; read it again for more"),
        })
    }
}

impl Searchable for Notes {
    fn index(&self) -> &Index<Option<String>> {
        &self.0
    }

    fn covers(&self, path: &str) -> bool {
        has_extension(path, &EXTENSIONS)
    }

    fn read_tokens(&self, call: &LocalCall<'_>, path: &str, tokens: &mut Tokens) -> Result<()> {
        let source = call.text(path)?;
        tokens.add_words(Field::Text, [&source]);

        let note = Note::parse(path, &source, call.permit.limits());
        for tag in &note.tags {
            levels(&(fold(tag) + "/")).for_each(|level| tokens.add_key(TAG, level));
        }
        for link in &note.links {
            tokens.add_key(LINK, name_of(&fold(link)));
        }
        Ok(())
    }
}

/// Of `work/meetings/`, that is `work` and `work/meetings`.
fn levels(tag: &str) -> impl Iterator<Item = &str> {
    tag.match_indices('/').map(|(at, _)| &tag[..at]).take(MAX_TAG_LEVELS)
}
