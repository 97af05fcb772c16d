//! Mail on this machine: Maildir, mbox, `.eml`, Apple's `.emlx` and Thunderbird profiles.

mod decoding;
mod mbox;
mod message;
mod search;
mod store;
mod thread;

use std::collections::BTreeMap;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Error, ErrorKind, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::shared::local::{LocalCall, LocalSettings, LocalSource, SkippedFiles, page};
use store::Store;

const FOLDERS: &str = "email.folder.list";
const SEARCH: &str = "email.message.search";
const READ: &str = "email.message.read";
const THREAD: &str = "email.thread.read";
const ATTACHMENT: &str = "email.attachment.read";

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// The message's `id`, from a search.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct ReadAttachment {
    /// The message's `id`, from a search.
    id: String,
    /// The attachment's `index` in that message. The default is the first, 0.
    #[serde(default)]
    index: usize,
}

/// Offers `email.*` over a mail file, or a folder of them. It changes nothing, not even a flag.
#[derive(Clone, Debug)]
pub struct MailConnector(LocalSource);

impl MailConnector {
    /// Fails if `name` is no connector name. The path is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        let mut folder = FolderReference::new(settings.path);
        // A Maildir's folders start with a dot. Only what is mail is ever returned.
        folder.show_hidden = true;
        let classes = &["private_communication"];
        LocalSource::new(name, "mail", settings.provider.as_ref(), folder, classes).map(Self)
    }
}

#[async_trait]
impl Connector for MailConnector {
    fn record(&self) -> ConnectorRecord {
        self.0.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.0
                .read::<()>(FOLDERS, "Lists the mail folders, with how many messages each has.")?,
            self.0.read::<search::Search>(
                SEARCH,
                "Finds emails by their words, people and dates, newest first.",
            )?,
            self.0.read::<Read>(READ, "Reads one email, and lists its attachments.")?,
            self.0.read::<thread::Read>(
                THREAD,
                "Reads the conversation that an email belongs to, oldest first.",
            )?,
            self.0.read::<ReadAttachment>(
                ATTACHMENT,
                "Reads one attachment of an email, as text if it has any.",
            )?,
        ]))
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        Ok(self.0.plan_to_read_all())
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let work = |call: &LocalCall<'_>| match call.operation() {
            FOLDERS => folders(call),
            SEARCH => search::search(call, &call.arguments()?),
            THREAD => thread::read(call, &call.arguments()?),
            ATTACHMENT => attachment(call, &call.arguments()?),
            _ => read(call, &call.arguments()?),
        };
        self.0.run(permit, work).await
    }
}

fn folders(call: &LocalCall<'_>) -> Result<Output> {
    let mut skipped = SkippedFiles::default();
    let store = Store::open(call, &mut skipped)?;
    let counted =
        store.scan(&mut skipped, BTreeMap::<&str, u64>::new(), |counts, source, _, _| {
            *counts.entry(&source.folder).or_default() += 1;
        })?;
    let mut counts: BTreeMap<_, _> = store.sources.iter().map(|it| (&*it.folder, 0)).collect();
    for (name, count) in counted.into_iter().flatten() {
        *counts.entry(name).or_default() += count;
    }
    let items = counts.iter().map(|(name, count)| json!({ "name": name, "messages": count }));
    Ok(page(items.collect(), None, skipped))
}

fn read(call: &LocalCall<'_>, Read { id }: &Read) -> Result<Output> {
    let stored = store::find(call, id)?;
    let mail = stored.parse()?;
    let mut output = Output::json(stored.describe(&mail, &mail.body()));
    output.source_html = mail.html();
    Ok(output)
}

fn attachment(
    call: &LocalCall<'_>,
    ReadAttachment { id, index }: &ReadAttachment,
) -> Result<Output> {
    let stored = store::find(call, id)?;
    stored.parse()?.attachment(*index, call.permit)?.ok_or_else(|| {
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
