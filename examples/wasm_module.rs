//! A WASI module as a capability: signed, pinned by its hash, and with a fresh instance each call.
//!
//! Run it with `cargo run --example wasm_module`.

use gcs_capability::{
    Builder, CallRequest, Caller, Digest, Pattern, Reviewer, ToolIntermediary, ToolProposal,
    WasmConnector, WasmSettings,
};
use serde_json::json;

/// Answers with its input. Any language that compiles to a WASI command will do in its place.
const ECHO: &str = r#"(module
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "_start")
        ;; One buffer of 60,000 bytes at 16. Reading replaces its length with what was read.
        (i32.store (i32.const 0) (i32.const 16))
        (i32.store (i32.const 4) (i32.const 60000))
        (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (tools, admin) = Builder::new().build()?;

    // The publisher's part.
    let (folder, module) = (tempfile::tempdir()?, wat::parse_str(ECHO)?);
    let hash = Digest::sha256(&module);
    let echo = json!({ "description": "Returns its text.", "class": "read", "arguments": { "text": { "type": "string" } } });
    let manifest = json!({ "module": "echo.wasm", "hash": hash, "signature": admin.sign_module(&hash)?, "operations": { "echo": echo } });
    std::fs::write(folder.path().join("echo.wasm"), module)?;
    std::fs::write(folder.path().join("echo.json"), manifest.to_string())?;

    // The host's part.
    let settings = WasmSettings::new(folder.path().join("echo.json"), tools.public_key());
    admin.add_connector(WasmConnector::new("demo", settings)?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    let proposal = ToolProposal::new("demo.echo", json!({ "text": "Hello" }));
    let outcome = tools.call(CallRequest::new(Caller::new("agent"), proposal)).await;
    println!("{}", outcome.result.ok_or("there is no result")?.plain_text);
    Ok(())
}
