//! Parsing one file of rules, and finding the line of each rule or error.

use std::fmt::Display;

use cedar_policy::{ParseErrors, Policy, PolicySet};
use gcs_contract::{Error, Result};
use miette::Diagnostic;

/// Cedar's parser recurses on brackets, so deeper nesting could exhaust the stack.
const MAX_DEPTH: usize = 32;

/// One file of rules.
pub(super) struct SourceFile<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
}

impl SourceFile<'_> {
    /// The file's rules in the order in which they are written, each with its line.
    pub(super) fn parse(&self) -> Result<Vec<(usize, Policy)>> {
        let parsed = self.parse_set()?;

        // Cedar numbers the rules `policy0`, `policy1` and so on. A shorter id is a lower number.
        let mut policies: Vec<_> = parsed.policies().collect();
        policies.sort_by_cached_key(|policy| {
            let id = policy.id().to_string();
            (id.len(), id)
        });

        // A rule prints as it was written, so it is found by searching on from the one before.
        let mut located = Vec::new();
        let mut searched_to = 0;
        for policy in policies {
            let written = policy.to_string();
            let rest = self.text.get(searched_to..).unwrap_or_default();
            let offset = searched_to + rest.find(&written).unwrap_or(0);

            located.push((self.line_at(offset), policy.clone()));
            searched_to = offset + written.len();
        }
        Ok(located)
    }

    /// An error that names this file and `line`.
    pub(super) fn error(&self, line: usize, why: impl Display) -> Error {
        Error::invalid(format!("{}, line {line}: {why}", self.name))
    }

    fn parse_set(&self) -> Result<PolicySet> {
        if let Some(offset) = first_bracket_too_deep(self.text) {
            let why = format!("brackets are nested more than {MAX_DEPTH} deep");
            return Err(self.error(self.line_at(offset), why));
        }

        let parsed: PolicySet = self.text.parse().map_err(|errors: ParseErrors| {
            let first_label = errors.labels().and_then(|mut labels| labels.next());
            let offset = first_label.map_or(0, |label| label.offset());
            self.error(self.line_at(offset), &errors)
        })?;

        if let Some(template) = parsed.templates().next() {
            let offset = self.text.find(&template.to_string()).unwrap_or(0);
            return Err(self.error(self.line_at(offset), "templates are not supported"));
        }
        Ok(parsed)
    }

    /// The line, from 1, of the byte at `offset`.
    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }
}

fn first_bracket_too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}
