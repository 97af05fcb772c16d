//! A folder of Markdown notes, such as an Obsidian vault.

mod links;
mod note;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Error, ErrorKind, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::shared::local::{
    LocalCall, LocalSettings, LocalSource, Query, SkippedFiles, Walk, all_files, fold,
    has_extension,
};
use links::{EXTENSIONS, Vault};
use note::Note;

const SEARCH: &str = "note.search";
const READ: &str = "note.read";

#[derive(Deserialize, JsonSchema)]
struct Search {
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
struct Read {
    /// The note's path, or its name as a link has it.
    path: String,
}

/// Offers `note.search` and `note.read` over a folder of Markdown.
#[derive(Clone, Debug)]
pub struct NotesConnector(LocalSource);

impl NotesConnector {
    /// Fails if `name` is no connector name. The folder is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        let folder = FolderReference::new(settings.path);
        LocalSource::new(name, "notes", settings.provider.as_ref(), folder, &["personal_documents"])
            .map(Self)
    }
}

#[async_trait]
impl Connector for NotesConnector {
    fn record(&self) -> ConnectorRecord {
        self.0.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.0.read::<Search>(SEARCH, "Finds notes by their words and tags.")?,
            self.0.read::<Read>(
                READ,
                "Reads one note, with its front matter, its links and the notes that link to it.",
            )?,
        ]))
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        Ok(self.0.plan_to_read_all())
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let work = |call: &LocalCall<'_>| match call.operation() {
            SEARCH => search(call, &call.arguments()?),
            _ => read(call, &call.arguments()?),
        };
        self.0.run(permit, work).await
    }
}

fn search(call: &LocalCall<'_>, search: &Search) -> Result<Output> {
    let query = Query::new(search.query.as_deref());
    let wanted: Vec<_> =
        search.tags.iter().map(|tag| fold(tag.trim_start_matches('#')) + "/").collect();
    let walk = Walk {
        start: "",
        recursive: true,
        cursor: search.cursor.as_deref(),
        limit: search.limit.unwrap_or(20),
    };
    walk.page(call, |entry| {
        if entry.is_folder || !has_extension(&entry.path, &EXTENSIONS) {
            return Ok(None);
        }
        let source = call.text(&entry.path)?;
        let note = query.matches([&entry.path, &source]).then(|| Note::parse(&entry.path, &source, call.permit.limits()));
        let has = |note: &Note<'_>, tag: &String| note.tags.iter().any(|own| (fold(own) + "/").starts_with(tag));
        Ok(note.filter(|note| wanted.iter().all(|tag| has(note, tag))).map(|note| {
            json!({ "path": entry.path, "title": note.title, "tags": note.tags, "snippet": query.snippet(note.body) })
        }))
    })
}

fn read(call: &LocalCall<'_>, Read { path }: &Read) -> Result<Output> {
    let (mut skipped, limits) = (SkippedFiles::default(), call.permit.limits());
    let files = all_files(call, &mut skipped, |_| ())?;
    let (vault, wanted) = (Vault::of(&files), crate::shared::local::normalise_path(path)?);
    let notes = || files.iter().map(|it| &*it.path).filter(|it| has_extension(it, &EXTENSIONS));
    let path = notes()
        .find(|it| *it == wanted)
        .or_else(|| vault.resolve("", &wanted))
        .filter(|it| has_extension(it, &EXTENSIONS));
    let path = path
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no note {wanted:?}")))?;
    let source = call.text(path)?;
    let (note, mut backlinks) = (Note::parse(path, &source, limits), Vec::new());
    for other in notes().filter(|other| *other != path) {
        let links =
            skipped.try_read(other, || Ok(Note::parse(other, &call.text(other)?, limits).links))?;
        backlinks.extend(
            links.iter().any(|link| vault.resolve(other, link) == Some(path)).then_some(other),
        );
    }
    let links: Vec<_> = note
        .links
        .iter()
        .map(|link| json!({ "target": link, "path": vault.resolve(path, link) }))
        .collect();
    let mut described = json!({
        "path": path,
        "title": note.title,
        "front_matter": note.front_matter,
        "tags": note.tags,
        "text": note.body,
        "links": links,
        "backlinks": backlinks,
    });
    skipped.report_in(&mut described);
    Ok(Output::json(described))
}
