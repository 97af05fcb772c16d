//! Arguments whose names model APIs refuse, such as `filter[id]` or `DateSent<`.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::Digest;
use serde_json::{Map, Value};

use super::parts::top_level_names;

const MAX_NAME_BYTES: usize = 64;

/// The real name behind each one that was changed.
#[derive(Debug, Default)]
pub(crate) struct ArgumentNames {
    portable: BTreeMap<String, String>,
    /// For Gemini, which also refuses `-`, `.` and a digit in front. Each stands for a portable name.
    stricter: BTreeMap<String, String>,
}

impl ArgumentNames {
    pub(crate) fn of(schema: &Value) -> Self {
        let mut taken: BTreeSet<_> = top_level_names(schema);
        let portable = rename(&taken, &taken, is_portable, |name| {
            let spelled = name.replace('<', "_lt").replace('>', "_gt");
            spelled.replace(|character| !is_plain(character), "_").trim_matches('_').to_owned()
        });

        taken.extend(portable.keys().cloned());
        let offered = taken.iter().filter(|name| is_portable(name)).cloned().collect();
        let stricter = rename(&offered, &taken, is_identifier, |name| {
            let lead =
                if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
            format!("{lead}{}", name.replace(['-', '.'], "_"))
        });
        Self { portable, stricter }
    }

    pub(super) fn portable<'a>(&'a self, real: &'a str) -> &'a str {
        new_name(&self.portable, real)
    }

    pub(super) fn for_gemini<'a>(&'a self, portable: &'a str) -> &'a str {
        new_name(&self.stricter, portable)
    }

    /// `message`, and the other name of each argument that it mentions.
    pub(crate) fn explain(&self, message: String) -> String {
        let mentioned = self.portable.iter().filter(|(_, real)| message.contains(*real));
        let notes: String = mentioned
            .map(|(portable, real)| format!("; {real} is also called {portable}"))
            .collect();
        message + &notes
    }

    /// An argument that is given under both names is left for validation to refuse.
    pub(crate) fn restore(&self, arguments: &mut Map<String, Value>) {
        for (new, old) in self.stricter.iter().chain(&self.portable) {
            if !arguments.contains_key(old)
                && let Some(value) = arguments.remove(new)
            {
                arguments.insert(old.clone(), value);
            }
        }
    }
}

/// A new name, which is not `taken`, for each of `names` that is not allowed.
fn rename(
    names: &BTreeSet<String>,
    taken: &BTreeSet<String>,
    is_allowed: fn(&str) -> bool,
    respell: impl Fn(&str) -> String,
) -> BTreeMap<String, String> {
    let mut renamed = BTreeMap::new();
    for old in names.iter().filter(|name| !is_allowed(name)) {
        let mut new = respell(old);
        if !is_allowed(&new) || taken.contains(&new) || renamed.contains_key(&new) {
            new.truncate(MAX_NAME_BYTES - 13);
            new = format!("{new}_{}", Digest::sha256(old.as_bytes()).short());
        }
        renamed.insert(new, old.clone());
    }
    renamed
}

fn new_name<'a>(renamed: &'a BTreeMap<String, String>, old: &'a str) -> &'a str {
    renamed.iter().find(|(_, name)| *name == old).map_or(old, |(new, _)| new)
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn is_portable(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain)
}

fn is_identifier(name: &str) -> bool {
    is_portable(name)
        && !name.contains(['-', '.'])
        && !name.starts_with(|first: char| first.is_ascii_digit())
}
