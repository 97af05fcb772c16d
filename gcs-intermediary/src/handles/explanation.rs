//! Saying, of a program's failure, what its sandbox had refused it.

use std::sync::Arc;
use std::time::Instant;

use gcs_contract::{Error, ErrorCode, ErrorKind, RefusedAction, SandboxRefusal};
use serde_json::Value;

use super::loan::Loan;
use crate::sandbox::{Advice, Refusals};

const SEARCHED_BYTES: usize = 4096;
const MAX_SEARCHED_ARGUMENTS: usize = 8;

impl Loan {
    /// Where the sandbox notes what it refuses the programs that this loan starts.
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub(super) fn refusals(&self) -> Arc<Refusals> {
        let user = self.caller().map(|caller| caller.user.clone());
        Arc::clone(self.lender.refusals.lock().entry(user).or_default())
    }

    /// The refusals that may be why something that began at `start` ended with `complaint`.
    pub(crate) fn refusals_behind(&self, start: Instant, complaint: &str) -> Vec<SandboxRefusal> {
        let logs = self.refusal_logs().into_iter();
        let mut found = logs.map(|log| log.explaining(start, complaint));
        self.without_secrets(found.find(|refusals| !refusals.is_empty()).unwrap_or_default())
    }

    /// Many servers report a failure as an ordinary `result`. These are the refusals that may be
    /// behind such a one.
    pub(crate) fn refusals_despite(&self, start: Instant, result: &str) -> Vec<SandboxRefusal> {
        let logs = self.refusal_logs().into_iter();
        self.without_secrets(logs.flat_map(|log| log.reported_in(start, result)).collect())
    }

    /// What to say of the files in the program's own folders that a call's arguments or `result` name.
    pub(crate) fn private_file_notes(&self, arguments: &Value, result: &str) -> Vec<String> {
        let mut logs = self.refusal_logs();
        logs.retain(|log| log.private_files.has_any_since(self.began));
        if logs.is_empty() {
            return Vec::new();
        }

        let start_of = |text: &str| text[..text.floor_char_boundary(SEARCHED_BYTES)].to_owned();
        let strings = arguments
            .as_object()
            .into_iter()
            .flat_map(|members| members.values().filter_map(Value::as_str));
        let texts: Vec<_> =
            strings.take(MAX_SEARCHED_ARGUMENTS).chain([result]).map(start_of).collect();
        logs.iter().flat_map(|log| log.private_files.notes(self.began, &texts.join("\n"))).collect()
    }

    /// The hosts that were refused since `start`, whether or not anything failed.
    pub(crate) fn hosts_refused(&self, start: Instant) -> Vec<SandboxRefusal> {
        let logs = self.refusal_logs().into_iter();
        self.without_secrets(logs.flat_map(|log| log.hosts_since(start)).collect())
    }

    /// `error`, from something that began at `start`, with what the sandbox has to do with it.
    pub(crate) fn explain(&self, error: Error, start: Instant) -> Error {
        let programs = &self.lender.record.authority.programs;
        let is_the_programs = matches!(
            error.kind(),
            ErrorKind::Provider | ErrorKind::Unavailable | ErrorKind::Timeout
        );
        if !is_the_programs || !programs.values().any(|program| program.sandboxed) {
            return error;
        }

        let refusals = self.refusals_behind(start, error.message());
        let mut causes: Vec<_> = refusals.iter().map(ToString::to_string).collect();
        if causes.is_empty() {
            causes.extend(Advice::on(error.message()).map(|advice| advice.text.to_owned()));
        }

        let complaint = error.message().to_owned();
        let message =
            [complaint.clone()].into_iter().chain(causes).collect::<Vec<_>>().join("\n  ");
        with_cause(error.with_message(message), refusals, &complaint)
    }

    /// The caller's own, and that of the programs which all users share.
    fn refusal_logs(&self) -> Vec<Arc<Refusals>> {
        let logs = self.lender.refusals.lock();
        let own = self.caller().and_then(|caller| logs.get(&Some(caller.user.clone())));
        own.into_iter().chain(logs.get(&None)).cloned().collect()
    }

    /// A program may put its secret into a path or a host's name.
    fn without_secrets(&self, mut refusals: Vec<SandboxRefusal>) -> Vec<SandboxRefusal> {
        refusals.retain(|refusal| {
            let mut cleaned = refusal.subject.clone();
            self.sanitizer().string(&mut cleaned);
            cleaned == refusal.subject
        });
        refusals
    }
}

/// Gives `error` the refusals, and the code by which a host knows which settings may mend it.
pub(crate) fn with_cause(error: Error, refusals: Vec<SandboxRefusal>, complaint: &str) -> Error {
    let code = match refusals.first().map(|refusal| refusal.action) {
        Some(RefusedAction::Read | RefusedAction::Write | RefusedAction::Reconfigure) => {
            Some(ErrorCode::SandboxFiles)
        }
        Some(_) => Some(ErrorCode::SandboxNetwork),
        None => Advice::on(complaint).and_then(|advice| advice.code),
    };

    match code {
        Some(code) => error.with_code(code).with_refusals(refusals),
        None => error,
    }
}
