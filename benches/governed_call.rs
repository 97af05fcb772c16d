//! What one governed call costs, beside the one Ed25519 signature that it cannot do without.
//!
//! Run it with `cargo bench -p gcs-benches`. The two are timed in alternating rounds, so that a
//! busy machine slows both alike, and the median round is reported.

use std::convert::Infallible;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use ed25519_dalek::{Signer, SigningKey};
use gcs_capability::{
    Builder, CallRequest, CallStatus, Caller, Home, Intermediary, ModelLocation, NativeConnector,
    Pattern, Reviewer, ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};

const ROUNDS: usize = 21;
const CALLS_PER_ROUND: u32 = 2000;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    id: u64,
}

/// Returns about 1 KiB of JSON.
async fn lookup(lookup: Lookup) -> Result<Value, Infallible> {
    Ok(json!({ "id": lookup.id, "title": "A record", "body": "Some ordinary text. ".repeat(49) }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    println!(
        "{:<32}{:>10}{:>14}{:>8}",
        "governed read, 1 KiB result", "call", "signature", "ratio"
    );
    for (store, builder) in
        [("memory store", Builder::new()), ("SQLite store", Home::open(folder.path())?.builder()?)]
    {
        let tools = approved(builder).await?;
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push((time_calls(&tools).await?, time_signatures()));
        }
        rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (call, signature) = rounds[ROUNDS / 2];
        println!("{store:<32}{call:>7.1} µs{signature:>11.1} µs{:>8.2}", call / signature);
    }
    Ok(())
}

async fn approved(builder: Builder) -> Result<Intermediary, Box<dyn Error>> {
    let (tools, admin) = builder.build()?;
    admin
        .add_connector(NativeConnector::new("bench")?.read(
            "bench.lookup",
            "Looks a record up.",
            lookup,
        ))
        .await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    Ok(tools)
}

/// Microseconds for each call, from the proposal to the committed attestation.
async fn time_calls(tools: &dyn ToolIntermediary) -> Result<f64, Box<dyn Error>> {
    let started = Instant::now();
    for id in 0..CALLS_PER_ROUND {
        let proposal = ToolProposal::new("bench.lookup", json!({ "id": id }));
        let outcome = tools
            .call(CallRequest::new(Caller::new("agent").with_model(ModelLocation::Local), proposal))
            .await;
        if black_box(&outcome).status != CallStatus::Completed {
            return Err(format!("the call did not complete: {:?}", outcome.error).into());
        }
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS_PER_ROUND))
}

/// Microseconds for each signature of a 32-byte message, which is the cheapest there is.
fn time_signatures() -> f64 {
    let key = SigningKey::from_bytes(&[7; 32]);
    let started = Instant::now();
    for round in 0..CALLS_PER_ROUND {
        black_box(key.sign(black_box(&[round as u8; 32])));
    }
    started.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS_PER_ROUND)
}
