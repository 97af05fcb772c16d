//! `audit`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use gcs_capability::audit::{AuditLog, LogFault, LogSummary, LogVerifier, Sealed};
use gcs_capability::files::read_text;
use gcs_capability::{Clock, ErrorKind, PublicKey, SystemClock};
use serde_json::json;

use crate::arguments::Audit;
use crate::failure::{Failure, Outcome};
use crate::format::count;
use crate::format::log;
use crate::home::Location;
use crate::terminal::Ui;

pub(super) async fn run(home: &Location, ui: &Ui, action: Audit) -> Outcome {
    let log = async || home.open_existing().await.map(|host| host.admin().audit());
    match action {
        Audit::List(options) => return super::audit_list::list(home, ui, *options).await,
        Audit::Verify { export, key, checkpoint } => {
            let checkpoint = checkpoint.map(|path| read_checkpoint(&path)).transpose()?;
            let verdict = match export {
                Some(path) if key.is_empty() => {
                    verify_export(&path, log().await?.trusted_keys(), checkpoint.as_ref())?
                }
                Some(path) => {
                    let keys = key.iter().map(|it| read_keys(it)).collect::<Outcome<Vec<_>>>()?;
                    verify_export(&path, &keys.concat(), checkpoint.as_ref())?
                }
                None => ui.busy("Verifying", log().await?.verify(checkpoint.as_ref())).await?,
            };
            return Ok(announce(ui, verdict));
        }
        Audit::Export { output: Some(path) } | Audit::Archive { output: path, .. }
            if home.holds(&path) =>
        {
            return Err(Failure::usage("an export cannot be written inside the home"));
        }
        Audit::Export { output: Some(path) } if path.is_file() => {
            return Err(Failure::usage(format!(
                "{} exists, and may be an archive; name a new file",
                path.display()
            )));
        }
        Audit::Export { output } => export(ui, &log().await?, output.as_deref()).await?,
        Audit::Checkpoint => ui.print(&log().await?.checkpoint().await?.to_line()),
        Audit::Archive { output, older_than } => {
            archive(ui, &log().await?, &output, older_than).await?
        }
        Audit::Key { all } => {
            let log = home.open().await?.admin().audit();
            let keys = log.trusted_keys().iter().take(if all { usize::MAX } else { 1 });
            let described =
                json!({ "public_key": log.public_key(), "trusted_keys": log.trusted_keys() });
            ui.result(&described, || keys.map(|it| format!("{it}\n")).collect());
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn announce(ui: &Ui, verdict: Result<LogSummary, LogFault>) -> ExitCode {
    let value = match &verdict {
        Ok(LogSummary { records, chains, archived, .. }) => {
            json!({ "ok": true, "records": records, "chains": chains, "archived": archived })
        }
        Err(fault) => json!({ "ok": false, "fault": fault, "message": fault.to_string() }),
    };
    ui.result(&value, || log::verdict(&verdict));
    if verdict.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn verify_export(
    path: &Path,
    keys: &[PublicKey],
    checkpoint: Option<&Sealed>,
) -> Outcome<Result<LogSummary, LogFault>> {
    let mut verifier = LogVerifier::new(keys.iter().copied());
    if let Some(checkpoint) = checkpoint {
        verifier.require(checkpoint).map_err(|error| error.context("the checkpoint"))?;
    }
    let unreadable = |error| Failure::io(format_args!("cannot read {}", path.display()), &error);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    // Windows PowerShell saves redirected output as UTF-16.
    let lines: Box<dyn BufRead> = match file.fill_buf().map_err(unreadable)? {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Box::new(io::Cursor::new(read_text(path)?)),
        _ => Box::new(file),
    };
    for line in lines.split(b'\n') {
        verifier.push_line(without_array_punctuation(&line.map_err(unreadable)?));
    }
    Ok(verifier.finish_export())
}

/// `--json` exports the same lines as one array.
fn without_array_punctuation(line: &[u8]) -> &[u8] {
    match line.trim_ascii() {
        b"[" | b"]" => b"",
        line => line.strip_suffix(b",").unwrap_or(line),
    }
}

async fn export(ui: &Ui, log: &AuditLog, output: Option<&Path>) -> Outcome<()> {
    let records = match output {
        Some(path) => {
            let unwritable =
                |error| Failure::io(format_args!("cannot write {}", path.display()), &error);
            let mut file = BufWriter::new(File::create(path).map_err(unwritable)?);
            let records = ui.busy("Exporting", log.export(&mut file)).await?;
            file.flush().map_err(unwritable)?;
            ui.result(&json!({ "records": records, "public_key": log.public_key() }), String::new);
            records
        }
        None if ui.json => {
            let mut lines = Vec::new();
            let records = log.export(&mut lines).await?;
            ui.print(&format!(
                "[\n{}\n]",
                String::from_utf8_lossy(&lines).trim_end().replace('\n', ",\n")
            ));
            records
        }
        None => {
            let mut stdout = BufWriter::new(io::stdout());
            let records = log.export(&mut stdout).await?;
            ui.check(stdout.flush());
            records
        }
    };
    ui.note(&format!(
        "Exported {}, signed by {}",
        count(records as usize, "record"),
        log.public_key()
    ));
    Ok(())
}

async fn archive(ui: &Ui, log: &AuditLog, path: &Path, days: u32) -> Outcome<()> {
    let unwritable = |error| Failure::io(format_args!("cannot write {}", path.display()), &error);
    let mut file = BufWriter::new(File::create_new(path).map_err(unwritable)?);
    let before = SystemClock.now_ms().saturating_sub(u64::from(days) * 24 * 3_600_000);
    let archived = ui
        .busy("Archiving", log.archive(before, &mut file))
        .await
        .inspect_err(|_| drop(std::fs::remove_file(path)))?;
    file.flush().and_then(|()| file.get_ref().sync_all()).map_err(unwritable)?;
    let records = archived.records;
    let advice = format!(
        "{} is written, but its records may still be in the log; if `audit verify` does not count them as archived, delete it",
        path.display()
    );
    log.forget(archived).await.map_err(|error| error.context(advice))?;
    ui.result(&json!({ "records": records }), || {
        format!("Moved {} to {}.", count(records as usize, "record"), path.display())
    });
    Ok(())
}

fn read_keys(given: &str) -> Outcome<Vec<PublicKey>> {
    let text =
        if Path::new(given).is_file() { read_text(Path::new(given))? } else { given.to_owned() };
    text.split_whitespace()
        .map(|it| it.parse().map_err(|error| Failure::usage(format!("--key: {error}"))))
        .collect()
}

fn read_checkpoint(path: &Path) -> Outcome<Sealed> {
    // A tool that indented the file has changed its bytes, but not what was signed.
    let parsed = gcs_capability::json::parse(read_text(path)?.as_bytes(), 16);
    let line = parsed.and_then(|value| gcs_capability::contract::canonical::to_vec(&value));
    line.and_then(|line| Sealed::from_line(&line)).map_err(|error| {
        Failure::new(
            ErrorKind::InvalidInput,
            format!("{} is not a checkpoint: {error}", path.display()),
        )
    })
}
