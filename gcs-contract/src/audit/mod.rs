//! Signed evidence: attestations, the other records of the log, its hash chains, and their
//! verifier.
//!
//! Records of every released format must go on verifying, so a signature is always checked over the
//! stored bytes. No other folder imports this one.

pub(crate) mod attestation;
pub(crate) mod chain;
pub(crate) mod event;
pub(crate) mod fault;
pub(crate) mod record;
pub(crate) mod salt;
pub(crate) mod verifier;
