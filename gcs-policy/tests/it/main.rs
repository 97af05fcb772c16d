//! Tests of the default policy, the rule for flows, and the matching of grants.
#![cfg(test)]

mod defaults;
mod flows;
mod grants;
