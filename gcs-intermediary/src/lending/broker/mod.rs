//! Whose credential a request carries. The store holds references and terms, never a secret.

mod challenge;
mod lease;
mod record;
mod supply;
mod token;

pub(crate) use challenge::{Challenge, note_refusal};
pub(crate) use lease::Lease;
pub use record::{CredentialRecord, CredentialTerms, SecretKeeping};
pub(crate) use record::{key_of, prefix_of, read_all};
pub(crate) use supply::{Need, Supply};
#[cfg(feature = "http")]
pub(crate) use token::{Endpoint, OAuthGrant};
pub(crate) use token::{Tokens, Wire};
