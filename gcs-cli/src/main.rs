//! `gcs`, the reference host of the GCS Capability System.
//!
//! It parses arguments and talks to a person. Everything else is the library's public API.

mod advice;
mod arguments;
mod commands;
mod console;
mod failure;
mod format;
mod home;
mod side_server;
mod terminal;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use crate::arguments::Arguments;
use crate::failure::Failure;
use crate::terminal::Ui;

#[cfg(all(feature = "jemalloc", target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// jemalloc's settings. With its own, a busy server keeps a third more memory, and is no faster.
#[cfg(all(feature = "jemalloc", target_os = "linux"))]
#[expect(unsafe_code, reason = "jemalloc looks for a C string under this name")]
#[unsafe(export_name = "malloc_conf")]
static ALLOCATOR_SETTINGS: &u8 = &c"narenas:2,dirty_decay_ms:1000".to_bytes_with_nul()[0];

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == home::PARSER_ROLE) {
        let parsed =
            gcs_capability::parse_document(std::io::stdin().lock(), std::io::stdout().lock());
        return if parsed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return bad_usage(&error),
    };
    let ui = Ui::new(arguments.json);
    // A burst of first calls starts a thread for each, and idle ones keep their memory.
    let building = tokio::runtime::Builder::new_multi_thread()
        .thread_keep_alive(Duration::from_secs(1))
        .enable_all()
        .build();
    let runtime = match building {
        Ok(runtime) => runtime,
        Err(error) => return Failure::io("cannot start", &error).report(&ui),
    };
    let code = runtime
        .block_on(commands::run(arguments, &ui))
        .unwrap_or_else(|failure| failure.report(&ui));
    // A prompt that nobody answered, or a search that timed out, must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(200));
    ui.finish(code)
}

fn bad_usage(error: &clap::Error) -> ExitCode {
    let wants_json =
        std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if wants_json && error.use_stderr() {
        let text = error.to_string();
        return Failure::usage(text.trim().trim_start_matches("error: ")).report(&Ui::new(true));
    }
    error.exit()
}
