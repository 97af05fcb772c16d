//! What one call was cleared to do.

use std::sync::Arc;

use gcs_contract::{CallSubject, MandateId, Plan};
use serde_json::Value;

use super::attendant::Attendant;
use super::deadline::Deadline;
use super::side_messages::SideMessages;
use crate::approval::ApprovedContract;
use crate::base::{OpenSpan, Turn};

/// The terms of one call. Each try at the call has a loan of its own under these same terms.
pub(crate) struct CallTerms {
    pub(crate) subject: CallSubject,
    /// The mandates that fence the call or allow it, without those that only let data flow.
    pub(crate) made_under: Vec<MandateId>,
    pub(crate) contract: Arc<ApprovedContract>,
    pub(crate) arguments: Arc<Value>,
    pub(crate) plan: Arc<Plan>,
    pub(crate) deadline: Deadline,
    pub(crate) turn: Arc<Turn>,
    pub(crate) page_bytes: usize,
    pub(crate) side_messages: SideMessages,
    /// The span of the provider's work, if the host traces calls.
    pub(crate) span: Option<Box<OpenSpan>>,
    /// How much of the provider's log is wanted, if anybody hears it.
    pub(crate) log_level: Option<String>,
    /// Who may answer the provider's questions.
    pub(crate) respondent: Option<Arc<dyn Attendant>>,
    /// Whether what the detectors flag is removed, and not only reported.
    pub(crate) removes_flagged: bool,
}
