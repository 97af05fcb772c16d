//! Whether an answer has data and no errors.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) fn is_clean(answer: &Value) -> bool {
    answer["data"].is_object() && answer["errors"].as_array().is_none_or(Vec::is_empty)
}

/// The same for one that is too large to be parsed whole.
pub(super) fn is_clean_text(answer: &str) -> bool {
    #[derive(Deserialize)]
    struct Answer<'a> {
        #[serde(borrow)]
        data: &'a RawValue,
        errors: Option<Vec<IgnoredAny>>,
    }

    serde_json::from_str(answer).is_ok_and(|Answer { data, errors }| {
        data.get().starts_with('{') && errors.is_none_or(|errors| errors.is_empty())
    })
}
