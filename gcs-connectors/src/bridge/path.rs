//! Filling in a request's path.

use gcs_contract::{Error, Result};

use crate::shared::api::encoding::percent_encoded;

/// `{expression}` is one segment, and `{+expression}` any number of them.
pub(super) fn path(template: &str, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
    if !(template.is_empty() || template.starts_with('/')) || template.contains(['?', '#']) {
        return Err(Error::invalid("a path starts with /, and has no query"));
    }
    let mut pieces = template.split('{');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (source, rest) = piece
            .split_once('}')
            .ok_or_else(|| Error::invalid("a path has a { that is not closed"))?;
        let value = value_of(source.trim_start_matches('+'))?;
        let segments: Vec<_> = if source.starts_with('+') {
            value.split('/').filter(|it| !it.is_empty()).collect()
        } else {
            vec![&value]
        };
        if segments
            .iter()
            .any(|it| it.is_empty() || it.split(['/', '\\']).any(|part| matches!(part, "." | "..")))
        {
            return Err(Error::invalid(format!(
                "{} cannot be empty, or hold . or .. as a part of a path",
                source.trim_start_matches('+')
            )));
        }
        path +=
            &(segments.iter().map(|it| percent_encoded(it)).collect::<Vec<_>>().join("/") + rest);
    }
    Ok(path)
}
