//! Tests of what a host does with a home, its settings and its policies.
#![cfg(test)]

#[cfg(feature = "config")]
mod config;
mod fixtures;
#[cfg(feature = "sqlite")]
mod home;
#[cfg(feature = "cedar")]
mod policy_folder;
