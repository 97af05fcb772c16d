//! Hashing an object's canonical JSON member by member, so that a large one is not copied.

use std::io::{BufWriter, Write};

use serde::Serialize;

use super::canonical;
use super::digest::Digest;
use super::error::{Error, Result};

/// BLAKE3 is fastest on several chunks at once.
const BUFFER_BYTES: usize = 16 * 1024;

/// Members must come in canonical order, with names that need no escapes.
pub(crate) struct ObjectHasher {
    hasher: BufWriter<blake3::Hasher>,
    separator: u8,
}

impl ObjectHasher {
    pub(crate) fn new() -> Self {
        let hasher = BufWriter::with_capacity(BUFFER_BYTES, blake3::Hasher::new());
        Self { hasher, separator: b'{' }
    }

    pub(crate) fn member(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.canonical(name, &canonical::to_vec(value)?)
    }

    pub(crate) fn canonical(&mut self, name: &str, json: &[u8]) -> Result<()> {
        self.name(name)?;
        self.write(json)
    }

    /// A string has only one form in `serde_json`, and that is canonical.
    pub(crate) fn text(&mut self, name: &str, text: &str) -> Result<()> {
        self.name(name)?;
        serde_json::to_writer(&mut self.hasher, text).map_err(failed)
    }

    pub(crate) fn finish(mut self) -> Result<Digest> {
        self.write(b"}")?;
        Ok(Digest::of_hasher(&self.hasher.into_inner().map_err(failed)?))
    }

    fn name(&mut self, name: &str) -> Result<()> {
        let separator = std::mem::replace(&mut self.separator, b',');
        self.write(&[separator, b'"'])?;
        self.write(name.as_bytes())?;
        self.write(b"\":")
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.write_all(bytes).map_err(failed)
    }
}

fn failed(error: impl ToString) -> Error {
    Error::invalid(error.to_string())
}
