//! The three functions on which jaq's regular expressions stand. Its own know only ASCII.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::rc::Rc;

use fancy_regex::{Captures, Regex};
use jaq_core::data::JustLut;
use jaq_core::native::{Fun, bome, run, v};
use jaq_core::{Cv, Error, ValR};
use jaq_json::Val;

type Data = JustLut<Val>;

pub(super) const NAMES: [&str; 3] = ["matches", "split_matches", "split_"];

pub(super) fn functions() -> [Fun<Data>; 3] {
    [
        run::<Data>((NAMES[0], v(2), |call| bome(pieces(call, is_match)))),
        run::<Data>((NAMES[1], v(2), |call| bome(pieces(call, |_| true)))),
        run::<Data>((NAMES[2], v(2), |call| bome(pieces(call, |piece| !is_match(piece))))),
    ]
}

fn is_match(piece: &Val) -> bool {
    matches!(piece, Val::Arr(_))
}

/// The input as the texts between its matches, and each match as a list of its groups; those that are `wanted`.
fn pieces((mut context, input): Cv<'_, Data>, wanted: fn(&Val) -> bool) -> ValR<Val> {
    let (flags, pattern) = (context.pop_var(), context.pop_var());
    let flags = if flags == Val::Null { "" } else { text_of(&flags)? };
    let (text, pattern) = (text_of(&input)?, compile(text_of(&pattern)?, flags)?);

    let mut pieces = Vec::new();
    let (mut end, mut characters) = (0, 0);
    for found in pattern.captures_iter(text) {
        let groups = found.map_err(Error::str)?;
        let Some(whole) =
            groups.get(0).filter(|whole| !(flags.contains('n') && whole.as_str().is_empty()))
        else {
            continue;
        };

        pieces.push(Val::from(text[end..whole.start()].to_owned()));
        pieces.push(described(&pattern, &groups, text, (end, characters)));
        characters += text[end..whole.end()].chars().count();
        end = whole.end();
        if !flags.contains('g') {
            break;
        }
    }
    pieces.push(Val::from(text[end..].to_owned()));
    Ok(pieces.into_iter().filter(wanted).collect())
}

/// The pair is a place in `text`, in bytes and in characters, so that not each offset is counted from the start.
fn described(
    pattern: &Regex,
    groups: &Captures<'_, str>,
    text: &str,
    (bytes, characters): (usize, usize),
) -> Val {
    let offset_of = |at: usize| match text.get(bytes..at) {
        Some(between) => characters + between.chars().count(),
        None => text[..at].chars().count(),
    };

    let describe = |(group, name): (Option<fancy_regex::Match<'_>>, Option<&str>)| {
        let string = group.map_or("", |group| group.as_str());
        let members = [
            ("offset", group.map_or(Val::from(-1_isize), |group| offset_of(group.start()).into())),
            ("length", string.chars().count().into()),
            ("string", group.map_or(Val::Null, |_| string.to_owned().into())),
            ("name", name.map_or(Val::Null, |name| name.to_owned().into())),
        ];
        Val::obj(members.into_iter().map(|(name, value)| (name.to_owned().into(), value)).collect())
    };
    groups.iter().zip(pattern.capture_names()).map(describe).collect()
}

/// A filter's functions run for each item of a list, mostly with the same pattern.
fn compile(pattern: &str, flags: &str) -> Result<Rc<Regex>, Error<Val>> {
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
    }

    let mut source = String::new();
    for flag in flags.chars() {
        source += match flag {
            'i' => "(?i)",
            'x' => "(?x)",
            'm' => "(?m)",
            's' | 'p' => "(?s)",
            'g' | 'n' => "",
            _ => return Err(Error::str(format_args!("there is no regex flag {flag}"))),
        };
    }
    source += pattern;

    COMPILED.with_borrow_mut(|compiled| match compiled.entry(source) {
        Entry::Occupied(known) => Ok(Rc::clone(known.get())),
        Entry::Vacant(new) => {
            let pattern = Regex::new(new.key())
                .map_err(|error| Error::str(format_args!("invalid regex: {error}")))?;
            Ok(Rc::clone(new.insert(Rc::new(pattern))))
        }
    })
}

fn text_of(value: &Val) -> Result<&str, Error<Val>> {
    let text = if let Val::TStr(bytes) = value { std::str::from_utf8(bytes).ok() } else { None };
    text.ok_or_else(|| Error::str(format_args!("{value} cannot be matched, as it is not a string")))
}
