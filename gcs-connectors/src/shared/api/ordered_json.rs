//! Writing JSON for a request.

use gcs_contract::{Result, canonical};
use serde_json::Value;

/// JSON with each object's members in the order in which they were given. To some APIs that is the
/// order in which to sort.
pub(crate) fn json_in_order(value: &Value) -> Result<String> {
    match value {
        Value::Array(items) => {
            let items = items.iter().map(json_in_order).collect::<Result<Vec<_>>>()?;
            Ok(format!("[{}]", items.join(",")))
        }
        Value::Object(members) => {
            let member = |(name, value)| {
                Ok(format!("{}:{}", canonical::to_string(name)?, json_in_order(value)?))
            };
            let members = members.iter().map(member).collect::<Result<Vec<_>>>()?;
            Ok(format!("{{{}}}", members.join(",")))
        }
        _ => canonical::to_string(value),
    }
}
