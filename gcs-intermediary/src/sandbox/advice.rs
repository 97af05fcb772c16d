//! Guessing from a confined program's complaint which setting it lacks, where no refusal was seen.

use gcs_contract::ErrorCode;

/// A program's last words say why it failed, and the rest may be long.
const EXAMINED_BYTES: usize = 8192;

const ABOUT_A_BROWSER: &[&str] = &["no usable sandbox", "sandboxing failed", "suid sandbox helper"];
const ABOUT_THE_NETWORK: &[&str] = &[
    "eafnosupport",
    "address family not supported",
    "getaddrinfo",
    "eai_again",
    "name resolution",
    "resolve host",
    "network is unreachable",
    "fetch failed",
    "dns error",
];
const ABOUT_A_FILE: &[&str] = &[
    "eacces",
    "permission denied",
    "eperm",
    "operation not permitted",
    "access denied",
    "no module named",
    "cannot find module",
    "not a git repository",
];
const ABOUT_MEMORY: &[&str] =
    &["memoryerror", "out of memory", "cannot allocate", "memory allocation"];

/// A setting whose lack would explain a failure, for a host and for a person.
#[derive(Clone, Copy)]
pub(crate) struct Advice {
    pub(crate) code: Option<ErrorCode>,
    pub(crate) text: &'static str,
}

impl Advice {
    /// The advice for what a confined program printed, if the sandbox may be the cause.
    pub(crate) fn on(complaint: &str) -> Option<Self> {
        let start = complaint.floor_char_boundary(complaint.len().saturating_sub(EXAMINED_BYTES));
        let complaint = complaint[start..].to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));

        let (code, text) = if mentions(ABOUT_A_BROWSER) {
            (
                None,
                "a browser cannot make its own sandbox within this one; give it its --no-sandbox",
            )
        } else if mentions(ABOUT_THE_NETWORK) {
            (Some(ErrorCode::SandboxNetwork), "the sandbox allows only the hosts in sandbox.hosts")
        } else if mentions(ABOUT_A_FILE) {
            let text =
                "the sandbox may not allow that file; sandbox.read or sandbox.write adds a folder";
            (Some(ErrorCode::SandboxFiles), text)
        } else if mentions(ABOUT_MEMORY) {
            let text = "the sandbox limits memory; sandbox.max_memory_mib raises the limit";
            (Some(ErrorCode::SandboxMemory), text)
        } else {
            return None;
        };
        Some(Self { code, text })
    }
}
