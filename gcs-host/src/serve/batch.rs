//! Several messages in one list, as clients of 2025-03-26 may send them. Their answers go back in one too.

use std::collections::HashSet;

use rmcp::ErrorData;
use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde_json::value::RawValue;

use super::line_writer::Line;
use super::message;
use super::settings::ServeSettings;

const MAX_MESSAGES: usize = 64;

pub(super) fn is_batch(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"[")
}

/// The messages in a batch. Fails if it is no list, is empty, or has too many.
pub(super) fn split<'a>(
    bytes: &'a [u8],
    settings: &ServeSettings,
) -> Result<Vec<&'a [u8]>, ErrorData> {
    message::check_structure(bytes, settings)?;
    let members: Vec<&RawValue> =
        serde_json::from_slice(bytes).map_err(|error| message::explain(&error))?;

    if !(1..=MAX_MESSAGES).contains(&members.len()) {
        let why = format!("a batch has from 1 to {MAX_MESSAGES} messages");
        return Err(ErrorData::invalid_request(why, None));
    }
    Ok(members.into_iter().map(|member| member.get().as_bytes()).collect())
}

/// The batches of one connection that still lack an answer.
#[derive(Default)]
pub(super) struct OpenBatches(Vec<OpenBatch>);

struct OpenBatch {
    awaited: HashSet<RequestId>,
    answers: Vec<ServerJsonRpcMessage>,
}

impl OpenBatches {
    /// `refusals` answer the members that could not be read.
    pub(super) fn open(
        &mut self,
        awaited: HashSet<RequestId>,
        refusals: Vec<ServerJsonRpcMessage>,
    ) -> Option<Line> {
        self.0.push(OpenBatch { awaited, answers: refusals });
        self.close_if_answered(self.0.len() - 1)
    }

    /// The line to write for `message`. There is none if it waits for the rest of its batch.
    pub(super) fn line_for(&mut self, message: ServerJsonRpcMessage) -> Option<Line> {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let Some(index) = answered.and_then(|id| self.stop_awaiting(id)) else {
            return Some(Line::One(Box::new(message)));
        };

        self.0[index].answers.push(message);
        self.close_if_answered(index)
    }

    /// A cancelled request gets no answer, so the rest of its batch must not wait for one.
    pub(super) fn cancel(&mut self, id: &RequestId) -> Option<Line> {
        let index = self.stop_awaiting(id)?;
        self.close_if_answered(index)
    }

    fn stop_awaiting(&mut self, id: &RequestId) -> Option<usize> {
        self.0.iter_mut().position(|batch| batch.awaited.remove(id))
    }

    fn close_if_answered(&mut self, index: usize) -> Option<Line> {
        if !self.0[index].awaited.is_empty() {
            return None;
        }

        let answers = self.0.remove(index).answers;
        (!answers.is_empty()).then_some(Line::Batch(answers))
    }
}
