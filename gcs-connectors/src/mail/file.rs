//! A file with mail in it, in whatever form its program wrote it.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};

use encoding_rs::{Encoding, UTF_8};
use gcs_contract::{Error, Result};

use super::layout::is_message_by_name;
use super::{mbox, message};
use crate::shared::local::{LocalCall, unreadable};
use crate::shared::text;

const SNIFFED_BYTES: u64 = 16 << 10;

trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

pub(super) struct MailFile {
    file: Box<dyn Seekable>,
    pub(super) is_mbox: bool,
    /// Where the mail in it starts.
    start: u64,
    is_apple: bool,
    is_of_patches: bool,
}

impl MailFile {
    /// `None` if its content is not mail.
    pub(super) fn new(call: &LocalCall<'_>, path: &str) -> Result<Option<Self>> {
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
            is_of_patches: mbox::starts_patch(rest),
        })
    }

    /// Shows `visit` the first `cap` bytes of each message that starts in `range`, with its offset.
    pub(super) fn each(
        &mut self,
        range: Range<u64>,
        cap: usize,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> std::io::Result<()> {
        if self.is_mbox {
            return mbox::split(
                &mut self.file,
                self.start,
                self.is_of_patches,
                range,
                cap,
                |offset, framed| visit(offset, mbox::content(framed)),
            );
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

pub(super) fn no_mail() -> Error {
    Error::invalid("it is no mail message or mailbox")
}
