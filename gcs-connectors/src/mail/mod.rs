//! Mail on this machine: Maildir, mbox, `.eml`, Apple's `.emlx` and Thunderbird profiles.

mod dates;
mod decoding;
mod file;
mod headers;
mod layout;
mod mbox;
mod message;
mod search;
mod store;
mod stored_message;
mod structure;
mod survey;
mod thread;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Error, ErrorKind, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::shared::index::Filter;
use crate::shared::local::{
    Giving, LocalCall, LocalSettings, LocalSource, SkippedFiles, Tree, page,
};
use survey::{MailIndex, Survey};
#[cfg(feature = "imap")]
pub(crate) use {headers::with_readable_headers, message::Mail};

pub(crate) const FOLDERS: &str = "email.folder.list";
pub(crate) const SEARCH: &str = "email.message.search";
pub(crate) const READ: &str = "email.message.read";
pub(crate) const THREAD: &str = "email.thread.read";
pub(crate) const ATTACHMENT: &str = "email.attachment.read";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    /// The message's `id`, from a search.
    pub(crate) id: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadAttachment {
    /// The message's `id`, from a search.
    pub(crate) id: String,
    /// The attachment's `index` in that message. The default is the first, 0.
    #[serde(default)]
    pub(crate) index: usize,
    /// If that attachment is a forwarded message, the `index` of an attachment within it, and so on.
    #[serde(default)]
    pub(crate) inner: Vec<usize>,
}

/// Offers `email.*` over a mail file, or a folder of them. It changes nothing, not even a flag.
#[derive(Clone, Debug)]
pub struct MailConnector {
    source: LocalSource,
    index: Arc<MailIndex>,
}

impl MailConnector {
    /// Fails if `name` is no connector name. The path is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        settings.check_read_only("mail")?;
        let mut folder = FolderReference::new(settings.path);
        // A Maildir's folders start with a dot. Only what is mail is ever returned.
        folder.show_hidden = true;
        let classes = &["private_communication"];
        LocalSource::new(name, "mail", settings.provider.as_ref(), folder, classes)
            .map(|source| Self { source, index: Arc::default() })
    }
}

#[async_trait]
impl Connector for MailConnector {
    fn record(&self) -> ConnectorRecord {
        self.source.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.source
                .read::<()>(FOLDERS, "Lists the mail folders, with how many messages each has.")?
                .giving_items("name messages")?,
            self.source
                .read::<search::Search>(
                    SEARCH,
                    "Finds emails by their words, people and dates, newest first.",
                )?
                .giving_items("id subject from to date has_attachments snippet")?,
            self.source
                .read::<Read>(READ, "Reads one email, and lists its attachments.")?
                .giving("id subject from to date has_attachments text attachments message_id")?,
            self.source
                .read::<thread::Read>(
                    THREAD,
                    "Reads the conversation that an email belongs to, oldest first.",
                )?
                .giving_items("id subject from to date has_attachments text")?,
            self.source.read::<ReadAttachment>(
                ATTACHMENT,
                "Reads one attachment of an email, as text if it has any.",
            )?,
        ]))
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        Ok(self.source.plan_to_read_all())
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let index = Arc::clone(&self.index);
        let work = move |call: &LocalCall<'_>| match call.operation() {
            FOLDERS => folders(call, &index),
            SEARCH => search::search(call, &index, &call.arguments()?),
            THREAD => thread::read(call, &index, &call.arguments()?),
            ATTACHMENT => attachment(call, &call.arguments()?),
            _ => read(call, &call.arguments()?),
        };
        self.source.run(permit, work).await
    }
}

fn folders(call: &LocalCall<'_>, index: &MailIndex) -> Result<Output> {
    let mut skipped = SkippedFiles::default();
    let tree = Tree::narrowed(call, &mut skipped, layout::narrow)?;
    let mut survey = Survey::take(call, index, &tree, &Filter::default(), &mut skipped)?;

    let mut by_location = BTreeMap::new();
    for share in survey.shares() {
        by_location.entry(share.location()).or_insert_with(|| (share.folder(), 0));
    }

    let mut counts = BTreeMap::<String, u64>::new();
    for (share, heading) in survey.headings(&mut skipped)? {
        let Some((folder, count)) = by_location.get_mut(share.location()) else { continue };
        *count += 1;
        for label in heading.labels.into_iter().filter(|label| share.is_mbox && label != folder) {
            *counts.entry(label).or_default() += 1;
        }
    }
    for (name, count) in by_location.into_values() {
        *counts.entry(name).or_default() += count;
    }
    let items = counts.iter().map(|(name, count)| json!({ "name": name, "messages": count }));
    Ok(survey.qualify(page(items.collect(), None, skipped)))
}

fn read(call: &LocalCall<'_>, Read { id }: &Read) -> Result<Output> {
    let stored = stored_message::find(call, id)?;
    let mail = stored.parse()?;
    let mut output = Output::json(stored.describe(&mail, &mail.body()));
    output.source_html = mail.html();
    Ok(output)
}

fn attachment(
    call: &LocalCall<'_>,
    ReadAttachment { id, index, inner }: &ReadAttachment,
) -> Result<Output> {
    let stored = stored_message::find(call, id)?;
    stored.parse()?.attachment(*index, inner, call.permit)?.ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            format!("the message has no attachment with the index {index}"),
        )
    })
}

/// What `email.message.read` says of a whole message, but for where it is.
#[cfg(feature = "bridge")]
pub(crate) fn describe_raw(raw: &[u8]) -> Result<serde_json::Value> {
    message::Mail::describe(raw).ok_or_else(|| Error::invalid("it is no mail message"))
}
