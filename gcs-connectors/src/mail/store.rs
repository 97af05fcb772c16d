//! Where the messages are, and going through all of them.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use encoding_rs::{Encoding, UTF_8};
use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::FolderEntry;
use serde_json::Value;

use super::mbox;
use super::message::{self, Mail};
use crate::shared::local::{
    LocalCall, SkippedFiles, all_files, has_extension, normalise_path, not_found, unreadable,
};
use crate::shared::text;

/// How much of one message a search looks at.
const MAX_SCANNED_BYTES: usize = 8 << 20;
/// How much of an mbox one thread takes at a time.
const SHARE_BYTES: u64 = 32 << 20;
const MAX_THREADS: usize = 4;
const SNIFFED_BYTES: u64 = 16 << 10;

/// A file with mail in it.
pub(super) struct Source {
    pub(super) path: String,
    pub(super) folder: String,
    shares: u64,
}

pub(super) struct Store<'a> {
    call: &'a LocalCall<'a>,
    pub(super) sources: Vec<Source>,
}

impl<'a> Store<'a> {
    pub(super) fn open(call: &'a LocalCall<'a>, skipped: &mut SkippedFiles) -> Result<Self> {
        let (is_alone, mut sources) = (!call.folder.entry("")?.is_folder, Vec::new());
        for FolderEntry { path, size, .. } in all_files(call, skipped, narrow)? {
            let is_mbox = skipped.try_read(&path, || match size {
                0 => Ok(None),
                _ if is_message_by_name(&path) && size < SHARE_BYTES => Ok(Some(false)),
                _ => match MailFile::new(call, &path)? {
                    None if is_alone || has_extension(&path, &["mbox", "mbx"]) => Err(no_mail()),
                    opened => Ok(opened.map(|it| it.is_mbox)),
                },
            })?;
            let Some(is_mbox) = is_mbox else { continue };
            let shares = if is_mbox { size.div_ceil(SHARE_BYTES) } else { 1 };
            sources.push(Source { folder: folder_of(&path, is_mbox), path, shares });
        }
        Ok(Self { call, sources })
    }

    /// Shows `visit` each message with its offset, on a few threads that each have a copy of `state`.
    pub(super) fn scan<'s, S: Clone + Send>(
        &'s self,
        skipped: &mut SkippedFiles,
        state: S,
        visit: impl Fn(&mut S, &'s Source, u64, &[u8]) + Sync,
    ) -> Result<Vec<S>> {
        let shares =
            self.sources.iter().flat_map(|source| (0..source.shares).map(move |at| (source, at)));
        let (shares, next): (Vec<_>, _) = (shares.collect(), AtomicUsize::new(0));
        let work = |mut state: S| {
            let mut skipped = SkippedFiles::default();
            while let Some(&(source, at)) = shares.get(next.fetch_add(1, Ordering::Relaxed)) {
                let end = if at + 1 == source.shares { u64::MAX } else { (at + 1) * SHARE_BYTES };
                skipped.try_read(&source.path, || {
                    self.scan_share(source, at * SHARE_BYTES..end, |offset, raw| {
                        visit(&mut state, source, offset, raw)
                    })
                })?;
            }
            Ok::<_, Error>((state, skipped))
        };
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS)
            .min(shares.len());
        let finished: Vec<_> = std::thread::scope(|scope| {
            let start = |_| {
                let (state, work) = (state.clone(), &work);
                std::thread::Builder::new().spawn_scoped(scope, move || work(state)).ok()
            };
            let others: Vec<_> = (1..threads).filter_map(start).collect();
            let failed = |_| Err(Error::new(ErrorKind::Internal, "the search failed"));
            [work(state.clone())]
                .into_iter()
                .chain(others.into_iter().map(|it| it.join().unwrap_or_else(failed)))
                .collect()
        });

        let mut states = Vec::new();
        for outcome in finished {
            let (state, skipped_by_thread) = outcome?;
            skipped.merge(skipped_by_thread);
            states.push(state);
        }
        Ok(states)
    }

    fn scan_share(
        &self,
        source: &Source,
        range: Range<u64>,
        mut visit: impl FnMut(u64, &[u8]),
    ) -> Result<()> {
        let mut opened = MailFile::new(self.call, &source.path)?.ok_or_else(no_mail)?;
        let (mut outcome, mut unchecked) = (Ok(()), 0);
        let scanned = opened.each(range, MAX_SCANNED_BYTES, |offset, raw| {
            if catch_unwind(AssertUnwindSafe(|| {
                (!message::is_deleted(raw)).then(|| visit(offset, raw))
            }))
            .is_err()
            {
                outcome =
                    Err(Error::invalid(format!("the message at byte {offset} cannot be parsed")));
            }
            unchecked += raw.len();
            let is_over = unchecked > 1 << 20
                && (std::mem::take(&mut unchecked), self.call.permit.check_active()).1.is_err();
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.call.permit.check_active().and(scanned.map_err(unreadable(&source.path))).and(outcome)
    }
}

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
            raw: message::with_readable_headers(&raw).into(),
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

trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

struct MailFile {
    file: Box<dyn Seekable>,
    is_mbox: bool,
    /// Where the mail in it starts.
    start: u64,
    is_apple: bool,
}

impl MailFile {
    /// `None` if its content is not mail.
    fn new(call: &LocalCall<'_>, path: &str) -> Result<Option<Self>> {
        let (file, mut head) = (call.folder.open(path)?, Vec::new());
        (&file).take(SNIFFED_BYTES).read_to_end(&mut head).map_err(unreadable(path))?;
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        let wide = marked.filter(|encoding| *encoding != UTF_8);
        let is_old_mac = head.contains(&b'\r') && !head.trim_ascii_end().contains(&b'\n');
        if wide.is_none() && !is_old_mac {
            return Ok(Self::sniff(path, &head, Box::new(file)));
        }
        // An editor saved it again, so it is small enough to convert as a whole.
        let convert = |bytes: &[u8]| match wide {
            Some(encoding) => {
                text::with_line_feeds(encoding.decode(bytes).0).into_owned().into_bytes()
            }
            None => bytes.iter().map(|byte| if *byte == b'\r' { b'\n' } else { *byte }).collect(),
        };
        let Some(opened) = Self::sniff(path, &convert(&head), Box::new(file)) else {
            return Ok(None);
        };
        Ok(Some(Self { file: Box::new(Cursor::new(convert(&call.bytes(path)?))), ..opened }))
    }

    fn sniff(path: &str, head: &[u8], file: Box<dyn Seekable>) -> Option<Self> {
        let mut rest = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let digits = rest.iter().take_while(|it| it.is_ascii_digit()).count();
        let is_apple = digits > 0 && rest.get(digits).is_some_and(u8::is_ascii_whitespace);
        if is_apple {
            rest = rest[digits..].trim_ascii_start();
        }
        let content = mbox::content(rest);
        let is_framed = content.len() < rest.len();
        let is_mail = mbox::is_header(content)
            && (is_framed || is_message_by_name(path) || message::looks_like_mail(content));
        is_mail.then_some(Self {
            file,
            is_mbox: is_framed && !is_apple,
            start: (head.len() - rest.len()) as u64,
            is_apple,
        })
    }

    fn each(
        &mut self,
        range: Range<u64>,
        cap: usize,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> std::io::Result<()> {
        if self.is_mbox {
            return mbox::split(&mut self.file, self.start, range, cap, |offset, framed| {
                visit(offset, mbox::content(framed))
            });
        }
        let mut raw = Vec::new();
        self.file.seek(SeekFrom::Start(self.start))?;
        (&mut self.file).take(cap as u64).read_to_end(&mut raw)?;
        // Its length line no longer holds once line ends were changed; its property list is always last.
        if self.is_apple && raw.trim_ascii_end().ends_with(b"</plist>") {
            raw.truncate(memchr::memmem::rfind(&raw, b"<?xml").unwrap_or(raw.len()));
        }
        let _ = visit(0, mbox::content(&raw));
        Ok(())
    }
}

/// Whether a scan may have shown only the start of this message. Its separator line counts too.
pub(super) fn may_be_cut(raw: &[u8]) -> bool {
    raw.len() + 1024 >= MAX_SCANNED_BYTES
}

fn no_mail() -> Error {
    Error::invalid("it is no mail message or mailbox")
}

fn is_message_by_name(path: &str) -> bool {
    has_extension(path, &["eml", "emlx"]) || matches!(path.rsplit('/').nth(1), Some("cur" | "new"))
}

/// Leaves out what mail programs keep beside the mail.
fn narrow(entries: &mut Vec<FolderEntry>) {
    let name = |entry: &FolderEntry| entry.path.rsplit('/').next().unwrap_or_default().to_owned();
    let has =
        |wanted: &str| entries.iter().any(|entry| entry.path.rsplit('/').next() == Some(wanted));
    let (is_thunderbird, is_maildir, is_apple) =
        (has("prefs.js") && (has("Mail") || has("ImapMail")), has("cur"), has("Messages"));
    entries.retain(|entry| match &*name(entry) {
        name if is_thunderbird => matches!(name, "Mail" | "ImapMail"),
        "tmp" => !is_maildir,
        "Attachments" => !is_apple,
        ".git" | ".notmuch" => false,
        name => entry.is_folder || !name.starts_with('.'),
    });
}

/// The name that its owner knows the folder by.
fn folder_of(path: &str, is_mbox: bool) -> String {
    let mut parts: Vec<_> = path.split('/').collect();
    if !is_mbox {
        parts.pop();
        parts.pop_if(|it| matches!(*it, "cur" | "new"));
    }
    if let Some(last) = parts.iter().rposition(|it| has_extension(it, &["mbox"])) {
        parts.truncate(last + 1);
    }
    let is_account = parts.len() > 2 && matches!(parts[0], "Mail" | "ImapMail");
    let names = parts.iter().skip(is_account.into()).map(|part| match part.rsplit_once('.') {
        _ if part.starts_with('.') => part[1..].replace('.', "/"),
        Some((stem, _)) if has_extension(part, &["mbox", "mbx", "sbd"]) => stem.into(),
        _ => (*part).into(),
    });
    Some(names.collect::<Vec<_>>().join("/"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| "INBOX".into())
}
