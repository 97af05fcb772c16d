//! Tests of the command, as a person or a script runs it.
#![cfg(test)]

mod alerts;
mod apis;
mod audit;
mod audit_list;
#[cfg(unix)]
mod backup;
mod bridge_answers;
mod bridges;
mod calls;
mod conformance;
mod console;
#[cfg(unix)]
mod crashes;
mod credentials;
#[cfg(unix)]
mod doctor;
mod drift;
mod faults;
mod fixtures;
#[cfg(target_os = "linux")]
mod gitea;
mod home;
mod import;
#[cfg(target_os = "linux")]
mod killed_writes;
mod lasting;
mod lifecycle;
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
mod project;
mod prompt;
mod providers;
mod review;
mod review_groups;
mod routing;
mod safe_defaults;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
#[cfg(target_os = "linux")]
mod stored_homes;
mod team;
mod telemetry;
#[cfg(target_os = "linux")]
mod together;
mod undo;
mod wasm;
