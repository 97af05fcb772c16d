//! Giving each placeholder a type that fits its value.
//!
//! The server takes a placeholder's type from its place, and where that says nothing, takes text.
//! Then `$1 < $2` is false for 9 and 10.

use serde_json::Value;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Statement};

/// The type by which a client leaves the choice to the server.
const OPEN: Type = Type::UNKNOWN;

/// Prepares `sql`. The server itself refuses more than one statement.
pub(super) async fn prepare(
    client: &Client,
    sql: &str,
    values: &[Value],
) -> Result<Statement, Error> {
    let inferred = client.prepare(sql).await;

    let guesses: Vec<Vec<Type>> = match &inferred {
        Ok(statement) => {
            let pairs = || values.iter().zip(statement.params());
            if pairs().all(|(value, kind)| fits(value, kind)) {
                return inferred;
            }
            vec![
                pairs()
                    .map(
                        |(value, kind)| {
                            if fits(value, kind) { kind.clone() } else { own_type(value, OPEN) }
                        },
                    )
                    .collect(),
            ]
        }
        Err(_) if values.is_empty() => return inferred,
        // A string may be a date or anything else, so it is called text only as a last resort.
        Err(_) => [OPEN, Type::TEXT]
            .map(|other| values.iter().map(|value| own_type(value, other.clone())).collect())
            .into(),
    };

    for types in guesses {
        client.batch_execute("ROLLBACK TO own").await?;
        if let Ok(statement) = client.prepare_typed(sql, &types).await {
            return Ok(statement);
        }
    }
    client.batch_execute("ROLLBACK TO own").await?;
    inferred
}

fn fits(value: &Value, kind: &Type) -> bool {
    match *kind {
        Type::TEXT => !value.is_number() && !value.is_boolean(),
        Type::INT2 | Type::INT4 | Type::INT8 => !value.is_f64(),
        _ => true,
    }
}

fn own_type(value: &Value, other: Type) -> Type {
    match value {
        Value::Bool(_) => Type::BOOL,
        Value::Number(number) => match number.as_i64() {
            Some(whole) if i32::try_from(whole).is_ok() => Type::INT4,
            Some(_) => Type::INT8,
            None => Type::NUMERIC,
        },
        _ => other,
    }
}
