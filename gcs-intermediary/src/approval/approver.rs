//! How a host asks a person about a call.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use gcs_contract::Result;

use super::answer::Answer;
use super::request::ApprovalRequest;
use crate::node::Node;

/// Asks a person about one call. The call's deadline does not run meanwhile.
#[async_trait]
pub trait Approver: Send + Sync {
    /// The person's answer, or `None` for "not yet". That, like an error, leaves the call waiting.
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>>;
}

/// The right to say who answers for a person.
///
/// Only an [`Admin`](crate::Admin) makes one, and it holds only for the intermediary that was built
/// with that `Admin`.
#[derive(Clone, Debug)]
pub struct RightToAnswer(Weak<Node>);

impl RightToAnswer {
    pub(crate) fn new(node: &Arc<Node>) -> Self {
        Self(Arc::downgrade(node))
    }

    /// Anybody can build an intermediary of their own, and so get a right that is for that one.
    pub(crate) fn is_for(&self, node: &Arc<Node>) -> bool {
        std::ptr::eq(self.0.as_ptr(), Arc::as_ptr(node))
    }
}

/// An answer that was given beforehand, for use with one call.
#[async_trait]
impl Approver for Answer {
    async fn ask(&self, _: &ApprovalRequest) -> Result<Option<Answer>> {
        Ok(Some(self.clone()))
    }
}
