//! Tests of the vocabulary.
#![cfg(test)]

mod addresses;
mod costly_schemas;
mod fixtures;
mod flows;
mod hashing;
mod labels;
mod routes;
mod schemas;
mod signatures;
mod validation;
