//! One governed read of a native function, from the proposal to the committed attestation.

use std::convert::Infallible;
use std::time::Instant;

use gcs_capability::{
    Admin, Builder, CallRequest, CallStatus, Caller, CedarPolicy, Home, Intermediary,
    ModelLocation, NativeConnector, Pattern, Reviewer, ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};

use crate::{Result, compare, micros_since, report, signature};

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Lookup {
    id: u64,
}

/// Returns about 1 KiB of JSON.
pub(crate) async fn lookup(lookup: Lookup) -> std::result::Result<Value, Infallible> {
    Ok(json!({ "id": lookup.id, "title": "A record", "body": "Some ordinary text. ".repeat(49) }))
}

pub(crate) async fn run() -> Result {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let memory = small(Builder::new()).await?.0;
    let sqlite = small(Home::open(folder.path())?.builder()?.policy(rules(&[])?)).await?.0;
    for (measure, target, tools) in [
        ("read, memory store / signature", "≤ 2.5", &memory),
        ("read, SQLite and 10 rules / signature", "≤ 8", &sqlite),
    ] {
        compare((measure, target, 21), async || time(tools, 2000).await, signature).await?;
    }
    let mut best = [f64::MAX; 2];
    for threads in [1, 2].repeat(5) {
        let tools = small(Builder::new()).await?.0;
        best[threads - 1] = best[threads - 1].min(in_threads(&tools, threads)?);
    }
    report("read, one thread / two threads", best.into(), "≥ 1.7");
    Ok(())
}

pub(crate) async fn small(builder: Builder) -> Result<(Intermediary, Admin)> {
    let (tools, admin) = builder.build()?;
    let connector =
        NativeConnector::new("bench")?.read("bench.lookup", "Looks a record up.", lookup);
    admin.add_connector(connector).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    Ok((tools, admin))
}

/// Ten rules that every call meets, and one more for each of `capabilities`.
pub(crate) fn rules(capabilities: &[String]) -> Result<CedarPolicy> {
    let mut text = String::from(
        r#"forbid (principal in Role::"guest", action, resource) when { resource.class != "read" };
        forbid (principal, action, resource) when { resource.class == "delete" } unless { principal in Role::"admin" };
        forbid (principal, action, resource) when { resource.side_effects == "financial" };
        forbid (principal, action, resource) when { context.arguments has id && context.arguments.id < 0 };
        forbid (principal, action, resource) when { context.destinations.contains("https://paste.example") };
        forbid (principal == User::"intern", action, resource) when { resource.tags.contains("production") };
        @ask forbid (principal, action, resource) when { context.session.flagged && resource.class != "read" };
        @ask forbid (principal, action, resource) when { resource.cost > 1000000 };
        permit (principal in Role::"admin", action, resource) when { resource.class == "write" };
        permit (principal, action, resource) when { resource.class == "read" };"#,
    );
    for id in capabilities {
        text += &format!(
            r#"forbid (principal in Role::"guest", action, resource == Capability::"{id}");"#
        );
    }
    Ok(CedarPolicy::new([("bench.cedar", text.as_str())])?)
}

pub(crate) async fn time(tools: &Intermediary, calls: u32) -> Result<f64> {
    let start = Instant::now();
    for id in 0..calls {
        call(tools, "bench.lookup", json!({ "id": id })).await?;
    }
    Ok(micros_since(start) / f64::from(calls))
}

pub(crate) async fn call(tools: &Intermediary, name: &str, arguments: Value) -> Result {
    let caller = Caller::new("agent").with_model(ModelLocation::Local);
    let outcome = tools.call(CallRequest::new(caller, ToolProposal::new(name, arguments))).await;
    match std::hint::black_box(&outcome).status {
        CallStatus::Completed => Ok(()),
        _ => Err(format!("the call did not complete: {:?}", outcome.error).into()),
    }
}

/// The wall time for each call, when each of `threads` makes them one after another.
fn in_threads(tools: &Intermediary, threads: usize) -> Result<f64> {
    const CALLS: u32 = 10_000;
    let (start, work) = (Instant::now(), || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(time(tools, CALLS))
    });
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        running.into_iter().try_for_each(|it| it.join().map_err(|_| "a thread panicked")?.map(drop))
    })?;
    Ok(micros_since(start) / f64::from(CALLS) / threads as f64)
}
