//! Turning JSON into Cedar values.
//!
//! This is done by hand, because Cedar's own JSON form would let an argument pose as an entity.

use cedar_policy::RestrictedExpression as Expression;
use serde_json::{Number, Value};

/// A Cedar decimal is a 64-bit count of ten-thousandths, so it surely holds this many characters
/// before its point, and this many digits after it.
const MAX_WHOLE_LENGTH: usize = 14;
const MAX_FRACTION_LENGTH: usize = 4;

/// What a whole number becomes. Cedar cannot compare a long with a decimal, so rules get both.
#[derive(Clone, Copy)]
pub(super) enum Integers {
    AsLongs,
    AsDecimals,
}

/// `value` as a Cedar value. Cedar has no null, so null gives `None` and is left out of sets and
/// records.
pub(super) fn to_cedar(value: &Value, integers: Integers) -> Option<Expression> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some(Expression::new_bool(*flag)),
        Value::Number(number) => Some(number_to_cedar(number, integers)),
        Value::String(text) => Some(Expression::new_string(text.clone())),
        Value::Array(items) => {
            let items = items.iter().filter_map(|item| to_cedar(item, integers));
            Some(Expression::new_set(items))
        }
        Value::Object(members) => {
            let members = members
                .iter()
                .filter_map(|(name, member)| Some((name.clone(), to_cedar(member, integers)?)));
            Expression::new_record(members).ok()
        }
    }
}

fn number_to_cedar(number: &Number, integers: Integers) -> Expression {
    let text = number.to_string();
    match (number.as_i64(), integers) {
        (Some(whole), Integers::AsLongs) => Expression::new_long(whole),
        (Some(_), Integers::AsDecimals) if text.len() <= MAX_WHOLE_LENGTH => {
            Expression::new_decimal(text + ".0")
        }
        (None, _) if fits_a_decimal(&text) => Expression::new_decimal(text),
        // Rounding could slip a number past a bound. As text, it makes the comparison an error,
        // which denies.
        _ => Expression::new_string(text),
    }
}

fn fits_a_decimal(number: &str) -> bool {
    let Some((whole, fraction)) = number.split_once('.') else { return false };
    whole.len() <= MAX_WHOLE_LENGTH
        && fraction.len() <= MAX_FRACTION_LENGTH
        && !fraction.contains('e')
}
