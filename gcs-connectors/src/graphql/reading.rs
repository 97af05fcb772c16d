//! Reading a schema from files, in whichever form they have it.

use std::path::PathBuf;

use gcs_contract::{Error, Result, json};
use gcs_intermediary::files::{NOT_UTF_8, decode_text};

use super::schema::Schema;
use super::{introspection, sdl};

impl Schema {
    /// One introspection result, or SDL in any number of files.
    pub(super) fn parse(files: &[(PathBuf, Vec<u8>)], max_nesting: usize) -> Result<Self> {
        let mut schema = Self::default();
        for (path, bytes) in files {
            let unusable = |why: &dyn std::fmt::Display| {
                let what = if files.len() == 1 {
                    "the description".into()
                } else {
                    path.display().to_string()
                };
                Error::invalid(format!("{what} is not a GraphQL schema: {why}"))
            };
            let text = decode_text(bytes).ok_or_else(|| unusable(&NOT_UTF_8))?;
            match text.trim_start().chars().next() {
                Some('<') => return Err(unusable(&"it is an HTML page, perhaps a sign-in page")),
                Some('{') if files.len() == 1 => {
                    let answer = json::parse(text.as_bytes(), max_nesting).map_err(|error| {
                        match error.message().starts_with("EOF") {
                            true => unusable(&format!("its JSON is cut short: {error}")),
                            false => unusable(&error),
                        }
                    })?;
                    return introspection::read(&answer)
                        .ok_or_else(|| unusable(&"its JSON has no `__schema`"))?
                        .checked();
                }
                None => {}
                // A folder may hold its operations beside its schema.
                Some(_) if files.len() > 1 && super::saved::parse(&text).is_ok() => {}
                Some(_) => sdl::add(&mut schema, &text).map_err(|error| unusable(&error))?,
            }
        }
        if schema.roots.is_empty() {
            let usual = ["Query", "Mutation", "Subscription"]
                .into_iter()
                .filter(|name| schema.types.contains_key(*name));
            schema.roots = usual.map(|name| (name.to_lowercase(), name.into())).collect();
        }
        schema.checked()
    }
}
