//! Tests of the command, as a person or a script runs it.
#![cfg(test)]

mod audit;
mod calls;
mod drift;
mod fixtures;
mod home;
mod mcp;
#[cfg(unix)]
mod prompt;
mod review;
mod routing;
mod search;
