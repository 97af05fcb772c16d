//! What every connection of one server works with.

use std::sync::Arc;

use gcs_intermediary::{RightToAnswer, SpanSink};

use super::settings::ServeSettings;
use super::shares::Shares;
use crate::toolbox::Toolbox;

#[derive(Clone)]
pub(super) struct Backend {
    pub(super) toolbox: Toolbox,
    pub(super) settings: Arc<ServeSettings>,
    /// Present if clients are trusted to put forms to a person.
    pub(super) right_to_answer: Option<RightToAnswer>,
    /// Whether each caller has shown a token. Otherwise it is whoever the host says.
    pub(super) is_authenticated: bool,
    pub(super) is_over_http: bool,
    pub(super) spans: Option<Arc<dyn SpanSink>>,
    /// A call goes on when its client hangs up, so calls are counted apart from connections.
    pub(super) calls: Arc<Shares>,
}
