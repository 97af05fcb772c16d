//! The building blocks of every record: errors, ids, addresses, hashes, canonical JSON and
//! signatures.
//!
//! What belongs here knows nothing of connectors, contracts or calls, and imports no other folder.
//! A small term that two folders share, such as an operation's class, belongs here too.

pub mod canonical;
pub(crate) mod destination;
pub(crate) mod digest;
pub(crate) mod encoding;
pub(crate) mod enum_of_words;
pub(crate) mod error;
pub(crate) mod finding;
pub(crate) mod format_version;
mod host;
pub(crate) mod id;
pub mod json;
#[doc(hidden)]
pub mod json_text;
pub(crate) mod object_hasher;
pub(crate) mod operation;
pub(crate) mod pattern;
pub(crate) mod reach;
pub(crate) mod route;
pub(crate) mod sandbox_refusal;
pub(crate) mod sealed;
pub(crate) mod signing;
