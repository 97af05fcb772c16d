//! A server that several people share: signing in, their own accounts, and secrets that all nodes read.

mod accounts;
mod exchange;
mod provider;
mod secrets;
mod sign_ins;
mod vault;

pub use accounts::{Account, Accounts};
pub(crate) use secrets::TeamSecrets;
pub use sign_ins::{BegunSignIn, Member, Team};
