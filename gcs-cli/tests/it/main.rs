//! Tests of the command, as a person or a script runs it.
#![cfg(test)]

mod audit;
mod calls;
mod fixtures;
mod home;
mod mcp;
#[cfg(unix)]
mod prompt;
mod review;
