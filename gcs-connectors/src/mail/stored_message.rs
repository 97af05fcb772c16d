//! One message that is read whole, and its id.

use std::ops::ControlFlow;

use gcs_contract::Result;
use serde_json::Value;

use super::file::{MailFile, no_mail};
use super::headers::with_readable_headers;
use super::layout::{folder_of, is_message_by_name};
use super::mbox;
use super::message::{self, Mail};
use crate::shared::local::{LocalCall, normalise_path, not_found, unreadable};

/// One message, as its file has it.
pub(super) struct StoredMessage {
    path: String,
    /// Where it is in an mbox.
    offset: Option<u64>,
    raw: Vec<u8>,
}

impl StoredMessage {
    pub(super) fn at(call: &LocalCall<'_>, path: &str, offset: u64) -> Result<Self> {
        let mut opened = MailFile::new(call, path)?.ok_or_else(|| not_found("message"))?;
        let (limit, is_mbox, mut raw) =
            (call.permit.limits().max_description_bytes, opened.is_mbox, None);
        let read = opened.each(offset..offset.saturating_add(1), limit, |_, found| {
            raw = Some(if is_mbox { mbox::unescape(found).into() } else { found.to_vec() });
            ControlFlow::Break(())
        });
        read.map_err(unreadable(path))?;
        let raw =
            raw.filter(|raw| !message::is_deleted(raw)).ok_or_else(|| not_found("message"))?;
        Ok(Self {
            path: path.into(),
            offset: is_mbox.then_some(offset),
            raw: with_readable_headers(&raw).into(),
        })
    }

    pub(super) fn parse(&self) -> Result<Mail<'_>> {
        Mail::parse(&self.raw).ok_or_else(no_mail)
    }

    /// In an mbox, the id holds a mark of the message, so that it never means another one.
    fn id(&self) -> String {
        self.offset.map_or_else(
            || self.path.clone(),
            |offset| format!("{}#{offset}-{}", self.path, message::mark(&self.raw)),
        )
    }

    pub(super) fn summarise(&self, mail: &Mail<'_>) -> Value {
        let mut summary = mail.summary();
        summary["id"] = self.id().into();
        summary["folder"] =
            folder_of(&self.path, self.offset.is_some() && !is_message_by_name(&self.path)).into();
        summary
    }

    pub(super) fn describe(&self, mail: &Mail<'_>, body: &str) -> Value {
        let mut described = self.summarise(mail);
        mail.add_details(&mut described);
        described["text"] = body.into();
        described
    }
}

/// The message that a search called `id`. Nothing is scanned for it.
pub(super) fn find(call: &LocalCall<'_>, id: &str) -> Result<StoredMessage> {
    let in_mbox = id.rsplit_once('#').and_then(|(path, place)| {
        let (offset, mark) = place
            .split_once('-')
            .filter(|(_, mark)| mark.bytes().all(|it| it.is_ascii_hexdigit()))?;
        Some((path, offset.parse::<u64>().ok()?, mark))
    });
    let path = normalise_path(in_mbox.map_or(id, |it| it.0))?;
    let path = if call.folder.entry(&path).is_ok() {
        path
    } else {
        renamed(call, &path).ok_or_else(|| not_found("message"))?
    };
    let stored = StoredMessage::at(call, &path, in_mbox.map_or(0, |it| it.1))?;
    let is_same = in_mbox.is_none_or(|(_, _, mark)| mark == message::mark(&stored.raw));
    if is_same { Ok(stored) } else { Err(not_found("message")) }
}

/// A Maildir renames a message when it is seen or flagged.
fn renamed(call: &LocalCall<'_>, path: &str) -> Option<String> {
    let unique =
        |path: &str| Some(path.rsplit('/').next()?.split([':', ';', '!']).next()?.to_owned());
    let (parent, _) = path.rsplit_once('/')?;
    let seen = format!("{}cur", parent.strip_suffix("new").or(parent.strip_suffix("cur"))?);
    call.folder
        .list(&seen)
        .ok()?
        .into_iter()
        .map(|it| it.path)
        .find(|it| unique(it) == unique(path))
}
