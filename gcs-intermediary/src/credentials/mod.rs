//! Who somebody is: the credentials that requests carry to providers, and the tokens that callers
//! bring.
//!
//! The store holds references and terms, never a secret. Those are with the host's secret source.

mod bearer_tokens;
mod broker;
mod keeping;
pub(crate) mod oauth;
mod record;
mod services;

pub(crate) use bearer_tokens::TokenVerifier;
pub use bearer_tokens::{AuthRequest, Authenticator, TokenRecord, Tokens};
pub(crate) use broker::{Broker, CredentialRequest};
pub(crate) use keeping::{revoke_credential, save_credential};
pub(crate) use record::read_credentials;
pub use record::{CredentialRecord, CredentialTerms, SecretKeeping};
pub(crate) use services::CredentialServices;
