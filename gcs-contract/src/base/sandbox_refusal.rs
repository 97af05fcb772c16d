//! What a sandbox refused a program, and the setting that would allow it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that a program tried, and its sandbox did not let it do.
///
/// The program chose the path or the host. It is a reason to ask a person, and never one to allow.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub struct SandboxRefusal {
    /// What it tried to do.
    pub action: RefusedAction,
    /// The path, or the host as [`Destination::host`](crate::Destination::host) reads it.
    pub subject: String,
    /// The folder, file or host to allow, unless none can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<String>,
}

/// What a program tried to do. Each has one setting that allows it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusedAction {
    /// To reach a host: `sandbox.hosts`.
    Connect,
    /// To reach an allowed host whose address is not public: `allow_private_network`.
    ConnectInward,
    /// To send its credential without encryption: `allow_plain_http`.
    SendPlain,
    /// To change a file from which other programs take what they run: `sandbox.write`.
    Reconfigure,
    /// To change a file or a folder: `sandbox.write`.
    Write,
    /// To read or run a file, or to list a folder: `sandbox.read`.
    Read,
}

impl SandboxRefusal {
    /// A refusal that ends once `subject` itself is allowed.
    pub fn new(action: RefusedAction, subject: impl Into<String>) -> Self {
        let subject = subject.into();
        Self { action, allow: Some(subject.clone()), subject }
    }

    /// What was refused, without the remedy.
    pub fn what(&self) -> String {
        let subject = &self.subject;
        match self.action {
            RefusedAction::Connect => format!("to connect to {subject}"),
            RefusedAction::ConnectInward => {
                format!("to connect to {subject}, which has no public address")
            }
            RefusedAction::SendPlain => format!("to send a credential to {subject} unencrypted"),
            RefusedAction::Reconfigure => {
                format!("to change {subject}, from which other programs take what they run")
            }
            RefusedAction::Write => format!("to change {subject}"),
            RefusedAction::Read => format!("to read {subject}"),
        }
    }
}

impl fmt::Display for SandboxRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sandbox did not allow the program {}", self.what())?;
        let Some(allow) = &self.allow else { return Ok(()) };

        let list = match self.action {
            RefusedAction::ConnectInward => return f.write_str(" (allow_private_network would)"),
            RefusedAction::SendPlain => return f.write_str(" (allow_plain_http would)"),
            RefusedAction::Connect => "hosts",
            RefusedAction::Reconfigure | RefusedAction::Write => "write",
            RefusedAction::Read => "read",
        };
        write!(f, " ({allow:?} in sandbox.{list} would)")
    }
}
