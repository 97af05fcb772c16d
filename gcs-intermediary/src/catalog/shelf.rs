//! The tools as they were last listed.

use std::sync::{Arc, OnceLock, Weak};

use gcs_contract::CapabilityContract;

use super::attachment::Attachment;
use super::groups::Groups;
use crate::model::{Index, Tool};

/// The approved contracts as they stood at one revision.
#[derive(Default)]
pub(super) struct Offering {
    pub(super) revision: Option<u64>,
    /// Another connector of the same name may have other resources, so these are compared too.
    pub(super) connectors: Vec<Weak<Attachment>>,
    pub(super) groups: Arc<Groups>,
    pub(super) shelf: Arc<Shelf>,
}

#[derive(Default)]
pub(super) struct Shelf {
    /// Each tool, with the equivalent contracts of which a caller needs one.
    pub(super) tools: Vec<(Tool, Vec<Arc<CapabilityContract>>)>,
    pub(super) index: OnceLock<Index>,
}
