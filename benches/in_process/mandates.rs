//! A read that needs a mandate's consent, when that is the oldest of many.

use std::time::Instant;

use gcs_capability::{
    CallRequest, CallStatus, Caller, Home, Intermediary, ModelLocation, Reviewer, ToolIntermediary,
    ToolProposal,
};
use serde_json::{Value, json};

use crate::calls::{rules, small};
use crate::{Result, compare, micros_since};

const OTHERS: u64 = 1000;
const CALLS: u32 = 2000;

pub(crate) async fn run() -> Result {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (tools, admin) = small(Home::open(folder.path())?.builder()?.policy(rules(&[])?)).await?;

    // The others are for other records, or for other users.
    for number in 0..=OTHERS {
        let (user, id) = match number % 2 {
            0 => ("agent".to_owned(), number),
            _ => (format!("user{number}"), 0),
        };
        let terms = serde_json::from_value(terms(&user, id))?;
        admin.mandates().sign(terms, &Reviewer::admin("owner")).await?;
    }

    // Only a remote model needs consent to see the result.
    compare(
        ("read under a mandate among 1,000 / without one", "≤ 1.15", 21),
        async || time(&tools, ModelLocation::Remote, 1).await,
        async || time(&tools, ModelLocation::Local, 0).await,
    )
    .await
}

fn terms(user: &str, id: u64) -> Value {
    json!({
        "purpose": "Look one record up",
        "holder": { "user": user },
        "allowances": [{ "capability": "bench.lookup", "arguments": { "id": id } }],
        "flows": [{ "from": ["bench"], "to": "model" }],
    })
}

/// The time of one call, which must rely on so many `mandates`.
async fn time(tools: &Intermediary, model: ModelLocation, mandates: usize) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..CALLS {
        let proposal = ToolProposal::new("bench.lookup", json!({ "id": 0 }));
        let outcome =
            tools.call(CallRequest::new(Caller::new("agent").with_model(model), proposal)).await;

        assert_eq!(outcome.status, CallStatus::Completed, "{:?}", outcome.error);
        assert_eq!(
            outcome.attestation.map(|attested| attested.call.mandate_ids.len()),
            Some(mandates)
        );
    }
    Ok(micros_since(start) / f64::from(CALLS))
}
