//! The search index of a person's files, mail or notes.
//!
//! It only rules files out. What it leaves is read and searched as it would be without an index, and
//! so is every file whose present version it does not know. So an answer is never stale, and losing
//! the index costs only time.

mod database;
mod file_search;
mod handle;
mod location;
mod tokens;

pub(crate) use file_search::{FileSearch, Searchable};
pub(crate) use handle::{Addition, Index, Timing, View, key_of};
pub(crate) use tokens::{Field, Filter, Tokens};
