//! One run of a script: what it has read, and whether it may tell its model.

use std::fmt;
use std::sync::Arc;

use gcs_contract::{ApprovalId, Caller, Digest, Label, PrivacyScope, Result, SessionLabels};
use parking_lot::Mutex;

use crate::base::random_hex;

/// The labels of one run of a script, for whoever brings an engine of their own. Clones share it.
///
/// Each of its calls is [`in_script`](crate::CallRequest::in_script). Nothing that it makes of their
/// results may reach a model, but through [`ScriptStep::End`].
#[derive(Clone)]
pub struct ScriptRun(Arc<Run>);

struct Run {
    id: String,
    code_hash: Digest,
    state: Mutex<RunState>,
}

#[derive(Clone, Default)]
pub(super) struct RunState {
    /// What it has read, beyond what its session has.
    pub(super) labels: SessionLabels,
    /// Whether some of that must not reach its model.
    pub(super) is_sealed: bool,
    /// Whether the store knows that it may have sent a mutation.
    pub(super) has_changed: bool,
}

/// What the intermediary is told of a run, with [`CallRequest::script_step`](crate::CallRequest::script_step).
#[derive(Clone)]
#[non_exhaustive]
pub enum ScriptStep {
    /// It is about to begin. This is refused, once, if an earlier run of the same code changed something
    /// and never ended.
    Begin,
    /// It goes on only once a person has answered this call of its.
    Suspend(ApprovalId),
    /// It is over. The outcome has all that its model may be told.
    End {
        /// What it returned, logged or threw.
        output: String,
        /// Whether it threw, or was stopped.
        has_failed: bool,
    },
}

impl ScriptRun {
    /// A new run of `code`. Fails if the system has no random numbers.
    pub fn new(code: &str) -> Result<Self> {
        let code_hash = Digest::blake3(code.as_bytes());
        Ok(Self(Arc::new(Run { id: random_hex::<16>()?, code_hash, state: Mutex::default() })))
    }

    /// The `script_run` of each of its attestations.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether it may have sent a mutation.
    pub fn has_changed(&self) -> bool {
        self.0.state.lock().has_changed
    }

    pub(super) fn code_hash(&self) -> Digest {
        self.0.code_hash
    }

    /// Stands for the same code in the same session, also after a restart.
    pub(super) fn identity(&self, caller: &Caller) -> Result<Digest> {
        Digest::blake3_of(&(&caller.user, &caller.workspace, &caller.session, self.0.code_hash))
    }

    pub(super) fn state(&self) -> RunState {
        self.0.state.lock().clone()
    }

    pub(super) fn note_read(&self, labels: &[Label], is_flagged: bool, is_sealed: bool) {
        let mut state = self.0.state.lock();
        state.labels.flagged |= is_flagged;

        for label in labels {
            let is_local_only = label.restrictions.privacy_scope == PrivacyScope::LocalOnly;
            state.is_sealed |= is_local_only && is_sealed;
            state.labels.add(label.clone());
        }
    }

    pub(super) fn note_change(&self) {
        self.0.state.lock().has_changed = true;
    }
}

impl fmt::Debug for ScriptRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScriptRun").field(&self.0.id).finish()
    }
}

/// The output may be private.
impl fmt::Debug for ScriptStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Begin => "Begin",
            Self::Suspend(_) => "Suspend",
            Self::End { .. } => "End",
        })
    }
}
