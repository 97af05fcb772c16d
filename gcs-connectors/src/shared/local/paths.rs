//! Paths within a connector's folder.

use gcs_contract::{Error, ErrorKind, Result};

/// The path as a plan names it: relative, with no `.` or empty parts. Fails if it leaves the folder.
pub(crate) fn normalise_path(path: &str) -> Result<String> {
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() };
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();

    // A slash alone is taken for the folder itself.
    let is_absolute = path.starts_with('/') && !parts.is_empty();
    if is_absolute || parts.contains(&"..") {
        let message =
            "a path is relative to the connector's folder, and cannot start with / or contain ..";
        return Err(Error::new(ErrorKind::OutOfBounds, message));
    }
    Ok(parts.join("/"))
}

/// Whether `path` has one of the `extensions`, in any letter case.
pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let Some(dot) = memchr::memrchr(b'.', path.as_bytes()) else { return false };
    let own = &path.as_bytes()[dot + 1..];
    extensions.iter().any(|extension| extension.as_bytes().eq_ignore_ascii_case(own))
}
