//! The secret that keeps a call's hashes in the log from being guessed.

use std::fmt;
use std::str::FromStr;

use crate::base::digest::Digest;
use crate::base::encoding::{read_hex, wire_string, write_hex};
use crate::base::error::{Error, Result};
use crate::base::signing::random;

/// Hides one call's hashes in the log, where short arguments could otherwise be guessed.
///
/// Only the caller gets it. With it, the caller can prove what was asked and returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt([u8; 32]);

impl Salt {
    /// A fresh salt. Fails if the operating system has no randomness to give.
    pub fn generate() -> Result<Self> {
        random().map(Self)
    }

    /// BLAKE3, keyed with the salt, of the 32 bytes of `digest`.
    pub fn apply(&self, digest: &Digest) -> Digest {
        digest.keyed(&self.0)
    }
}

impl fmt::Display for Salt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_hex(f, "", &self.0)
    }
}

impl FromStr for Salt {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        read_hex(text, "").map(Self).ok_or_else(|| Error::invalid("a salt is 64 hex digits"))
    }
}

wire_string!(Salt, "^[0-9a-f]{64}$");
