//! Tests of the command, as a person or a script runs it.
#![cfg(test)]

mod apis;
mod audit;
mod bridges;
mod calls;
mod conformance;
mod console;
#[cfg(unix)]
mod crashes;
mod credentials;
mod drift;
mod faults;
mod fixtures;
#[cfg(target_os = "linux")]
mod gitea;
mod home;
mod import;
mod lasting;
mod local;
mod login;
mod mandates;
#[cfg(unix)]
mod manual;
mod mcp;
#[cfg(unix)]
mod nodes;
mod outside;
mod policy;
#[cfg(unix)]
mod prompt;
mod review;
mod review_groups;
mod routing;
mod safe_defaults;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
#[cfg(target_os = "linux")]
mod stored_homes;
#[cfg(target_os = "linux")]
mod together;
mod wasm;
