//! The smaller parts of what a [`Store`](crate::Store) is given and gives.

pub use gcs_intermediary::{Copied, Expect, RecordWrite, Trim};
