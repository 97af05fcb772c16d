//! What the types alone rule out.
#![cfg(test)]

mod road;

#[test]
fn code_outside_the_intermediary_cannot_make_a_permit_or_an_approved_contract() {
    trybuild::TestCases::new().compile_fail("attempts/*.rs");
}
