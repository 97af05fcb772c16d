//! How mail programs lay their folders out.

use base64::Engine;
use base64::alphabet::IMAP_MUTF7;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use encoding_rs::UTF_16BE;
use gcs_intermediary::FolderEntry;

use crate::shared::local::has_extension;

pub(super) fn is_message_by_name(path: &str) -> bool {
    // A search asks this of every file, and `rsplit` would be most of its time.
    let parent = &path.as_bytes()[..memchr::memrchr(b'/', path.as_bytes()).unwrap_or(0)];
    let is_in_maildir = matches!(
        parent,
        b"cur" | b"new" | [.., b'/', b'c', b'u', b'r'] | [.., b'/', b'n', b'e', b'w']
    );
    is_in_maildir || has_extension(path, &["eml", "emlx"])
}

/// Says of each of a folder's `entries` whether it may be mail, and not what programs keep beside it.
pub(super) fn narrow(entries: &[FolderEntry]) -> impl Fn(&FolderEntry) -> bool + use<> {
    let name_start =
        entries.first().and_then(|entry| entry.path.rfind('/')).map_or(0, |slash| slash + 1);
    let has =
        |name: &str| entries.binary_search_by_key(&name, |entry| &entry.path[name_start..]).is_ok();

    let is_thunderbird = has("prefs.js") && (has("Mail") || has("ImapMail"));
    let is_maildir = has("cur");
    let is_apple = has("Messages");
    move |entry| match &entry.path[name_start..] {
        name if is_thunderbird => matches!(name, "Mail" | "ImapMail"),
        "tmp" => !is_maildir,
        "Attachments" => !is_apple,
        ".git" | ".notmuch" => false,
        name => entry.is_folder || !name.starts_with('.'),
    }
}

/// The name that its owner knows the folder by.
pub(super) fn folder_of(path: &str, is_mbox: bool) -> String {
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
    match names.collect::<Vec<_>>().join("/") {
        name if name.is_empty() => "INBOX".into(),
        // Dovecot escapes a dot within a name, since a dot parts the levels.
        name => from_imap_name(&name).unwrap_or(name).replace("\\2e", ".").replace("\\2f", "/"),
    }
}

/// Servers keep a folder's name as IMAP sends it, in a UTF-7 of its own (RFC 3501, section 5.1.3).
/// `None` if the name is not in that form, as "R&D" is not.
fn from_imap_name(name: &str) -> Option<String> {
    let engine = GeneralPurpose::new(&IMAP_MUTF7, NO_PAD);
    let mut pieces = name.split('&');
    let mut decoded = pieces.next()?.to_owned();

    for piece in pieces {
        let (encoded, plain) = piece.split_once('-')?;
        let bytes = engine.decode(encoded).ok()?;
        let text = UTF_16BE.decode_without_bom_handling_and_without_replacement(&bytes)?;
        decoded += if encoded.is_empty() { "&" } else { &text };
        decoded += plain;
    }
    Some(decoded)
}
