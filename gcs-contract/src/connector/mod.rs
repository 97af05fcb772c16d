//! What an administrator configures for a connector: its provider, the most that it may reach, this
//! machine's folders, credentials and programs, and corrections to what it proposes.
//!
//! Contracts are checked against these records. This folder imports `base` and `privacy`.

pub(crate) mod authority;
pub(crate) mod correction;
pub(crate) mod credential;
pub(crate) mod folder;
pub(crate) mod program;
pub mod protected_files;
pub(crate) mod record;
