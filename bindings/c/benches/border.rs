//! One governed read of a host's function that returns 1 KiB of JSON, in Rust and through the C interface.
#![expect(unsafe_code, reason = "it is the host on the other side of the border")]

use std::convert::Infallible;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Instant;

use gcs_cap::*;
use gcs_capability::{
    Builder, CallRequest, CallStatus, Caller, ModelLocation, NativeConnector, Pattern, Reviewer,
    ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const CALLS: u32 = 2000;
const ROUNDS: usize = 21;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    id: u64,
}

fn record(id: u64) -> Value {
    json!({ "id": id, "title": "A record", "body": "Some ordinary text. ".repeat(49) })
}

unsafe extern "C" fn lookup(_: *mut c_void, id: u64, _: Status, json: *const u8, length: usize) {
    // SAFETY: The library lends the JSON for this call.
    let question =
        serde_json::from_slice::<Value>(unsafe { std::slice::from_raw_parts(json, length) })
            .unwrap_or_default();
    let reply = record(question["capability"]["arguments"]["id"].as_u64().unwrap_or(0)).to_string();
    // SAFETY: The text outlives the call.
    unsafe { gcs_cap_reply(id, GCS_CAP_OK, reply.as_ptr(), reply.len()) };
}

/// Gives `read` the reply to `text`.
fn ask<H, T>(
    function: unsafe extern "C" fn(*mut H, *const u8, usize, *mut Bytes) -> Status,
    handle: *mut H,
    text: &str,
    read: impl FnOnce(&[u8]) -> T,
) -> T {
    let mut reply = Bytes { data: null_mut(), length: 0 };
    // SAFETY: The text outlives the call, which fills the reply in.
    unsafe {
        function(handle, text.as_ptr(), text.len(), &raw mut reply);
        let read = read(std::slice::from_raw_parts(reply.data, reply.length));
        gcs_cap_bytes_free(&raw mut reply);
        read
    }
}

fn request(method: &str, params: Value) -> String {
    json!({ "version": 1, "method": method, "params": params }).to_string()
}

fn through_c() -> Result<f64> {
    // SAFETY: Zeroes are a host without callbacks.
    let host = Callbacks {
        size: size_of::<Callbacks>(),
        capability: Some(lookup),
        ..unsafe { std::mem::zeroed() }
    };
    let (settings, mut tools, mut admin) = (r#"{"version":1}"#, null_mut(), null_mut());
    // SAFETY: All outlive the call.
    unsafe {
        gcs_cap_open(
            settings.as_ptr(),
            settings.len(),
            &raw const host,
            &raw mut tools,
            &raw mut admin,
            null_mut(),
        )
    };

    let administer = |method, params| {
        ask(gcs_cap_administer, admin, &request(method, params), |reply| {
            serde_json::from_slice::<Value>(reply)
        })
    };
    let schema = json!({ "type": "object", "properties": { "id": { "type": "integer", "minimum": 0 } }, "required": ["id"], "additionalProperties": false });
    let declared = json!({ "capability_id": "bench.lookup", "class": "read", "description": "Looks a record up.", "input_schema": schema });
    administer("add_capabilities", json!({ "name": "bench", "capabilities": [declared] }))?;
    administer(
        "approve",
        json!({ "shown": [administer("proposed", json!({}))?["result"][0]["shown"]] }),
    )?;

    let proposal = json!({ "tool_name": "bench.lookup", "arguments": { "id": 7 } });
    let call = request(
        "call",
        json!({ "caller": { "user": "ada", "model_location": "local" }, "proposal": proposal }),
    );
    let began = Instant::now();
    for _ in 0..CALLS {
        assert!(ask(gcs_cap_call, tools, &call, |reply| reply
            .starts_with(br#"{"version":1,"result":{"status":"completed""#)));
    }

    let each = began.elapsed() / CALLS;
    gcs_cap_shutdown(admin);
    Ok(each.as_secs_f64() * 1e6)
}

async fn in_rust() -> Result<f64> {
    let (tools, admin) = Builder::new().build()?;
    let lookup = async |Lookup { id }| Ok::<_, Infallible>(record(id));
    admin
        .add_connector(NativeConnector::new("bench")?.read(
            "bench.lookup",
            "Looks a record up.",
            lookup,
        ))
        .await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;

    let began = Instant::now();
    for _ in 0..CALLS {
        let caller = Caller::new("ada").with_model(ModelLocation::Local);
        let request =
            CallRequest::new(caller, ToolProposal::new("bench.lookup", json!({ "id": 7 })));
        assert_eq!(tools.call(request).await.status, CallStatus::Completed);
    }
    Ok((began.elapsed() / CALLS).as_secs_f64() * 1e6)
}

fn main() -> Result {
    let runtime = tokio::runtime::Runtime::new()?;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (rust, c) = (runtime.block_on(in_rust())?, through_c()?);
        rounds.push((c / rust, rust, c));
    }

    rounds.sort_by(|one, other| one.0.total_cmp(&other.0));
    let [(low, ..), (ratio, rust, c), (high, ..)] =
        [1, 2, 3].map(|quarter| rounds[ROUNDS * quarter / 4]);
    println!("Rust {rust:.0} µs, C {c:.0} µs: {ratio:.2} times (quartiles {low:.2} and {high:.2})");
    Ok(())
}
