//! Passing on what a provider says while its call runs. The session is labelled first, as for a result.

use std::pin::pin;

use gcs_contract::Result;

use super::journey::{Journey, Planned};
use crate::attendant::Notice;
use crate::events::Event;
use crate::lending::{Aside, Asides, Delivered};

impl Journey {
    /// Runs `work`, and meanwhile passes on its asides. All are passed on before this returns.
    pub(super) async fn relaying<T>(
        &self,
        work: impl Future<Output = T>,
        planned: &Planned,
        asides: &Asides,
    ) -> T {
        let mut work = pin!(work);
        let done = loop {
            let aside = tokio::select! {
                biased;
                done = &mut work => break done,
                aside = asides.next() => aside,
            };

            // The work goes on meanwhile, and its end must not cut a write to the store short.
            let mut passing = Box::pin(self.pass_on(aside, planned));
            tokio::select! {
                () = &mut passing => {}
                done = &mut work => {
                    passing.await;
                    break done;
                }
            }
        };

        for aside in asides.take_all() {
            Box::pin(self.pass_on(aside, planned)).await;
        }
        done
    }

    /// If the session cannot be labelled, a notice is dropped and a question is declined.
    async fn pass_on(&self, aside: Aside, planned: &Planned) {
        if self.label_for_aside(planned, aside.is_flagged).await.is_err() {
            return;
        }

        let notice = match aside.delivered {
            Delivered::Notice(notice) => notice,
            Delivered::Question(leave_to_ask) => return leave_to_ask.send(()).unwrap_or(()),
        };
        if let Notice::Progress(progress) = &notice {
            self.tenant.events.emit(|| Event::Progress {
                request_id: self.claims.call.request_id.clone(),
                tool_call_id: self.claims.call.tool_call_id.clone(),
                progress: progress.clone(),
            });
        }
        if let Some(attendant) = &self.attendant {
            attendant.notice(notice);
        }
    }

    async fn label_for_aside(&self, planned: &Planned, is_flagged: bool) -> Result<()> {
        let later = self.later_verdict(planned).await?;
        self.label_session(later.as_ref().unwrap_or(&planned.verdict), is_flagged).await
    }
}
