//! Drift, field by field.

use gcs_capability::contract::Drift;
use serde_json::Value;

use super::text::Fields;

pub(crate) fn changes(drift: &Drift) -> String {
    let mut fields = Fields::default();
    for change in &drift.changes {
        fields.add(change.grade.as_str(), format!("{}: {}", change.path, change.why));
        for (sign, value) in [("-", &change.before), ("+", &change.after)] {
            let text = match value {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                _ => value.to_string(),
            };
            text.lines().for_each(|line| fields.add("", format!("{sign} {line}")));
        }
    }
    fields.finish()
}
