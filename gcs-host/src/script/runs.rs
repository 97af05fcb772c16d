//! The scripts that run, and those that wait for a person.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{CallStatus, Caller, Digest, Error, ErrorKind, Result, TenantId};
use gcs_intermediary::{
    CallOutcome, CallRequest, Full, Limits, Place, Quota, ScriptRun, ScriptStep, ToolIntermediary,
};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::running::{Progress, Running};

#[derive(Clone, Default)]
pub(crate) struct Scripts {
    quotas: Arc<Mutex<HashMap<TenantId, Quota>>>,
    /// By the hash of their caller and code, so that repeating a call takes its run up again.
    suspended: Arc<Mutex<HashMap<Digest, Suspended>>>,
}

struct Suspended {
    running: Box<Running>,
    _expiry: AbortOnDropHandle<()>,
}

impl Scripts {
    /// Runs `code` for the caller of `request`, or lets its suspended run go on.
    ///
    /// Fails if it cannot begin. The outcome has only what its model may be told.
    pub(crate) async fn run(
        &self,
        tools: &dyn ToolIntermediary,
        request: &CallRequest,
        code: &str,
        limits: &Limits,
    ) -> Result<CallOutcome> {
        if code.len() > limits.max_argument_bytes {
            return Err(Error::limit(
                "the script is too long",
                "max_argument_bytes",
                limits.max_argument_bytes,
            ));
        }
        // A model that repeats its code may put other white space around it.
        let code = unfenced(code);
        let key = Digest::blake3_of(&(request.caller(), code.trim()))?;

        // A dry run must not move a real one on.
        let suspended =
            (!request.is_dry_run()).then(|| self.suspended.lock().remove(&key)).flatten();
        let mut running = match suspended {
            Some(suspended) => suspended.running,
            None => {
                let place = self.take_place(request.caller(), limits)?;
                let run = ScriptRun::new(code.trim())?;
                let begun = tools.call(request.script_step(&run, ScriptStep::Begin)).await;
                if begun.status != CallStatus::Planned || request.is_dry_run() {
                    return Ok(begun);
                }
                Box::new(Running::start(run, code, place, limits).await?)
            }
        };

        let run = running.run.clone();
        let step = match running.drive(tools, request, limits).await {
            Progress::Ended { has_failed } => {
                ScriptStep::End { output: running.take_output(), has_failed }
            }
            Progress::Suspended(approval_id) => {
                self.suspend(key, running, limits);
                ScriptStep::Suspend(approval_id)
            }
        };
        Ok(tools.call(request.script_step(&run, step)).await)
    }

    fn suspend(&self, key: Digest, running: Box<Running>, limits: &Limits) {
        // The call waits for so long, and its answer then stands for as long again.
        let patience = Duration::from_millis(limits.approval_ttl_ms.min(u32::MAX.into())) * 2;
        let all = Arc::downgrade(&self.suspended);

        let expiry = tokio::spawn(async move {
            tokio::time::sleep(patience).await;
            drop(all.upgrade().and_then(|all| all.lock().remove(&key)));
        });
        self.suspended
            .lock()
            .insert(key, Suspended { running, _expiry: AbortOnDropHandle::new(expiry) });
    }

    fn take_place(&self, caller: &Caller, limits: &Limits) -> Result<Place> {
        let quota = self.quotas.lock().entry(caller.tenant.clone()).or_default().clone();
        let taken = quota.take(
            &Arc::from(&*caller.user),
            limits.max_scripts_per_tenant,
            limits.max_scripts_per_user,
        );

        taken.map_err(|full| {
            let (who, most) = match full {
                Full::ForHolder => ("user", limits.max_scripts_per_user),
                Full::ForAll => ("tenant", limits.max_scripts_per_tenant),
            };
            let message = format!("this {who} has too many scripts that run or are paused (limits.max_scripts_per_{who} is {most})");
            Error::new(ErrorKind::Overloaded, message)
        })
    }
}

/// `code` without a Markdown fence around it.
fn unfenced(code: &str) -> &str {
    let inside = code.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.and_then(|inside| inside.split_once('\n')).map_or(code, |(_language, code)| code)
}
