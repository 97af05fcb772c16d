//! Selecting from a result with a jq filter.
//!
//! `jaq` can be neither interrupted nor held to a size, so it runs in a fork.

mod patterns;

use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result};
use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::{Val, read};

use crate::base::Limits;
use crate::fork::{self, Bounds};

/// These would reach the environment, the clock, the time zone or the host's log.
const WITHHELD: [&str; 9] = [
    "debug",
    "debug_empty",
    "env",
    "halt_error",
    "localtime",
    "now",
    "stderr",
    "stderr_empty",
    "strflocaltime",
];
const NO_IMPORTS: &str = "it cannot import anything";
/// An error may quote the whole of a value.
const MAX_ERROR_CHARS: usize = 300;
/// The fork's answer ends with one of these.
const SELECTED: u8 = b'+';
const FAILED: u8 = b'-';

/// What `filter` selects of `data`, each value on a line. A single string comes as its text.
///
/// It blocks, and gives up once `is_wanted` is false. Fails if the filter does, or passes a limit.
pub(crate) fn apply(
    filter: &str,
    data: &str,
    limits: &Limits,
    is_wanted: impl Fn() -> bool,
) -> Result<String> {
    let bounds = Bounds {
        time: Duration::from_millis(limits.filter_timeout_ms),
        memory_bytes: limits.max_filter_bytes as u64,
        output_bytes: limits.max_response_bytes,
    };
    let work = || {
        let (text, mark) = match select(filter, data, limits.max_response_bytes) {
            Ok(selected) => (selected, SELECTED),
            Err(why) => (why.chars().take(MAX_ERROR_CHARS).collect(), FAILED),
        };
        [text.as_bytes(), &[mark]].concat()
    };

    let mut answer = fork::run(work, &bounds, is_wanted).map_err(|why| {
        let Limits { filter_timeout_ms, max_filter_bytes, max_response_bytes, .. } = limits;
        let message = format!(
            "the filter was stopped: {why} (limits.filter_timeout_ms is {filter_timeout_ms}, max_filter_bytes {max_filter_bytes}, and max_response_bytes {max_response_bytes})"
        );
        Error::new(ErrorKind::LimitExceeded, message)
    })?;

    let mark = answer.pop();
    let text = String::from_utf8_lossy(&answer).into_owned();
    if mark == Some(SELECTED) {
        Ok(text)
    } else {
        Err(Error::new(ErrorKind::InvalidArguments, text))
    }
}

fn select(code: &str, data: &str, max_bytes: usize) -> Result<String, String> {
    let filter = compile(code).map_err(|why| format!("the filter is malformed: {why}"))?;
    let mut lines = String::new();
    let mut only = None;

    for input in inputs(data) {
        let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
        for output in filter.id.run((context, input)) {
            let value = output.map_err(|stop| match stop.get_err() {
                Ok(error) => failure(&error.to_string()),
                Err(_) => "the filter halted".to_owned(),
            })?;
            if !has_only_text_keys(&value) {
                return Err(
                    "the filter failed: an object's key must be a string; use tostring".into()
                );
            }

            if !lines.is_empty() {
                lines.push('\n');
            }
            only = lines.is_empty().then(|| value.clone());
            lines += &value.to_string();
            if lines.len() > max_bytes {
                return Ok(lines);
            }
        }
    }

    Ok(match only {
        Some(Val::TStr(text)) if !text.is_empty() => String::from_utf8_lossy(&text).into_owned(),
        _ => lines,
    })
}

fn failure(why: &str) -> String {
    let advice = if why.contains("cannot use null") || why.contains("cannot index null") {
        ". Unlike in jq, null cannot be sliced or assigned into, so give it a default with //"
    } else if why.ends_with(".0") || why.ends_with(".0 as integer") {
        ". Unlike in jq, a quotient needs floor before it is an index"
    } else {
        ""
    };
    format!("the filter failed: {why:.150}{advice}")
}

/// jaq allows any value as a key, and would write what is no JSON.
fn has_only_text_keys(value: &Val) -> bool {
    match value {
        Val::Arr(items) => items.iter().all(has_only_text_keys),
        Val::Obj(members) => members
            .iter()
            .all(|(key, member)| matches!(key, Val::TStr(_)) && has_only_text_keys(member)),
        _ => true,
    }
}

/// The JSON values in `data`, or else its text as one string.
fn inputs(data: &str) -> Vec<Val> {
    let parsing = || read::parse_many(data.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    let values = data.trim_start().starts_with(['[', '{']).then(parsing).flatten();
    values.unwrap_or_else(|| vec![Val::from(data.to_owned())])
}

fn compile(code: &str) -> Result<Filter<JustLut<Val>>, String> {
    let like_jq =
        load::parse(include_str!("like_jq.jq"), |parser| parser.defs()).unwrap_or_default();
    let definitions =
        jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(like_jq);
    let loader = Loader::new(definitions.filter(|definition| !WITHHELD.contains(&definition.name)));
    let arena = Arena::default();
    let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| {
        errors.first().map(|(_, error)| syntax_error(error)).unwrap_or_default()
    })?;
    if load::import(&modules, |_| Err(String::new())).is_err() {
        return Err(NO_IMPORTS.into());
    }

    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let kept =
        functions.filter(|(name, ..)| !WITHHELD.contains(name) && !patterns::NAMES.contains(name));
    let compiler = Compiler::default().with_funs(kept.chain(patterns::functions()));
    compiler.compile(modules).map_err(|errors| {
        let first = errors.iter().flat_map(|(_, undefined)| undefined).next();
        first
            .map(|(name, kind)| format!("there is no {} {name}", kind.as_str()))
            .unwrap_or_default()
    })
}

fn syntax_error(error: &load::Error<&str>) -> String {
    let expected = match error {
        load::Error::Lex(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
        load::Error::Parse(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
        load::Error::Io(_) => None,
    };

    match expected {
        Some((what, "")) => format!("expected {what} at its end"),
        Some((what, at)) => format!("expected {what} at `{at:.40}`"),
        None => NO_IMPORTS.into(),
    }
}
