//! Tests of the vocabulary.
#![cfg(test)]

mod addresses;
mod fixtures;
mod hashing;
mod schemas;
mod signatures;
mod validation;
