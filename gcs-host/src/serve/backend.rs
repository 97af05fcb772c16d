//! What every connection of one server works with.

use std::sync::Arc;

use gcs_intermediary::{RightToAnswer, ToolIntermediary};

use super::settings::ServeSettings;

#[derive(Clone)]
pub(super) struct Backend {
    pub(super) tools: Arc<dyn ToolIntermediary>,
    pub(super) settings: Arc<ServeSettings>,
    /// Present if clients are trusted to put forms to a person.
    pub(super) right_to_answer: Option<RightToAnswer>,
}
