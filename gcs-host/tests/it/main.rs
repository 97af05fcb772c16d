//! Tests of what a host does with a home, its settings and its policies.
#![cfg(test)]

#[cfg(feature = "config")]
mod config;
mod fixtures;
#[cfg(feature = "sqlite")]
mod home;
#[cfg(all(feature = "files", feature = "host"))]
mod host;
#[cfg(all(feature = "host", feature = "import"))]
mod import;
#[cfg(feature = "import")]
mod import_clients;
#[cfg(feature = "cedar")]
mod policy_folder;
#[cfg(all(feature = "files", feature = "host", feature = "openapi"))]
mod review;
#[cfg(all(feature = "files", feature = "openapi", feature = "scripts", unix))]
mod toolbox;
