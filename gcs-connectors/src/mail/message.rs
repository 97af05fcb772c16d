//! One message: its headers, text and attachments.

use std::borrow::Cow;
use std::collections::HashSet;

use gcs_contract::{Digest, Error, ErrorKind, Result};
use gcs_intermediary::{Output, Permit};
use mail_parser::{Address, HeaderName, Message, MessagePart, MimeHeaders, PartType};
use memchr::memmem;
use serde_json::{Value, json};

use super::dates;
use super::decoding::{bytes_of, text_of, words_in};
use super::headers::{header_block, with_readable_headers};
use super::structure::{self, LABELS};
use crate::shared::content::Content;
use crate::shared::html;
use crate::shared::text;

/// How deep the text of forwarded messages is searched.
const MAX_FORWARDS: usize = 8;

pub(crate) struct Mail<'a>(Message<'a>);

impl<'a> Mail<'a> {
    pub(crate) fn parse(raw: &'a [u8]) -> Option<Self> {
        let mut message = structure::parts(raw)?;

        // The library takes a text that no boundary ends for an attachment.
        let is_cut_body = |at: &mut u32| {
            let part = message.parts.get(*at as usize);
            part.is_some_and(|part| {
                part.is_encoding_problem && part.is_text() && part.attachment_name().is_none()
            })
        };
        if message.text_body.is_empty()
            && let Some(body) = message.attachments.pop_if(is_cut_body)
        {
            message.text_body.push(body);
            message.html_body.push(body);
        }
        Some(Self(message))
    }

    pub(crate) fn parse_headers(raw: &'a [u8]) -> Option<Self> {
        structure::headers(raw).map(Self)
    }

    /// In seconds since the Unix epoch.
    pub(crate) fn time(&self) -> Option<i64> {
        self.date().map(|it| it.to_timestamp())
    }

    /// When it was sent, or else when it arrived.
    fn date(&self) -> Option<mail_parser::DateTime> {
        let raw = |name| self.0.header_raw(name)?.rsplit(';').next();
        let strict = self.0.date().cloned().filter(mail_parser::DateTime::is_valid);
        if strict.is_some() && raw(HeaderName::Date).is_some_and(dates::is_regular) {
            return strict;
        }

        let loose = |name| dates::loose(raw(name)?).filter(mail_parser::DateTime::is_valid);
        loose(HeaderName::Date).or(strict).or_else(|| loose(HeaderName::Received))
    }

    pub(super) fn senders(&self) -> impl Iterator<Item = &str> {
        words_of(self.0.from())
    }

    pub(super) fn recipients(&self) -> impl Iterator<Item = &str> {
        [self.0.to(), self.0.cc(), self.0.bcc()].into_iter().flat_map(words_of)
    }

    #[cfg(feature = "imap")]
    pub(crate) fn attachment_count(&self) -> usize {
        self.0.attachment_count()
    }

    /// Whether its headers announce attachments, which shows also where only its start is known.
    #[cfg(feature = "imap")]
    pub(crate) fn is_mixed(&self) -> bool {
        self.0.is_content_type("multipart", "mixed")
    }

    /// The ids of the messages before it in its conversation, and then its own.
    #[cfg(feature = "imap")]
    pub(crate) fn ancestry(&self) -> Vec<String> {
        let earlier = self.0.references().as_text_list().or(self.0.in_reply_to().as_text_list());
        let earlier = earlier.unwrap_or_default().iter().map(|id| &**id);
        earlier.chain(self.0.message_id()).map(Into::into).collect()
    }

    /// The labels that it had in Gmail.
    pub(super) fn labels(&self) -> Vec<String> {
        let listed = self.0.header(LABELS).and_then(|value| value.as_text()).unwrap_or_default();

        // A label that has a comma stands in quotes.
        let mut is_quoted = false;
        let labels = listed.split(|character| {
            is_quoted ^= character == '"';
            character == ',' && !is_quoted
        });
        let labels = labels.map(|label| label.trim().trim_matches('"').replace("\"\"", "\""));
        labels.filter(|label| !label.is_empty()).collect()
    }

    /// Its own id, and those of the first and the latest message that it answers.
    pub(crate) fn ids(&self) -> [Option<&str>; 4] {
        let references = self.0.references().as_text_list().unwrap_or_default();
        let [first, last] = [references.first(), references.last()].map(|it| it.map(|it| &**it));
        [self.0.message_id(), self.0.in_reply_to().as_text(), first, last]
            .map(|it| it.filter(|it| !it.is_empty()))
    }

    /// All that a search looks at, the cheapest first.
    pub(super) fn searched(&self, depth: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let names = self.0.attachments().filter_map(|part| self.name_of(part));
        let bodies = self.0.parts.iter().filter_map(move |part| match &part.body {
            PartType::Message(_) if depth < MAX_FORWARDS => {
                let raw = bytes_of(&self.0, part);
                let raw = with_readable_headers(&raw);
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
            .map(Cow::from)
            .chain(names.map(Cow::from))
            .chain(bodies)
    }

    /// What a person would read. HTML comes as Markdown.
    pub(crate) fn body(&self) -> String {
        let render = |parts: &[&MessagePart<'_>]| {
            let texts = parts.iter().filter_map(|part| match text_of(&self.0, part)? {
                source if part.is_text_html() => Some(
                    html::to_markdown(&source, None).unwrap_or_else(|error| format!("[{error}]")),
                ),
                plain => Some(text::with_line_feeds(plain).trim_end().into()),
            });
            let text = texts.collect::<Vec<String>>().join("\n\n");
            (!text.trim().is_empty()).then_some(text)
        };
        self.versions().iter().find_map(|parts| render(parts)).unwrap_or_default()
    }

    /// The source of the body, if that is HTML.
    pub(crate) fn html(&self) -> Option<String> {
        let [best, _] = self.versions();
        let mut pages = best.into_iter().filter(|part| part.is_text_html());
        pages.find_map(|part| text_of(&self.0, part)).map(Into::into)
    }

    /// The parts of its plain version and of its HTML version, the better version first. That is
    /// the plain one, unless it is only a stand-in that lacks much of what the other says.
    fn versions(&self) -> [Vec<&MessagePart<'_>>; 2] {
        let plain: Vec<_> = self.0.text_bodies().collect();
        let rich: Vec<_> = self.0.html_bodies().collect();
        if self.0.text_body == self.0.html_body {
            return [plain, rich];
        }

        let words_of = |parts: &[&MessagePart<'_>]| -> HashSet<String> {
            let texts = parts.iter().filter_map(|part| match text_of(&self.0, part)? {
                source if part.is_text_html() => Some(words_in(&source)),
                plain => Some(plain.into()),
            });
            let text = texts.collect::<Vec<_>>().join(" ").to_lowercase();
            let words = text.split(|character: char| !character.is_alphanumeric());
            words.filter(|word| !word.is_empty()).map(Into::into).collect()
        };
        let rich_words = words_of(&rich);
        let missing = rich_words.difference(&words_of(&plain)).count();
        if missing * 4 > rich_words.len() { [rich, plain] } else { [plain, rich] }
    }

    /// An attachment's name. A part's own headers are as sloppy as a message's.
    fn name_of(&self, part: &MessagePart<'_>) -> Option<String> {
        let headers =
            self.0.raw_message.get(part.offset_header as usize..part.offset_body as usize);
        let mended = with_readable_headers(headers?);
        let mended = structure::headers(&mended);
        let name = mended.as_ref().and_then(MimeHeaders::attachment_name);
        name.or_else(|| part.attachment_name()).map(Into::into)
    }

    /// The subject of a part that is a forwarded message.
    fn subject_of(&self, part: &MessagePart<'_>) -> Option<String> {
        let raw = part.is_message().then(|| bytes_of(&self.0, part))?;
        let raw = with_readable_headers(&raw);
        structure::headers(&raw)?.subject().map(Into::into)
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

    pub(crate) fn summary(&self) -> Value {
        let mut summary = json!({
            "subject": self.0.subject(),
            "from": people(self.0.from()).first(),
            "to": people(self.0.to()),
            "date": self.date().map(|it| it.to_rfc3339()),
            "has_attachments": self.0.attachment_count() > 0,
        });

        let labels = self.labels();
        if !labels.is_empty() {
            summary["labels"] = labels.into();
        }
        summary
    }

    pub(crate) fn add_details(&self, summary: &mut Value) {
        for (name, address) in
            [("cc", self.0.cc()), ("bcc", self.0.bcc()), ("reply_to", self.0.reply_to())]
        {
            if address.is_some() {
                summary[name] = people(address).into();
            }
        }
        let attachments = self.0.attachments().enumerate().map(|(index, part)| {
            let name = self.name_of(part).or_else(|| self.subject_of(part));
            json!({ "index": index, "name": name, "content_type": media_type(part), "size": bytes_of(&self.0, part).len() })
        });
        summary["attachments"] = attachments.collect();
        summary["message_id"] = self.0.message_id().into();
    }

    /// The attachment at `index`, or what `inner` leads to within that forwarded message. It blocks.
    pub(crate) fn attachment(
        self,
        index: usize,
        inner: &[usize],
        permit: &Permit,
    ) -> Result<Option<Output>> {
        let Some(part) = self.0.attachments().nth(index) else { return Ok(None) };
        let bytes = bytes_of(&self.0, part);
        if let Some((index, inner)) = inner.split_first() {
            let raw = with_readable_headers(&bytes);
            let forwarded =
                Mail::parse(&raw).filter(|_| part.is_message() && inner.len() < MAX_FORWARDS);
            return forwarded.map_or(Ok(None), |mail| mail.attachment(*index, inner, permit));
        }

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
        let name = &self.name_of(part).unwrap_or_default();
        let stated = media_type(part);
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
