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
///
/// ```
/// use gcs_contract::{Ed25519Signer, Sealed, Signer, SigningDomain};
///
/// let signer = Ed25519Signer::generate()?;
/// let line = Sealed::sign(SigningDomain::Review, &["approved"], &signer)?.to_line();
///
/// let sealed = Sealed::from_line(line.as_bytes())?;
/// let keys = [signer.public_key()];
/// assert_eq!(sealed.open::<Vec<String>>(SigningDomain::Review, &keys)?, ["approved"]);
/// assert!(!sealed.is_signed_by(SigningDomain::Grant, &keys));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    record: String,
    signature: Signature,
}

impl Sealed {
    /// Signs the canonical JSON of `record`.
    ///
    /// # Errors
    ///
    /// Fails if `record` has no canonical JSON, or if the signer fails.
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
    ///
    /// # Errors
    ///
    /// Fails if the line is not an object of exactly a record and a signature.
    pub fn from_line(line: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Line {
            // The record stays text, because the signature is over the stored bytes.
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

    /// Verifies the signature, and then parses the record.
    ///
    /// # Errors
    ///
    /// Fails with `integrity` unless one of `keys` signed the record in `domain`, and with
    /// `invalid_input` if the record is not a `T`.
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
