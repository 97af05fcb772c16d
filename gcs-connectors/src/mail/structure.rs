//! Splits a message into its parts. A forwarded message is one part, to be split when it is wanted.

use std::sync::LazyLock;

use mail_parser::{HeaderName, Message, MessageParser, PartType};

/// Google Takeout puts all mail in one file, and its folders in this header.
pub(super) const LABELS: &str = "X-Gmail-Labels";

/// It leaves transfer encodings to us. It would decode attachments that nobody wants, and recurse
/// without bound into an encoded message.
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    let parser = MessageParser::new()
        .with_minimal_headers()
        .with_message_ids()
        .header_address(HeaderName::Bcc)
        .header_text(LABELS);
    parser.ignore_header(HeaderName::ContentTransferEncoding).default_header_ignore()
});

pub(super) fn headers(raw: &[u8]) -> Option<Message<'_>> {
    PARSER.parse_headers(raw)
}

pub(super) fn parts(raw: &[u8]) -> Option<Message<'_>> {
    let wrappers = forwarded_wrappers(raw);
    if wrappers.is_empty() {
        return PARSER.parse(raw).map(with_empty_forwards);
    }

    // At a boundary the library leaves only one of the two messages that end there, and takes the
    // next part for more of the other. So it gets a copy in which that header has another name.
    let mut renamed = raw.to_vec();
    for at in wrappers {
        renamed[at] = b'X';
    }
    let message = with_empty_forwards(PARSER.parse(&renamed)?).into_owned();
    Some(Message { raw_message: raw.into(), ..message })
}

/// Where a forwarded message's `Content-Type` says that its whole body is another message. Mailing
/// lists wrap mail in this way.
fn forwarded_wrappers(raw: &[u8]) -> Vec<usize> {
    let mut found = Vec::new();
    // A forwarded message's headers follow an empty line, and a part's follow a boundary.
    let mut follows_empty_line = false;

    for line_end in memchr::memchr_iter(b'\n', raw) {
        let next = &raw[line_end + 1..];
        if next.starts_with(b"\n") || next.starts_with(b"\r\n") {
            follows_empty_line = true;
        } else if next.starts_with(b"--") {
            follows_empty_line = false;
        } else if follows_empty_line && is_type_of_message(next) {
            found.push(line_end + 1);
        }
    }
    found
}

fn is_type_of_message(mut header: &[u8]) -> bool {
    for word in ["content-type", ":", "message"] {
        match header.split_at_checked(word.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(word.as_bytes()) => {
                header = rest.trim_ascii_start();
            }
            _ => return false,
        }
    }
    true
}

/// Drops what forwarded messages hold, one part at a time, since they can nest deeper than any stack.
fn with_empty_forwards(mut message: Message<'_>) -> Message<'_> {
    let mut nested = Vec::new();
    for part in &mut message.parts {
        if let PartType::Message(forwarded) = &mut part.body {
            nested.extend(std::mem::take(forwarded).parts);
        }
    }

    while let Some(part) = nested.pop() {
        if let PartType::Message(forwarded) = part.body {
            nested.extend(forwarded.parts);
        }
    }
    message
}
