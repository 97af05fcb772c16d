//! The key with which this node signs, and the keys that it believes.

use std::sync::Arc;

use gcs_contract::{PublicKey, Result, Sealed, Signer, SigningDomain};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone)]
pub(crate) struct NodeKeys {
    pub(crate) signer: Arc<dyn Signer>,
    /// The short form of the signer's public key, by which the log names this node.
    pub(crate) node_id: String,
    /// The name by which the GCS runtime knows this node.
    pub(crate) node_name: String,
    /// The keys whose records are believed. This node's own comes first.
    pub(crate) trusted: Vec<PublicKey>,
    /// The keys whose reviews are believed: the trusted ones, and those of people who only review.
    pub(crate) approvers: Vec<PublicKey>,
}

impl NodeKeys {
    pub(crate) fn new(
        signer: Arc<dyn Signer>,
        mut trusted: Vec<PublicKey>,
        mut approvers: Vec<PublicKey>,
    ) -> Self {
        let own = signer.public_key();
        trusted.retain(|other| *other != own);
        trusted.insert(0, own);
        approvers.insert(0, own);

        Self { signer, node_id: own.node_id(), node_name: own.node_id(), trusted, approvers }
    }

    /// Signs `record`, and returns the line that is stored.
    pub(crate) fn seal(&self, domain: SigningDomain, record: &impl Serialize) -> Result<String> {
        Ok(Sealed::sign(domain, record, &*self.signer)?.to_line())
    }

    /// Reads a stored line. Fails unless a trusted node signed it in `domain`.
    pub(crate) fn open<T: DeserializeOwned>(
        &self,
        domain: SigningDomain,
        line: &[u8],
    ) -> Result<T> {
        Sealed::from_line(line)?.open(domain, &self.trusted)
    }
}
