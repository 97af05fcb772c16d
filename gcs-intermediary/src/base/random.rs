//! Names that nobody can guess.

use gcs_contract::{Error, ErrorKind, Result};

/// `N` random bytes in hex.
pub(crate) fn random_hex<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorKind::Internal, format!("the system gave no random bytes: {error}"))
    })?;

    Ok(hex::encode(bytes))
}
