//! What the host plugged in, shared by every tenant.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, PublicKey, Result, Signer};
use gcs_policy::PolicyEngine;

use crate::approval::Approver;
use crate::clock::Clock;
use crate::limits::Limits;
use crate::network::NetworkSettings;
use crate::sandbox::Sandbox;
use crate::sanitize::Detectors;
use crate::secrets::SecretSource;
use crate::store::{AuthenticatedStore, Store};

pub(crate) struct Services {
    pub(crate) store: Arc<dyn Store>,
    /// The same store, for the checks that it has beyond the trait.
    pub(crate) authenticated: Arc<AuthenticatedStore>,
    /// A lock on the home that is held for as long as the store is open.
    pub(crate) _presence: Option<Arc<std::fs::File>>,
    pub(crate) policy: Arc<dyn PolicyEngine>,
    pub(crate) detectors: Detectors,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) secrets: Arc<dyn SecretSource>,
    pub(crate) login_advice: Option<String>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) signer: Arc<dyn Signer>,
    pub(crate) node_id: String,
    /// The keys whose log records are believed: this node's first.
    pub(crate) node_keys: Vec<PublicKey>,
    /// The keys whose reviews are believed.
    pub(crate) approver_keys: Vec<PublicKey>,
    /// Tokens by their stored bytes, whose signature then needs no second check.
    pub(crate) verified_tokens: dashmap::DashMap<Vec<u8>, crate::token_record::TokenRecord>,
    pub(crate) limits: Limits,
    pub(crate) is_draining: std::sync::atomic::AtomicBool,
    #[cfg_attr(not(feature = "sockets"), expect(dead_code, reason = "only connections read it"))]
    pub(crate) network: NetworkSettings,
    pub(crate) sandbox: Option<Arc<dyn Sandbox>>,
    /// The baseline that every child gets.
    #[cfg_attr(not(feature = "process"), expect(dead_code, reason = "only children read it"))]
    pub(crate) environment: BTreeMap<String, OsString>,
    #[cfg_attr(not(feature = "process"), expect(dead_code, reason = "only children read it"))]
    pub(crate) fetch_environment: BTreeMap<String, OsString>,
    #[cfg_attr(not(feature = "process"), expect(dead_code, reason = "only children read it"))]
    pub(crate) parser: Option<Vec<String>>,
    /// Canonical paths of folders that are never lent.
    pub(crate) protected: Vec<PathBuf>,
}

/// `N` random bytes in hex.
pub(crate) fn random_hex<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorKind::Internal, format!("the system gave no random bytes: {error}"))
    })?;
    Ok(hex::encode(bytes))
}
