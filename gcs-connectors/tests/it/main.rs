//! Tests of each connector, through a real intermediary.
#![cfg(test)]

#[cfg(feature = "config")]
mod config;
#[cfg(feature = "files")]
mod files;
mod fixtures;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(feature = "grpc")]
mod grpc;
mod native;
#[cfg(feature = "openapi")]
mod openapi;
