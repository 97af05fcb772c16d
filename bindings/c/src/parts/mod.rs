//! The library's traits, each on one of the host's callbacks.

mod approver;
mod capabilities;
pub(crate) mod questions;
mod sandbox;
mod secrets;
mod signer;
mod store;

pub(crate) use approver::{HostApprover, waiting_call};
pub(crate) use capabilities::{Declared, HostConnector};
pub(crate) use sandbox::HostSandbox;
pub(crate) use secrets::HostSecrets;
pub(crate) use signer::HostSigner;
pub(crate) use store::HostStore;
