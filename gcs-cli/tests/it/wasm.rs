use serde_json::json;

use crate::fixtures::*;
use crate::outside::*;

/// Signs `module.wasm`, and writes a manifest with the operations `look` (a read) and `act`.
async fn publish(gcs: &Gcs, settings: &str) {
    let signed = gcs.run("sign module.wasm").await.stdout;
    let operation = |name, class| {
        format!(
            "[operations.{name}]\ndescription = 'Tries.'\nclass = '{class}'\narguments.path.default = 'a'\ntimeout_ms = 3000\n"
        )
    };
    gcs.write(
        "m.toml",
        format!(
            "module = 'module.wasm'\n{signed}{settings}\n{}{}",
            operation("look", "read"),
            operation("act", "write")
        ),
    );
}

/// At 0 is a list of one buffer, of 60,000 bytes at 100.
async fn with_module(start: &str, settings: &str, options: &str) -> Gcs {
    let gcs = Gcs::new();
    let text = format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1) (data (i32.const 0) "\64\00\00\00\60\ea\00\00") (data (i32.const 20) "../new")
        (func (export "_start") {start}))"#
    );
    gcs.write("module.wasm", wat::parse_str(text).unwrap());
    std::fs::create_dir(gcs.path("data")).unwrap();
    publish(&gcs, settings).await;
    gcs.ok(&format!("add wasm m m.toml{options}")).await;
    gcs.ok("approve *").await;
    gcs
}

const WRITE: &str = "(drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))";

#[tokio::test]
async fn json_goes_in_and_out_and_only_the_signed_bytes_load() {
    let gcs = with_module(
        &format!(
            "(drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4))) {WRITE}"
        ),
        "",
        "",
    )
    .await;
    let outcome = gcs.ok("call m.look").await;
    assert_eq!(outcome["result"]["structured_fields"], json!({ "path": "a" }));
    assert_eq!(outcome["attestation"]["confinement"]["mechanism"], "wasmi");
    let stranger =
        Gcs::new().ok(&format!("sign {}", gcs.path("module.wasm").display())).await["public_key"]
            .take();
    gcs.run(&format!("add wasm other m.toml --trust-key {}", stranger.as_str().unwrap()))
        .await
        .expect(1, "no trusted key");

    let mut bytes = std::fs::read(gcs.path("module.wasm")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    gcs.write("module.wasm", bytes);
    gcs.run("call m.look").await.expect(3, "does not have the hash");
    publish(&gcs, "").await;
    gcs.run("call m.look").await.expect(3, "suspended");
}

#[tokio::test]
async fn a_loop_a_hog_and_a_flood_each_end_in_a_clear_error() {
    for (start, settings, why) in [
        ("(loop (br 0))", "max_fuel = 2500000", "max_fuel is 2500000"),
        ("(loop (br 0))", "max_fuel = 9000000000000000", "timeout_ms is 3000"),
        (
            "(loop (drop (memory.grow (i32.const 16))) (br 0))",
            "max_memory_mib = 8",
            "max_memory_mib is 8",
        ),
        (&format!("(loop {WRITE} (br 0))"), "", "max_response_bytes"),
        ("(call 4)", "", "the module failed"),
    ] {
        with_module(start, settings, "").await.run("call m.look").await.expect(1, why);
    }
}

#[tokio::test]
async fn a_module_grows_to_its_stated_memory_wherever_a_slice_of_fuel_ends() {
    // Each step costs more than a slice, or a large part of one.
    for (pages, steps) in [(2047, 1), (89, 23)] {
        let start = format!("(drop (memory.grow (i32.const {pages})))").repeat(steps)
            + "(call $exit (i32.ne (memory.size) (i32.const 2048)))";
        with_module(&start, "max_memory_mib = 128", "").await.ok("call m.look").await;
    }
}

#[tokio::test]
async fn a_module_cannot_write_what_other_programs_run() {
    for (path, is_allowed) in [(".git/index", true), (".git/config", false), ("./.mcp.json", false)]
    {
        let store = path
            .bytes()
            .enumerate()
            .map(|(at, byte)| format!("(i32.store8 (i32.const {}) (i32.const {byte}))", 40 + at));
        let rest = "(i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 8)";
        let start = format!(
            "{} (call $exit (call $open (i32.const 3) (i32.const 0) (i32.const 40) (i32.const {}) {rest}))",
            store.collect::<String>(),
            path.len()
        );

        let gcs = with_module(&start, "folders.data = 'write'", " --folder data=data").await;
        std::fs::create_dir(gcs.path("data/.git")).unwrap();
        gcs.run("call m.act --yes").await.expect(i32::from(!is_allowed), "");
        assert_eq!(gcs.path("data").join(path).exists(), is_allowed);
    }
}

#[tokio::test]
async fn a_module_writes_only_in_a_folder_that_it_declares_and_never_in_a_read() {
    // It makes the file at this place of "../new", and exits with the error.
    let make = |at: u32| {
        let rest = "(i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 8)";
        format!(
            "(call $exit (call $open (i32.const 3) (i32.const 0) (i32.const {at}) (i32.const {}) {rest}))",
            26 - at
        )
    };
    for (at, access, call, code) in [
        (23, "write", "act", 0),
        (23, "write", "look", 1),
        (23, "read", "act", 1),
        (20, "write", "act", 1),
    ] {
        let gcs =
            with_module(&make(at), &format!("folders.data = '{access}'"), " --folder data=data")
                .await;
        gcs.run(&format!("call m.{call} --yes")).await.expect(code, "");
        assert_eq!((gcs.path("data/new").exists(), gcs.path("new").exists()), (code == 0, false));
    }
}

#[tokio::test]
#[ignore = "needs clang and wasi-libc"]
async fn a_guest_from_a_real_compiler_reads_its_folder() {
    let gcs = Gcs::new();
    std::fs::copy(installed("guest.wasm"), gcs.path("module.wasm")).unwrap();
    std::fs::create_dir(gcs.path("data")).unwrap();
    gcs.write("data/poem", "one two\nthree");
    publish(&gcs, "folders.data = 'read'").await;
    gcs.ok("add wasm m m.toml --folder data=data").await;
    gcs.ok("approve *").await;
    let counted = gcs.ok(r#"call m.look --args {"path":"/data/poem"}"#).await;
    assert_eq!(counted["result"]["structured_fields"], json!({ "operation": "look", "words": 3 }));
    gcs.run(r#"call m.look --args {"path":"/data/../m.toml"}"#).await.expect(1, "cannot open");
}
