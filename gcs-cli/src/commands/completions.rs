//! `gcs completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::failure::Outcome;
use crate::terminal::Ui;

pub(super) fn print(ui: &Ui, shell: Shell) -> Outcome {
    // Not straight to stdout: the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "gcs", &mut script);
    let script = String::from_utf8_lossy(&script);
    ui.result(&serde_json::json!({ "script": script }), || script.to_string());
    Ok(ExitCode::SUCCESS)
}
