//! A signature as the GCS runtime writes it.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::canonical;
use crate::base::encoding::wire_string;
use crate::base::error::{Error, Result};
use crate::base::sealed::bad_signature;
use crate::base::signing::{PublicKey, Signature, Signer, SigningDomain};

/// An Ed25519 signature, written `ed25519:<Base64>`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RuntimeSignature(pub Signature);

impl RuntimeSignature {
    /// Signs the canonical JSON of `fields`.
    pub(super) fn of(
        domain: SigningDomain,
        fields: &impl Serialize,
        signer: &dyn Signer,
    ) -> Result<Self> {
        signer.sign(&domain.message(&canonical::to_vec(fields)?)).map(Self)
    }

    /// Fails unless `key` signed all that `record` has besides its member `name`, which is this.
    pub(super) fn verify_in(
        self,
        domain: SigningDomain,
        record: &impl Serialize,
        name: &str,
        key: &PublicKey,
    ) -> Result<()> {
        let mut fields = members_of(record)?;
        fields.remove(name);
        key.verifies(domain, &canonical::to_vec(&fields)?, &self.0)
            .then_some(())
            .ok_or_else(bad_signature)
    }
}

pub(super) fn members_of(record: &impl Serialize) -> Result<Map<String, Value>> {
    match serde_json::to_value(record) {
        Ok(Value::Object(members)) => Ok(members),
        _ => Err(Error::invalid("it is not a JSON object")),
    }
}

impl fmt::Display for RuntimeSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ed25519:{}", STANDARD.encode(self.0.to_bytes()))
    }
}

impl FromStr for RuntimeSignature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = text.strip_prefix("ed25519:").and_then(|encoded| STANDARD.decode(encoded).ok());
        let bytes = bytes.and_then(|bytes| bytes.try_into().ok());

        let malformed =
            || Error::invalid("a signature is `ed25519:` and 64 bytes in padded Base64");
        Ok(Self(Signature::from_bytes(bytes.ok_or_else(malformed)?)))
    }
}

wire_string!(RuntimeSignature, "^ed25519:[A-Za-z0-9+/]{86}==$");
