//! Tests of each connector, through a real intermediary.
#![cfg(test)]

#[cfg(feature = "config")]
mod config;
#[cfg(feature = "files")]
mod files;
mod fixtures;
mod native;
#[cfg(feature = "openapi")]
mod openapi;
