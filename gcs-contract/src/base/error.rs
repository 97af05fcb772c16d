//! The one error type: facts from which a caller can recover.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::enum_of_words::enum_of_words;
use crate::base::sandbox_refusal::SandboxRefusal;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

enum_of_words! {
    error: Error;

    /// Why something failed or was refused. It is also an attestation's `reason_code`.
    ErrorKind {
        /// A name, record, document or setting is malformed.
        InvalidInput = "invalid_input",
        /// The arguments do not fit the contract.
        InvalidArguments = "invalid_arguments",
        /// The thing that was named does not exist.
        NotFound = "not_found",
        /// No connector offers the capability.
        UnknownCapability = "unknown_capability",
        /// Several connectors offer the capability, and the caller named none.
        AmbiguousCapability = "ambiguous_capability",
        /// Nobody has approved the contract as it stands, or somebody rejected it.
        NotApproved = "not_approved",
        /// The contract's approval was withdrawn.
        Revoked = "revoked",
        /// A stored record does not match its hash, signature or approval.
        Integrity = "integrity",
        /// Policy, or a term of the contract, forbids the call.
        PolicyDenied = "policy_denied",
        /// Policy could not be evaluated, which counts as a denial.
        PolicyError = "policy_error",
        /// A rate limit or a budget is used up.
        BudgetExhausted = "budget_exhausted",
        /// The call lies outside the mandate that its caller carries, or that has ended.
        OutsideMandate = "outside_mandate",
        /// A person said no to this call.
        ApprovalDenied = "approval_denied",
        /// The approval is unknown, expired, spent, or was given for something else.
        ApprovalInvalid = "approval_invalid",
        /// The connector planned more than its contract allows, or departed from its plan.
        PlanViolation = "plan_violation",
        /// The address or path lies outside what was approved.
        OutOfBounds = "out_of_bounds",
        /// The contract needs a sandbox that is not there.
        SandboxUnavailable = "sandbox_unavailable",
        /// A credential is missing, expired, unusable or not the caller's.
        Credential = "credential",
        /// The provider answered that the credential is missing or insufficient.
        Unauthorized = "unauthorized",
        /// A person must first sign in to the provider, or give a secret. The message says how.
        AuthorizationNeeded = "authorization_needed",
        /// The provider answered with an error, which is in the result.
        Provider = "provider_error",
        /// The provider or connector could not be reached.
        Unavailable = "unavailable",
        /// The deadline passed.
        Timeout = "timeout",
        /// The connector has as many calls as it may have at once, or the host is shutting down.
        Overloaded = "overloaded",
        /// The host cancelled the call.
        Cancelled = "cancelled",
        /// A limit was passed. The message names the setting.
        LimitExceeded = "limit_exceeded",
        /// Somebody else changed the same thing first.
        Conflict = "conflict",
        /// The store could not read or record.
        Store = "store",
        /// The store is older than this node has seen it, or was edited without a trusted key.
        StoreDamaged = "store_damaged",
        /// This build or connector cannot do what was asked.
        Unsupported = "unsupported",
        /// A fault in a connector, a host's plug-in or this library.
        Internal = "internal",
    }
}

impl ErrorKind {
    /// Whether the store as a whole is at fault, so that skipping one item would not help.
    pub fn is_about_the_store(self) -> bool {
        matches!(self, Self::Store | Self::StoreDamaged)
    }
}

enum_of_words! {
    error: Error;

    /// The exact cause of an error, where its [`ErrorKind`] is too broad to act on.
    ///
    /// A host branches on the kind or on this, and never on a message, whose words may change.
    ErrorCode {
        /// No connector offers the capability, and the message names similar ones that may run.
        SimilarCapability = "similar_capability",
        /// The operating system's keychain is missing, locked, or refuses the entry.
        KeychainUnusable = "keychain_unusable",
        /// A confined program failed in a way that `sandbox.network` may mend.
        SandboxNetwork = "sandbox_network",
        /// A confined program failed in a way that `sandbox.read` or `sandbox.write` may mend.
        SandboxFiles = "sandbox_files",
        /// A confined program failed in a way that `sandbox.max_memory_mib` may mend.
        SandboxMemory = "sandbox_memory",
        /// A confined program was stopped at its bound on memory, processes or disk.
        SandboxBounds = "sandbox_bounds",
        /// A command ran to its end, and reported failure. What it did until then stands.
        CommandFailed = "command_failed",
        /// A WASM module needs a folder that its connector's settings do not give.
        FolderNotGiven = "folder_not_given",
    }
}

enum_of_words! {
    error: Error;

    /// How far a failed request got, which decides whether repeating it is safe.
    Delivery {
        /// Nothing reached the provider.
        NotSent = "not_sent",
        /// The provider received the request and turned it down.
        Rejected = "rejected",
        /// The request may have taken effect.
        Unknown = "unknown",
    }
}

/// What went wrong, whether the request was sent, and whether to try again.
///
/// A message never holds a secret or a provider's response body.
///
/// ```
/// use gcs_contract::{Delivery, Error, ErrorKind};
/// use std::time::Duration;
///
/// let error = Error::new(ErrorKind::Unavailable, "the server is restarting")
///     .retry_in(Duration::from_secs(2));
/// assert_eq!(error.delivery(), Delivery::NotSent);
/// assert_eq!(error.retry_after(), Some(Duration::from_secs(2)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<ErrorCode>,
    message: String,
    delivery: Delivery,
    /// Present when the same request may succeed after this many milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_after_ms: Option<u64>,
    /// What a program's sandbox refused it before it failed, with the likeliest cause first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refusals: Vec<SandboxRefusal>,
}

impl Error {
    /// An error about a request that was not sent and is not worth repeating.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            code: None,
            message: message.into(),
            delivery: Delivery::NotSent,
            retry_after_ms: None,
            refusals: Vec::new(),
        }
    }

    /// An error of kind [`ErrorKind::InvalidInput`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// An error of kind [`ErrorKind::LimitExceeded`], worded `<what> (limits.<setting> is
    /// <limit>)`.
    pub fn limit(what: &str, setting: &str, limit: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::LimitExceeded, format!("{what} (limits.{setting} is {limit})"))
    }

    /// Records the exact cause.
    #[must_use]
    pub fn with_code(mut self, code: ErrorCode) -> Self {
        self.code = Some(code);
        self
    }

    /// Says what a program's sandbox refused it before it failed.
    #[must_use]
    pub fn with_refusals(mut self, refusals: Vec<SandboxRefusal>) -> Self {
        self.refusals = refusals;
        self
    }

    /// Records how far the request got.
    #[must_use]
    pub fn with_delivery(mut self, delivery: Delivery) -> Self {
        self.delivery = delivery;
        self
    }

    /// Advises that the same request may succeed after `delay`.
    #[must_use]
    pub fn retry_in(mut self, delay: Duration) -> Self {
        self.retry_after_ms = Some(u64::try_from(delay.as_millis()).unwrap_or(u64::MAX));
        self
    }

    /// Withdraws any advice to retry.
    #[must_use]
    pub fn never_retry(mut self) -> Self {
        self.retry_after_ms = None;
        self
    }

    /// Replaces the message, and keeps the kind, code, delivery and advice on retrying.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = message.into();
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(self, context: impl std::fmt::Display) -> Self {
        let message = format!("{context}: {}", self.message);
        self.with_message(message)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The exact cause, if there is more to say than the kind.
    pub fn code(&self) -> Option<ErrorCode> {
        self.code
    }

    /// What a program's sandbox refused it before it failed, with the likeliest cause first.
    pub fn refusals(&self) -> &[SandboxRefusal] {
        &self.refusals
    }

    /// What failed, and what to do about it.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How far the request got.
    pub fn delivery(&self) -> Delivery {
        self.delivery
    }

    /// How long to wait before trying again, or `None` if that is useless or unsafe.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after_ms.map(Duration::from_millis)
    }
}
