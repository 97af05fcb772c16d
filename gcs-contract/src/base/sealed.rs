//! A signed record, kept as the very bytes that were signed.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::signing::{PublicKey, Signature, Signer, SigningDomain};
use crate::base::{canonical, json};

/// A record's canonical bytes with the signature over exactly those bytes.
///
/// It is stored and exported as one line, `{"record":…,"signature":"…"}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    record: String,
    signature: Signature,
}

impl Sealed {
    /// Signs the canonical JSON of `record`. Fails if the signer does.
    pub fn sign<T: Serialize>(
        domain: SigningDomain,
        record: &T,
        signer: &dyn Signer,
    ) -> Result<Self> {
        let record = canonical::to_string(record)?;
        let signature = signer.sign(&domain.message(record.as_bytes()))?;
        Ok(Self { record, signature })
    }

    pub(crate) fn from_parts(record: String, signature: Signature) -> Self {
        Self { record, signature }
    }

    /// Reads a line that [`Sealed::to_line`] wrote, without verifying it.
    pub fn from_line(line: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Line {
            record: Box<RawValue>,
            signature: Signature,
        }
        let Line { record, signature } = json::parse_record(line)?;
        Ok(Self { record: record.get().to_owned(), signature })
    }

    /// The line that is stored or exported, without a line end.
    pub fn to_line(&self) -> String {
        let signature = self.signature.to_string();
        ["{\"record\":", &self.record, ",\"signature\":\"", &signature, "\"}"].concat()
    }

    /// The signed text.
    pub fn record(&self) -> &str {
        &self.record
    }

    /// The signature.
    pub fn signature(&self) -> Signature {
        self.signature
    }

    /// Whether one of `keys` signed the record in `domain`.
    #[must_use]
    pub fn is_signed_by(&self, domain: SigningDomain, keys: &[PublicKey]) -> bool {
        keys.iter().any(|key| key.verifies(domain, self.record.as_bytes(), &self.signature))
    }

    /// Parses the record. Fails unless one of `keys` signed it in `domain`.
    pub fn open<T: DeserializeOwned>(
        &self,
        domain: SigningDomain,
        keys: &[PublicKey],
    ) -> Result<T> {
        if !self.is_signed_by(domain, keys) {
            return Err(bad_signature());
        }
        json::parse_record(self.record.as_bytes())
    }
}

pub(crate) fn bad_signature() -> Error {
    Error::new(
        ErrorKind::Integrity,
        "the signature does not verify: the record was changed, or another key signed it",
    )
}
