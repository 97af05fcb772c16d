//! Passing on what a provider says while its call runs. The session is labelled first, as for a
//! result.

use std::pin::pin;

use gcs_contract::Result;

use crate::base::Event;
use crate::call::gates::labels::{current_verdict, label_session};
use crate::call::gates::policy::Judged;
use crate::call::state::Call;
use crate::handles::{CallTerms, Content, Notice, SideMessage};

pub(super) struct Relay<'a> {
    pub(super) call: &'a Call,
    pub(super) judged: &'a Judged,
    pub(super) terms: &'a CallTerms,
}

impl Relay<'_> {
    /// Runs `work`, and meanwhile passes on its side messages. All are passed on before this
    /// returns.
    pub(super) async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let messages = &self.terms.side_messages;
        let mut work = pin!(work);

        let done = loop {
            let message = tokio::select! {
                biased;
                done = &mut work => break done,
                message = messages.next() => message,
            };

            // The work goes on meanwhile, and its end must not cut a write to the store short.
            let mut passing = Box::pin(self.pass_on(message));
            tokio::select! {
                () = &mut passing => {}
                done = &mut work => {
                    passing.await;
                    break done;
                }
            }
        };

        for message in messages.take_all() {
            Box::pin(self.pass_on(message)).await;
        }
        done
    }

    /// If the session cannot be labelled, a notice is dropped and a question is declined.
    async fn pass_on(&self, message: SideMessage) {
        if self.label(message.is_flagged).await.is_err() {
            return;
        }

        match message.content {
            Content::Notice(notice) => self.notify(notice),
            // The connector may have stopped waiting.
            Content::Question(may_ask) => may_ask.send(()).unwrap_or(()),
        }
    }

    async fn label(&self, is_flagged: bool) -> Result<()> {
        let verdict = current_verdict(self.call, self.judged).await?;
        label_session(self.call, self.judged, &verdict, is_flagged).await
    }

    fn notify(&self, notice: Notice) {
        if let Notice::Progress(progress) = &notice {
            self.call.tenant.events.emit(|| Event::Progress {
                request_id: self.terms.subject.request_id.clone(),
                tool_call_id: self.terms.subject.tool_call_id.clone(),
                progress: progress.clone(),
            });
        }
        if let Some(attendant) = self.call.answering.attendant() {
            attendant.notice(notice);
        }
    }
}
