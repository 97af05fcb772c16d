//! The command's own options for mending an error. The library's messages name only settings.

use gcs_capability::{Error, ErrorCode, ErrorKind};

pub(crate) const RESTORE: &str = "trust the key of any other node on this store (`gcs store trust`); \
    or put back a backup, or accept the store as it is (`gcs store restore [FILE]`)";

/// For a sandboxed program that fails in a way that does not show what it lacks.
pub(crate) const SANDBOX: &str = "the program runs in a sandbox; if it needs more, add it with \
    --allow-read DIR, --allow-write DIR, --allow-network, --max-memory MIB or --max-processes N";

/// The option that may mend `error`.
pub(crate) fn on(error: &Error) -> Option<&'static str> {
    if error.kind() == ErrorKind::SandboxUnavailable {
        return Some("to run the program unconfined, add it with --no-sandbox");
    }

    Some(match error.code()? {
        ErrorCode::SandboxNetwork => {
            "to allow the network, set sandbox.network in gcs.toml and run `gcs refresh`; \
             `gcs add` takes --allow-network"
        }
        ErrorCode::SandboxFiles => {
            "to allow a folder, list it under sandbox.read or sandbox.write in gcs.toml and run \
             `gcs refresh`; `gcs add` takes --allow-read DIR or --allow-write DIR"
        }
        ErrorCode::SandboxMemory => {
            "to allow more memory, set sandbox.max_memory_mib in gcs.toml and run `gcs refresh`; \
             `gcs add` takes --max-memory MIB"
        }
        ErrorCode::FolderNotGiven => "give the folder with --folder NAME=DIR",
        _ => return None,
    })
}

/// `error`, from keeping a secret, with the option that does without a keychain if that is the
/// cause.
pub(crate) fn for_secret(error: Error) -> Error {
    if error.code() != Some(ErrorCode::KeychainUnusable) {
        return error;
    }

    let message = format!(
        "{error}; with --secret-store file, it is kept unencrypted in a file that only you can read"
    );
    error.with_message(message)
}
