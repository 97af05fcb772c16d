//! Finding files by the words in their paths and text.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Output;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::shared::content::Content;
use crate::shared::index::{Field, FileSearch, Filter, Index, Searchable, Tokens};
use crate::shared::local::{LocalCall, Query};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in a file's path or text, whatever their case and accents.
    #[schemars(length(min = 1, max = 1000))]
    query: String,
    /// The folder or file to search, relative to the root. Leave it out to search everything.
    #[expect(dead_code, reason = "the plan carries it")]
    path: Option<String>,
    /// How many files to return at most. The default is 20.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

/// The files of one connector.
#[derive(Debug, Default)]
pub(super) struct Files(Index<Option<String>>);

impl Files {
    pub(super) fn search(
        &self,
        call: &LocalCall<'_>,
        path: &str,
        search: &Search,
    ) -> Result<Output> {
        let query = Query::new(Some(&search.query));
        if query.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArguments, "the query has no words"));
        }

        let mut filter = Filter::default();
        filter.require_words(Field::Text, &query);
        let limit = search.limit.unwrap_or(20);
        FileSearch::new(call, self).page(path, search.cursor.as_deref(), limit, &filter, |path| {
            search_file(call, path, &query)
        })
    }
}

impl Searchable for Files {
    fn index(&self) -> &Index<Option<String>> {
        &self.0
    }

    fn covers(&self, _: &str) -> bool {
        true
    }

    fn read_tokens(&self, call: &LocalCall<'_>, path: &str, tokens: &mut Tokens) -> Result<()> {
        tokens.add_words(Field::Text, [text_of(call, path)?]);
        Ok(())
    }
}

/// Empty if it has none.
fn text_of(call: &LocalCall<'_>, path: &str) -> Result<String> {
    let bytes = call.bytes(path)?;
    let output = Content { bytes: &bytes, name: path, ..Content::default() }.text(call.permit)?;
    Ok(output.and_then(|output| output.text).unwrap_or_default())
}

fn search_file(call: &LocalCall<'_>, path: &str, query: &Query) -> Result<Option<Value>> {
    let text = match text_of(call, path) {
        Err(error) if !query.matches([path]) => return Err(error),
        read => read.unwrap_or_default(),
    };
    if !query.matches([path, &text]) {
        return Ok(None);
    }
    let text = crate::shared::text::with_line_feeds(text.into());
    Ok(Some(query.found_in(path, &text)))
}
