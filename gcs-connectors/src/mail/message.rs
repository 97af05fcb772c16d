//! One message: its headers, text and attachments.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use gcs_contract::{Digest, Error, ErrorKind, Result};
use gcs_intermediary::{Output, Permit};
use mail_parser::{
    Address, HeaderName, Message, MessageParser, MessagePart, MimeHeaders, PartType,
};
use memchr::memmem;
use serde_json::{Value, json};

use super::decoding::{bytes_of, loose_date, text_of, words_in};
use crate::shared::content::Content;
use crate::shared::html;
use crate::shared::text::{self, Extent};

/// How deep the text of forwarded messages is searched.
const MAX_FORWARDS: usize = 8;
/// With this byte, ISO-2022-JP switches between its character sets.
const ESCAPE: u8 = 0x1b;

/// It leaves transfer encodings to us. It would decode attachments that nobody wants, and recurse
/// without bound into an encoded message.
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    let parser = MessageParser::new()
        .with_minimal_headers()
        .with_message_ids()
        .header_address(HeaderName::Bcc);
    parser.ignore_header(HeaderName::ContentTransferEncoding).default_header_ignore()
});

pub(super) struct Mail<'a>(Message<'a>);

impl Drop for Mail<'_> {
    /// One by one, since messages within messages can be deeper than any stack.
    fn drop(&mut self) {
        let mut parts = std::mem::take(&mut self.0.parts);
        while let Some(part) = parts.pop() {
            if let PartType::Message(inner) = part.body {
                parts.extend(inner.parts);
            }
        }
    }
}

impl<'a> Mail<'a> {
    pub(super) fn parse(raw: &'a [u8]) -> Option<Self> {
        PARSER.parse(raw).map(Self)
    }

    pub(super) fn parse_headers(raw: &'a [u8]) -> Option<Self> {
        PARSER.parse_headers(raw).map(Self)
    }

    /// In seconds since the Unix epoch.
    pub(super) fn time(&self) -> Option<i64> {
        self.date().map(|it| it.to_timestamp())
    }

    /// When it was sent, or else when it arrived.
    fn date(&self) -> Option<mail_parser::DateTime> {
        let raw = |name| self.0.header_raw(name)?.rsplit(';').next();
        let loose = [HeaderName::Date, HeaderName::Received]
            .into_iter()
            .filter_map(|name| loose_date(raw(name)?));
        self.0.date().cloned().into_iter().chain(loose).find(mail_parser::DateTime::is_valid)
    }

    pub(super) fn senders(&self) -> impl Iterator<Item = &str> {
        words_of(self.0.from())
    }

    pub(super) fn recipients(&self) -> impl Iterator<Item = &str> {
        [self.0.to(), self.0.cc(), self.0.bcc()].into_iter().flat_map(words_of)
    }

    /// Its own id, and those of the first and the latest message that it answers.
    pub(super) fn ids(&self) -> [Option<&str>; 4] {
        let references = self.0.references().as_text_list().unwrap_or_default();
        let [first, last] = [references.first(), references.last()].map(|it| it.map(|it| &**it));
        [self.0.message_id(), self.0.in_reply_to().as_text(), first, last]
            .map(|it| it.filter(|it| !it.is_empty()))
    }

    /// All that a search looks at, the cheapest first.
    pub(super) fn searched(&self, depth: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let names = self.0.attachments().filter_map(MimeHeaders::attachment_name);
        let bodies = self.0.parts.iter().filter_map(move |part| match &part.body {
            PartType::Message(_) if depth < MAX_FORWARDS => {
                let raw = bytes_of(&self.0, part);
                Some(Mail::parse(&raw)?.searched(depth + 1).collect::<Vec<_>>().join("\n").into())
            }
            PartType::Html(_) => Some(words_in(&text_of(&self.0, part)?).into()),
            _ => text_of(&self.0, part),
        });
        self.0
            .subject()
            .into_iter()
            .chain(self.senders())
            .chain(self.recipients())
            .chain(names)
            .map(Cow::from)
            .chain(bodies)
    }

    /// What a person would read. HTML comes as Markdown.
    pub(super) fn body(&self) -> String {
        let render = |parts: &mut dyn Iterator<Item = &MessagePart<'_>>| {
            let texts = parts.filter_map(|part| match text_of(&self.0, part)? {
                source if part.is_text_html() => Some(
                    html::to_markdown(&source, None).unwrap_or_else(|error| format!("[{error}]")),
                ),
                plain => Some(text::with_line_feeds(plain).trim_end().into()),
            });
            Some(texts.collect::<Vec<String>>().join("\n\n")).filter(|it| !it.trim().is_empty())
        };
        render(&mut self.0.text_bodies())
            .or_else(|| render(&mut self.0.html_bodies()))
            .unwrap_or_default()
    }

    pub(super) fn html(&self) -> Option<String> {
        self.0
            .text_bodies()
            .filter(|part| part.is_text_html())
            .find_map(|part| text_of(&self.0, part))
            .map(Into::into)
    }

    /// All of a message that has no place of its own.
    pub(super) fn describe(raw: &[u8]) -> Option<Value> {
        let raw = with_readable_headers(raw);
        let mail = Mail::parse(&raw)?;
        let mut described = mail.summary();
        mail.add_details(&mut described);
        described["text"] = mail.body().into();
        Some(described)
    }

    pub(super) fn summary(&self) -> Value {
        json!({
            "subject": self.0.subject(),
            "from": people(self.0.from()).first(),
            "to": people(self.0.to()),
            "date": self.date().map(|it| it.to_rfc3339()),
            "has_attachments": self.0.attachment_count() > 0,
        })
    }

    pub(super) fn add_details(&self, summary: &mut Value) {
        for (name, address) in
            [("cc", self.0.cc()), ("bcc", self.0.bcc()), ("reply_to", self.0.reply_to())]
        {
            if address.is_some() {
                summary[name] = people(address).into();
            }
        }
        let attachments = self.0.attachments().enumerate().map(|(index, part)| {
            let name = part.attachment_name().or_else(|| part.message()?.subject());
            json!({ "index": index, "name": name, "content_type": media_type(part), "size": bytes_of(&self.0, part).len() })
        });
        summary["attachments"] = attachments.collect();
        summary["message_id"] = self.0.message_id().into();
    }

    /// It blocks.
    pub(super) fn attachment(self, index: usize, permit: &Permit) -> Result<Option<Output>> {
        let Some(part) = self.0.attachments().nth(index) else { return Ok(None) };
        let bytes = bytes_of(&self.0, part);
        if part.is_message() {
            return Ok(Mail::describe(&bytes).map(Output::json));
        } else if bytes.trim_ascii().is_empty()
            && part.headers.iter().any(|it| it.name().starts_with("X-Apple"))
        {
            return Err(Error::new(
                ErrorKind::NotFound,
                "Apple Mail keeps this attachment outside the message, in its Attachments folder",
            ));
        }
        let (name, stated) = (part.attachment_name().unwrap_or_default(), media_type(part));
        // Some programs call any attachment text.
        let content = match text_of(&self.0, part)
            .filter(|it| !it.starts_with("%PDF-") && !it.contains('\0'))
        {
            Some(text) => Content {
                bytes: text.as_bytes(),
                name,
                media_type: &format!("{stated}; charset=utf-8"),
                url: None,
            }
            .read(permit),
            None => Content { bytes: &bytes, name, media_type: &stated, url: None }.read(permit),
        };
        content.map(Some)
    }
}

fn words_of<'a>(address: Option<&'a Address<'_>>) -> impl Iterator<Item = &'a str> {
    address.into_iter().flat_map(Address::iter).flat_map(|it| [it.name(), it.address()]).flatten()
}

fn people(address: Option<&Address<'_>>) -> Vec<String> {
    let all = address.into_iter().flat_map(Address::iter);
    all.filter_map(|it| match (it.name(), it.address()) {
        (Some(name), Some(address)) => Some(format!("{name} <{address}>")),
        (name, address) => name.or(address).map(Into::into),
    })
    .collect()
}

fn media_type(part: &MessagePart<'_>) -> String {
    let stated =
        part.content_type().and_then(|it| Some(format!("{}/{}", it.ctype(), it.subtype()?)));
    stated.unwrap_or_else(|| {
        if part.is_text() { "text/plain" } else { "application/octet-stream" }.into()
    })
}

fn header_block(raw: &[u8]) -> &[u8] {
    let is_last = |at: &usize| matches!(raw[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]);
    &raw[..memchr::memchr_iter(b'\n', raw).find(is_last).unwrap_or(raw.len())]
}

/// Headers that hold a legacy encoding without saying so are put into UTF-8.
pub(super) fn with_readable_headers(raw: &[u8]) -> Cow<'_, [u8]> {
    let headers = header_block(raw);
    if str::from_utf8(headers).is_ok() && !headers.contains(&ESCAPE) {
        return raw.into();
    }

    // The body's charset is the only hint at that of the headers.
    let declared = text::charset_within(&raw[..raw.len().min(headers.len() + 2048)]);
    let declared = declared.filter(|encoding| *encoding != UTF_8 && !headers.contains(&ESCAPE));
    let (readable, ..) = text::encoding_of(headers, declared, Extent::Whole).decode(headers);
    [readable.as_bytes(), &raw[headers.len()..]].concat().into()
}

/// Thunderbird only marks a deleted message, until the folder is compacted.
pub(super) fn is_deleted(raw: &[u8]) -> bool {
    const NAME: &[u8] = b"X-Mozilla-Status: ";
    const EXPUNGED: u32 = 8;
    let start = &raw[..raw.len().min(256)];
    let at = memchr::memchr_iter(b'X', start)
        .find(|at| raw[*at..].starts_with(NAME) && (*at == 0 || raw[at - 1] == b'\n'));
    let flags = at
        .filter(|at| *at < header_block(raw).len())
        .and_then(|at| char::from(*raw.get(at + NAME.len() + 3)?).to_digit(16));
    flags.is_some_and(|it| it & EXPUNGED != 0)
}

/// Whether a file that has no telling name starts as a message does.
pub(super) fn looks_like_mail(head: &[u8]) -> bool {
    let headers = [b"\n", header_block(head)].concat().to_ascii_lowercase();
    let has = |name: &&str| memmem::find(&headers, format!("\n{name}:").as_bytes()).is_some();
    ["from", "date", "subject", "message-id", "received", "to"].into_iter().filter(has).count() >= 3
}

/// Tells one message from another, and stays the same when flags change.
pub(super) fn mark(raw: &[u8]) -> String {
    let identity = Mail::parse_headers(raw)
        .map(|mail| json!([mail.0.message_id(), mail.0.subject(), mail.time()]));
    Digest::sha256(json!(identity).to_string().as_bytes()).short()[..8].into()
}
