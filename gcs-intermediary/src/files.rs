//! Reading and replacing the small files that a person keeps: settings, policies, secrets.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use gcs_contract::{Error, Result};

/// The text of `bytes` in UTF-8, or in the UTF-16 that a byte-order mark announces.
///
/// Returns `None` for anything else. It never guesses, because a misread name in a setting or a
/// policy would silently match nothing.
///
/// ```
/// use gcs_intermediary::files::decode_text;
///
/// assert_eq!(decode_text(b"\xff\xfeo\0k\0").as_deref(), Some("ok"));
/// assert_eq!(decode_text(b"caf\xe9"), None);
/// ```
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text =
        encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_length..])?;

    // UTF-16 without a mark is valid UTF-8, but for the zero in every second byte.
    (!text.contains('\0')).then_some(text)
}

/// Reads a file as [`decode_text`] does. It blocks.
///
/// Fails, and names the file, if it cannot be read or is in another encoding.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::invalid(format!("cannot read {}: {why}", path.display()))
    };

    let bytes = std::fs::read(path).map_err(|error| unreadable(&error))?;
    let text = decode_text(&bytes).ok_or_else(|| unreadable(&NOT_UTF_8))?;
    Ok(text.into_owned())
}

/// What to tell a person about a file that [`decode_text`] refuses.
pub const NOT_UTF_8: &str = "it is not UTF-8 text; save it as UTF-8";

/// Who may read a file that [`replace_file`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readers {
    /// Only its owner.
    Owner,
    /// Whoever may read this user's other new files.
    Usual,
}

/// Writes `content` to `path` so that a reader, or a crash, sees all of the old content or all of
/// the new. It blocks.
///
/// Fails, and leaves the old content, if the file's folder cannot be written.
pub fn replace_file(path: &Path, content: &[u8], readers: Readers) -> io::Result<()> {
    // Writing through a link keeps a file that lives among somebody's dotfiles where it is.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);

    let mut draft = match readers {
        Readers::Owner => tempfile::NamedTempFile::new_in(folder)?,
        Readers::Usual => {
            tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?
        }
    };
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;

    // This makes the new name last. Windows cannot open a folder, and needs no such step.
    if let Ok(folder) = File::open(folder) {
        let _ = folder.sync_all();
    }
    Ok(())
}
