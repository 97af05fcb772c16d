//! Tests of the default policy, the rule for flows, the matching of mandates, and stakes.
#![cfg(test)]

mod calls;
mod defaults;
mod flows;
mod mandate_properties;
mod mandates;
mod stakes;
