//! The signed log: finding records, verifying and exporting all.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use axum::body::Body;
use axum::response::IntoResponse;
use gcs_capability::audit::{LogCursor, LogRecord};
use gcs_capability::{Error, ErrorKind};
use maud::{Markup, html};
use tokio_util::io::ReaderStream;

use super::audit_filter::{self, session_link};
use super::audit_record;
use super::fields::Fields;
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, empty, facts, heading, table, text};
use crate::format::{log, log_csv, time};

const SHOWN: usize = 100;

pub(super) async fn list(console: Visit, query: Fields) -> Answered {
    let audit = console.admin().audit();
    let wanted = audit_filter::read(&console, &query, SHOWN)?;
    // A store that cannot be written can still be listed.
    let _ = audit.recover().await;
    let found = audit.search(&wanted).await?;

    // A record of the same millisecond as the oldest here may not have fitted.
    let oldest =
        found.records.first().filter(|_| found.records.len() + found.damaged.len() == SHOWN);
    let older = oldest
        .map(|record| query.link("audit", "before", &(record.timestamp_ms() + 1).to_string()));
    let lead = match console.limited_to() {
        Some(_) => "Your calls and decisions, refusals included.",
        None => {
            "Every call and decision, refusals included. Each record's signature is checked before it is shown."
        }
    };

    let content = html! {
        div.with-actions {
            (heading(console.name_of_log(), lead))
            div.actions {
                @if console.is_admin() { a.button href="audit/verify" { "Verify the chain" } a.button href="audit/export" download { "Export" } }
                a.button href=(query.link("audit/csv", "before", "")) download { "These as CSV" }
            }
        }
        (audit_filter::form(&console, &query))
        @for error in &found.damaged { p.notice.bad role="alert" { "A record is left out, because it does not verify: " (text(error)) } }
        @if !found.records.is_empty() {
            div.card.flush.records {
                (table(["Time", "Who", "What", "Outcome", "Detail", "Session"], log::rows(&found.records).rev().map(|logged| row(&console, logged))))
                @if let Some(older) = older { div.actions { a.button href=(older) { "Older records" } } }
            }
        }
        @else if query.link("", "", "").is_empty() { (empty("The log is empty", html! { "The first review or call will leave a signed record here." })) }
        @else { (empty("No record matches", html! { a href="audit" { "Clear the filters" } "." })) }
    };
    Ok(console.page("audit", console.name_of_log(), content))
}

fn row(
    console: &Visit,
    (record, [who, what, outcome, detail]): (&LogRecord, [String; 4]),
) -> [Markup; 6] {
    let caller = log::call_in(record).map(|call| &call.caller);
    [
        html! { a.when href=(audit_record::link(record)) { (time(record.timestamp_ms())) } },
        text(who),
        html! { span.id { (text(what)) } },
        badge(outcome),
        html! { span.quiet { (text(detail)) } },
        html! { @if let Some((caller, name)) = caller.and_then(|caller| Some((caller, caller.session.as_ref()?))) { a href=[console.may_see_all_of(&caller.user).then(|| session_link(caller))] { (text(name)) } } },
    ]
}

pub(super) async fn verify(console: Visit) -> Answered {
    let audit = console.admin().audit();
    let verdict = audit.verify(None).await?;
    let content = html! {
        p.crumbs { a href="audit" { "Audit" } }
        (heading("Verification", "Every signature, and every link from a record to the one before it."))
        p.notice.bad[verdict.is_err()] role="status" { (text(log::verdict(&verdict))) }
        section.card {
            (facts([("Trusted keys", html! { ul { @for key in audit.trusted_keys() { li { code { (key) } } } } })]))
            p.quiet {
                "A log whose end was cut off looks like a shorter log. To rule that out, keep the output of "
                code { "gcs audit checkpoint" } " somewhere else, and give it to " code { "gcs audit verify" } "."
            }
        }
    };
    Ok(console.page("audit", "Verification", content))
}

pub(super) async fn export(console: Visit) -> Answered {
    let mut output = nameless_file()?;
    console.admin().audit().export(&mut output).await?;
    download(output, "application/jsonl", "gcs-audit.jsonl")
}

/// All that the filters select.
pub(super) async fn csv(console: Visit, query: Fields) -> Answered {
    let wanted = audit_filter::read(&console, &query, usize::MAX)?;
    let mut follower = console.admin().audit().follow(wanted, LogCursor::default());

    let mut output = nameless_file()?;
    output.write_all(log_csv::header().as_bytes()).map_err(unwritable)?;
    while let Some(mut found) = follower.next_page().await? {
        // A file that silently lacked a record would pass for the whole.
        found.damaged.pop().map_or(Ok(()), Err)?;
        output.write_all(log_csv::lines(&found.records).as_bytes()).map_err(unwritable)?;
    }
    download(output, "text/csv; charset=utf-8", "gcs-audit.csv")
}

/// A log can be larger than memory.
fn nameless_file() -> Result<BufWriter<File>, Error> {
    tempfile::tempfile().map(BufWriter::new).map_err(unwritable)
}

fn download(mut output: BufWriter<File>, content_type: &str, name: &str) -> Answered {
    output.rewind().map_err(unwritable)?;
    let body =
        Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(output.into_parts().0)));

    let headers = [
        ("content-type", content_type.into()),
        ("content-disposition", format!("attachment; filename={name}")),
    ];
    Ok((headers, body).into_response())
}

fn unwritable(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Internal, format!("cannot write the export: {error}"))
}
