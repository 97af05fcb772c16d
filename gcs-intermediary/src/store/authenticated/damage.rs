//! The errors of a store that cannot be trusted.

use gcs_contract::{Error, ErrorKind};

pub(super) fn behind_its_mark() -> Error {
    damaged(
        "it is older than this node has seen it, so it was emptied, cut or put back from a copy",
    )
}

pub(super) fn damaged(why: &str) -> Error {
    Error::new(ErrorKind::StoreDamaged, format!("the store cannot be trusted: {why}"))
}
