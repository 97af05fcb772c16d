//! Skipping quickly over the text that needs no cleaning.

/// The characters other than printable ASCII, tabs and line feeds, with their places.
pub(super) fn unusual(text: &str) -> impl Iterator<Item = (usize, char)> {
    const CHUNK: usize = 32;
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    // Without an early exit, a chunk's bytes are checked in parallel.
    let chunks = text.as_bytes().chunks(CHUNK).enumerate();
    chunks
        .filter(move |(_, chunk)| !chunk.iter().fold(true, |all, &byte| all & is_plain(byte)))
        .flat_map(move |(number, chunk)| {
            let odd = chunk.iter().zip(number * CHUNK..).filter(move |(byte, _)| !is_plain(**byte));
            odd.filter_map(|(_, at)| Some((at, text.get(at..)?.chars().next()?)))
        })
}
