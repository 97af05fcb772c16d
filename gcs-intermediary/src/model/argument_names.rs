//! Arguments whose names model APIs refuse, such as `filter[id]` or `DateSent<`.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::Digest;
use serde_json::{Map, Value};

use super::parts::top_level_names;

const MAX_NAME_BYTES: usize = 64;

/// The real name behind each one that was changed.
#[derive(Debug, Default)]
pub(crate) struct ArgumentNames(BTreeMap<String, String>);

impl ArgumentNames {
    pub(crate) fn of(schema: &Value) -> Self {
        let real: BTreeSet<_> = top_level_names(schema);
        let mut renamed = BTreeMap::new();
        for name in real.iter().filter(|name| !is_portable(name)) {
            let spelled =
                name.replace('<', "_lt").replace('>', "_gt").replace(|it| !is_plain(it), "_");
            let mut portable = spelled.trim_matches('_').to_owned();
            if !is_portable(&portable)
                || real.contains(&portable)
                || renamed.contains_key(&portable)
            {
                portable.truncate(MAX_NAME_BYTES - 13);
                portable = format!("{portable}_{}", Digest::sha256(name.as_bytes()).short());
            }
            renamed.insert(portable, name.clone());
        }
        Self(renamed)
    }

    pub(super) fn portable<'a>(&'a self, real: &'a str) -> &'a str {
        self.0.iter().find(|(_, name)| *name == real).map_or(real, |(portable, _)| portable)
    }

    /// `message`, and the other name of each argument that it mentions.
    pub(crate) fn explain(&self, message: String) -> String {
        let mentioned = self.0.iter().filter(|(_, real)| message.contains(*real));
        let notes: String = mentioned
            .map(|(portable, real)| format!("; {real} is also called {portable}"))
            .collect();
        message + &notes
    }

    /// An argument that is given under both names is left for validation to refuse.
    pub(crate) fn restore(&self, arguments: &mut Map<String, Value>) {
        for (portable, real) in &self.0 {
            if !arguments.contains_key(real)
                && let Some(value) = arguments.remove(portable)
            {
                arguments.insert(real.clone(), value);
            }
        }
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn is_portable(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain)
}
