//! The command's own options for mending an error. The library's messages name only settings.

use gcs_capability::host::SandboxRefusal;
use gcs_capability::{ConnectorId, Error, ErrorCode, ErrorKind};

use crate::format::sandbox::option_for;

pub(crate) const RESTORE: &str = "put back a backup (`gcs restore FILE`), or accept the store as it is (`gcs store restore`); \
    if other nodes share it, first trust their keys (`gcs store trust`)";

/// For a sandboxed program that fails in a way that does not show what it lacks.
pub(crate) const SANDBOX: &str = "the program runs in a sandbox; if it needs more, add it with \
    --allow-read DIR, --allow-write DIR, --allow-host HOST, --max-memory MIB or --max-processes N";

/// The option that may mend `error`. `connector` is the one that it is about, if that is added.
pub(crate) fn on(error: &Error, connector: Option<&ConnectorId>) -> Option<String> {
    if error.kind() == ErrorKind::SandboxUnavailable {
        return Some("to run the program unconfined, add it with --no-sandbox".into());
    }
    if !error.refusals().is_empty() {
        let lines: Vec<_> =
            error.refusals().iter().map(|refusal| on_refusal(refusal, connector)).collect();
        return Some(lines.join("\n"));
    }

    let (wanted, options) = match error.code()? {
        ErrorCode::SandboxNetwork => ("a host", "--allow-host HOST"),
        ErrorCode::SandboxFiles => ("a folder", "--allow-read DIR or --allow-write DIR"),
        ErrorCode::SandboxMemory => ("more memory", "--max-memory MIB"),
        ErrorCode::SandboxBounds => {
            ("more", "--max-memory MIB, --max-processes N or --max-disk MIB")
        }
        ErrorCode::FolderNotGiven => return Some("give the folder with --folder NAME=DIR".into()),
        _ => return None,
    };
    Some(format!("if it needs {wanted}: {}", giving(options, connector)))
}

pub(crate) fn on_refusal(refusal: &SandboxRefusal, connector: Option<&ConnectorId>) -> String {
    let what = refusal.what();
    match option_for(refusal) {
        Some(option) => format!("To allow it {what}:\n  {}", giving(&option, connector)),
        None => format!(
            "No option allows it {what}. That would take a folder such as /tmp, or one that \
             overlaps the home of gcs; have it use another."
        ),
    }
}

fn giving(options: &str, connector: Option<&ConnectorId>) -> String {
    match connector {
        Some(name) => format!("gcs allow {name} {options}"),
        None => format!("add it with {options}"),
    }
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
