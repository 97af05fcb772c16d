//! Finding a document's operations, and what each is called.

use gcs_intermediary::Skipped;
use serde_json::Value;

use crate::shared::naming;
use crate::shared::schema::Document;

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "query", "trace"];

pub(super) struct Operation<'a> {
    pub(super) method: String,
    pub(super) path: &'a str,
    pub(super) item: &'a Value,
    pub(super) declared: &'a Value,
}

pub(super) fn all<'a>(document: &'a Document, skipped: &mut Vec<Skipped>) -> Vec<Operation<'a>> {
    let mut operations = Vec::new();
    let paths = document
        .follow(&document.root()["paths"])
        .inspect_err(|error| skipped.push(Skipped::new("paths", error)));
    let paths = paths.ok().and_then(Value::as_object).into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let Ok(item) =
            document.follow(item).inspect_err(|error| skipped.push(Skipped::new(path, error)))
        else {
            continue;
        };
        let usual = item
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(method, _)| METHODS.contains(&&*method.to_ascii_lowercase()));
        for (method, declared) in
            usual.chain(item["additionalOperations"].as_object().into_iter().flatten())
        {
            let operation = Operation { method: method.to_ascii_uppercase(), path, item, declared };
            match document.follow(declared) {
                _ if matches!(&*operation.method, "TRACE" | "CONNECT") => {
                    skipped.push(Skipped::new(
                        operation.source(),
                        "its method would echo or tunnel credentials",
                    ));
                }
                Ok(declared) if declared.is_object() => {
                    operations.push(Operation { declared, ..operation })
                }
                Ok(_) => skipped.push(Skipped::new(operation.source(), "it is not an object")),
                Err(error) => skipped.push(Skipped::new(operation.source(), error)),
            }
        }
    }
    operations
}

impl Operation<'_> {
    pub(super) fn source(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn text(&self, field: &str) -> &str {
        self.declared[field].as_str().or(self.item[field].as_str()).unwrap_or_default().trim()
    }

    /// Its `operationId`; or, for `GET /items/{id}` without one, `get_items_by_id`.
    pub(super) fn dotted_name(&self) -> String {
        let named = naming::dotted(self.text("operationId"));
        if !named.is_empty() {
            return named;
        }
        naming::dotted(&format!(
            "{} {}",
            self.method,
            self.path.replace('{', " by ").replace(['/', '.'], " ")
        ))
    }

    /// The name that may hold a verb: its `operationId`, or else its path's last fixed segment.
    pub(super) fn name_with_verb(&self) -> &str {
        let in_path =
            || self.path.rsplit('/').find(|segment| !segment.is_empty() && !segment.contains('{'));
        Some(self.text("operationId"))
            .filter(|name| !name.is_empty())
            .or_else(in_path)
            .unwrap_or_default()
    }

    /// Its summary and description, which may be empty.
    pub(super) fn prose(&self) -> String {
        match (self.text("summary"), self.text("description")) {
            (summary, details) if details.starts_with(summary) => details.to_owned(),
            (summary, details) => format!("{summary}\n\n{details}").trim_end().to_owned(),
        }
    }
}
