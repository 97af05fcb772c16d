//! The file in which vectors outlast a process. It is a cache: whatever goes wrong, they are made again.
//!
//! Each record is a key, a number of dimensions, the vector, and a checksum.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use gcs_contract::Digest;

/// Beyond this, most of it is of contracts that are long gone.
const MAX_BYTES: u64 = 512 << 20;

pub(super) fn read(path: &Path) -> Vec<(u64, Vec<f32>)> {
    let is_too_large = path.metadata().is_ok_and(|file| file.len() > MAX_BYTES);
    let bytes = if is_too_large { Vec::new() } else { std::fs::read(path).unwrap_or_default() };

    let mut rest = &bytes[..];
    let records = Vec::from_iter(std::iter::from_fn(|| next_record(&mut rest)));

    // What follows a torn record could never be read.
    if is_too_large || !rest.is_empty() {
        let whole_bytes = (bytes.len() - rest.len()) as u64;
        let _ = File::options().write(true).open(path).and_then(|file| file.set_len(whole_bytes));
    }
    records
}

pub(super) fn append(path: &Path, records: &[(u64, Vec<f32>)]) -> io::Result<()> {
    let mut bytes = Vec::new();
    for (key, vector) in records {
        let start = bytes.len();
        bytes.extend(key.to_le_bytes());
        bytes.extend((vector.len() as u32).to_le_bytes());
        bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
        bytes.extend(checksum(&bytes[start..]));
    }

    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::options().append(true).create(true).open(path)?.write_all(&bytes)
}

fn next_record(bytes: &mut &[u8]) -> Option<(u64, Vec<f32>)> {
    let (key, rest) = bytes.split_first_chunk()?;
    let (dimensions, rest) = rest.split_first_chunk()?;
    let (numbers, rest) =
        rest.split_at_checked((u32::from_le_bytes(*dimensions) as usize).checked_mul(4)?)?;
    let (stated, rest) = rest.split_first_chunk::<8>()?;
    if *stated != checksum(&bytes[..bytes.len() - rest.len() - stated.len()]) {
        return None;
    }

    *bytes = rest;
    let vector = numbers.as_chunks().0.iter().map(|number| f32::from_le_bytes(*number)).collect();
    Some((u64::from_le_bytes(*key), vector))
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    Digest::blake3(bytes).to_u64().to_le_bytes()
}
