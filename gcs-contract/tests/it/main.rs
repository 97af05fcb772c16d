//! Tests of the vocabulary.
#![cfg(test)]

mod addresses;
mod fixtures;
mod hashing;
mod labels;
mod schemas;
mod signatures;
mod validation;
