//! SQLite's mathematical functions, which its usual builds have and the one that we link lacks.

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

type OfOne = fn(f64) -> f64;
type OfTwo = fn(f64, f64) -> f64;

const OF_ONE: [(&str, OfOne); 20] = [
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |number| positive(number).ln()),
    ("log", |number| positive(number).log10()),
    ("log10", |number| positive(number).log10()),
    ("log2", |number| positive(number).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];
const OF_TWO: [(&str, OfTwo); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, number| positive(number).ln() / positive(positive(base).ln())),
    ("mod", |dividend, divisor| dividend % divisor),
    ("pow", f64::powf),
    ("power", f64::powf),
];
const ROUNDING: [(&str, OfOne); 4] =
    [("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

/// Each gives NULL for what is no number, and SQLite makes NULL of a result that is none.
pub(super) fn add_functions(database: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;

    database.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))?;
    for (name, function) in OF_ONE {
        database.create_scalar_function(name, 1, flags, move |call| {
            Ok(number(call, 0).map(function))
        })?;
    }
    for (name, function) in OF_TWO {
        database.create_scalar_function(name, 2, flags, move |call| {
            Ok(number(call, 0).zip(number(call, 1)).map(|(first, second)| function(first, second)))
        })?;
    }
    for (name, function) in ROUNDING {
        database.create_scalar_function(name, 1, flags, move |call| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(Value::Integer(whole)),
            _ => Ok(number(call, 0).map(function).into()),
        })?;
    }
    Ok(())
}

fn number(call: &Context<'_>, at: usize) -> Option<f64> {
    match call.get_raw(at) {
        ValueRef::Integer(whole) => Some(whole as f64),
        ValueRef::Real(number) => Some(number),
        ValueRef::Text(text) => str::from_utf8(text).ok()?.trim().parse().ok(),
        _ => None,
    }
}

fn positive(number: f64) -> f64 {
    if number > 0.0 { number } else { f64::NAN }
}
