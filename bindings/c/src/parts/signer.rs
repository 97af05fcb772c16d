//! A key that the host keeps.

use gcs_capability::audit::SigningDomain;
use gcs_capability::{Error, ErrorKind, PublicKey, Result, Signature, Signer};

use crate::foreign::callbacks::Signing;

pub(crate) struct HostSigner {
    signing: Signing,
    key: PublicKey,
}

impl HostSigner {
    /// Fails unless the callback signs with `key`. All that was stored would otherwise be void.
    pub(crate) fn new(signing: Signing, key: PublicKey) -> Result<Self> {
        let signer = Self { signing, key };
        // No record is empty, so this signature vouches for nothing.
        let trial = signer.sign(&SigningDomain::Mark.message(b""))?;

        if !key.verifies(SigningDomain::Mark, b"", &trial) {
            return Err(Error::invalid("the callback sign does not sign with public_key"));
        }
        Ok(signer)
    }
}

impl Signer for HostSigner {
    fn public_key(&self) -> PublicKey {
        self.key
    }

    fn sign(&self, message: &[u8]) -> Result<Signature> {
        let signature = self.signing.sign(message).map(Signature::from_bytes);
        signature.ok_or_else(|| Error::new(ErrorKind::Internal, "the host's key did not sign"))
    }
}
