//! The variables that tell a program of its proxy, and whom to trust.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use gcs_contract::Result;

use super::profile::{Allowed, Profile};
use super::support::unavailable;
use crate::sandbox::proxy;

const PROXIES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];

/// Each names a file of authorities, for OpenSSL and Go, Node, Python, curl, git and others.
const BUNDLES: [&str; 10] = [
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "HTTPLIB2_CA_CERTS",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// Where Debian, Fedora, SUSE and Alpine keep the system's authorities.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Sets `name` unless the program's own settings do.
pub(super) fn set_default(command: &mut Command, name: &str, value: impl AsRef<OsStr>) {
    if !command.get_envs().any(|(given, value)| given == name && value.is_some()) {
        command.env(name, value);
    }
}

/// Sets the variables, and writes the file of authorities that they name into `folder`.
pub(super) fn for_network(
    command: &mut Command,
    profile: &mut Profile,
    folder: &Path,
) -> Result<()> {
    if profile.proxy.is_some() {
        for name in PROXIES {
            set_default(command, name, format!("http://{}:{}", proxy::ADDRESS, proxy::PORT));
        }
        // A program may have servers of its own there. Those that are named it reaches anyway.
        for name in ["NO_PROXY", "no_proxy"] {
            set_default(command, name, "localhost,127.0.0.1,::1");
        }
    }

    let own = profile.proxy.as_ref().and_then(|proxy| proxy.authority_pem());
    let is_online = profile.has_network || profile.needs_proxy;
    let has_more = !profile.certificates.is_empty() || !profile.extra_roots.is_empty();
    if own.is_none() && !(has_more && is_online) {
        return Ok(());
    }

    let system = SYSTEM_BUNDLES.iter().map(Path::new).find(|file| file.is_file());
    let mut files: Vec<_> = profile.certificates.iter().map(|file| &**file).chain(system).collect();
    files.sort();
    files.dedup();

    let mut bundle: Vec<_> =
        files.into_iter().filter_map(|file| std::fs::read(file).ok()).collect();
    bundle.push(profile.extra_roots.clone());
    bundle.extend(own.map(Into::into));
    let file = folder.join("certificates.pem");
    std::fs::write(&file, bundle.join(&b'\n')).map_err(unavailable)?;

    // Where the proxy answers for a host, a program that trusted only its own list could not reach it.
    for name in BUNDLES {
        if own.is_some() {
            command.env(name, &file);
        } else {
            set_default(command, name, &file);
        }
    }
    profile.allowed.push(Allowed { path: file, is_writable: false });
    Ok(())
}
