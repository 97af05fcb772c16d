//! Hashes that carry the name of their algorithm.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use crate::base::canonical;
use crate::base::encoding::{read_hex, wire_string, write_hex};
use crate::base::error::{Error, Result};

/// A hash, written `sha256:<hex>` for contracts and `blake3:<hex>` for payloads and the log.
///
/// ```
/// use gcs_contract::Digest;
/// use serde_json::json;
///
/// let digest = Digest::sha256_of(&json!({ "b": 1.0, "a": true }))?;
/// assert_eq!(digest, Digest::sha256(br#"{"a":true,"b":1}"#));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest {
    algorithm: Algorithm,
    bytes: [u8; 32],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Algorithm {
    Sha256,
    Blake3,
}

impl Algorithm {
    fn prefix(self) -> &'static str {
        match self {
            Self::Sha256 => "sha256:",
            Self::Blake3 => "blake3:",
        }
    }
}

impl Digest {
    /// The SHA-256 hash of `bytes`.
    pub fn sha256(bytes: &[u8]) -> Self {
        Self { algorithm: Algorithm::Sha256, bytes: Sha256::digest(bytes).into() }
    }

    /// The SHA-256 hash of `parts` one after another.
    pub fn sha256_of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let hasher = parts.into_iter().fold(Sha256::new(), Sha256::chain_update);
        Self { algorithm: Algorithm::Sha256, bytes: hasher.finalize().into() }
    }

    /// The BLAKE3 hash of `bytes`.
    pub fn blake3(bytes: &[u8]) -> Self {
        Self { algorithm: Algorithm::Blake3, bytes: blake3::hash(bytes).into() }
    }

    /// The BLAKE3 hash of `parts` one after another.
    pub fn blake3_of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part);
        }
        Self::of_hasher(&hasher)
    }

    pub(super) fn of_hasher(hasher: &blake3::Hasher) -> Self {
        Self { algorithm: Algorithm::Blake3, bytes: hasher.finalize().into() }
    }

    pub(crate) fn bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    /// The SHA-256 hash of a value's canonical JSON. Fails if the value is not JSON.
    pub fn sha256_of<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        Ok(Self::sha256(&canonical::to_vec(value)?))
    }

    /// The BLAKE3 hash of a value's canonical JSON. Fails if the value is not JSON.
    pub fn blake3_of<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        Ok(Self::blake3(&canonical::to_vec(value)?))
    }

    /// The BLAKE3 hash, keyed with `key`, of this hash's 32 bytes.
    pub(crate) fn keyed(&self, key: &[u8; 32]) -> Self {
        Self { algorithm: Algorithm::Blake3, bytes: blake3::keyed_hash(key, &self.bytes).into() }
    }

    pub(crate) fn is_sha256(&self) -> bool {
        self.algorithm == Algorithm::Sha256
    }

    /// The first eight bytes, as the key of a table.
    #[doc(hidden)]
    pub fn to_u64(&self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|at| self.bytes[at]))
    }

    /// The first twelve hex digits, for tables and for telling names apart.
    pub fn short(&self) -> String {
        hex::encode(&self.bytes[..6])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_hex(f, self.algorithm.prefix(), &self.bytes)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        for algorithm in [Algorithm::Sha256, Algorithm::Blake3] {
            if let Some(bytes) = read_hex(text, algorithm.prefix()) {
                return Ok(Self { algorithm, bytes });
            }
        }
        Err(Error::invalid("a hash is `sha256:` or `blake3:` and 64 lower-case hex digits"))
    }
}

wire_string!(Digest, "^(sha256|blake3):[0-9a-f]{64}$");
