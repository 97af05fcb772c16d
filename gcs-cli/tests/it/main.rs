//! Tests of the command, as a person or a script runs it.
#![cfg(test)]

mod apis;
mod audit;
mod bridges;
mod calls;
mod credentials;
mod drift;
mod fixtures;
mod home;
mod import;
mod local;
mod login;
mod mcp;
mod outside;
mod policy;
#[cfg(unix)]
mod prompt;
mod review;
mod routing;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod wasm;
