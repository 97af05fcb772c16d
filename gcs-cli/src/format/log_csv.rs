//! The log's records as CSV that no spreadsheet takes for a formula.

use gcs_capability::audit::{LogEvent, LogRecord};
use gcs_capability::host::reveal_text;

use super::log;
use super::text::joined;

const COLUMNS: [&str; 13] = [
    "time",
    "who",
    "what",
    "outcome",
    "detail",
    "connector",
    "session",
    "approval_id",
    "approved_by",
    "mandate_ids",
    "request_id",
    "chain",
    "sequence",
];
/// What a formula can begin with, also in the full width that some keyboards give.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub(crate) fn header() -> String {
    write([COLUMNS.map(String::from)])
}

pub(crate) fn lines(records: &[LogRecord]) -> String {
    write(records.iter().map(|record| cells(record).map(|cell| as_text(&cell))))
}

fn cells(record: &LogRecord) -> [String; 13] {
    let [who, what, outcome, detail] = log::row(record);
    let at = record.position();
    let time = jiff::Timestamp::from_millisecond(record.timestamp_ms().try_into().unwrap_or(0))
        .unwrap_or_default();

    let mut ids: [String; 6] = Default::default();
    if let Some(call) = log::call_in(record) {
        ids = [
            joined(&call.connector_id),
            joined(&call.caller.session),
            joined(&call.approval_id),
            joined(&call.approved_by),
            joined(&call.mandate_ids),
            call.request_id.clone(),
        ];
    } else if let LogRecord::Event(record) = record
        && let LogEvent::Answer { connector_id, session, approval_id, grant_ids, .. } =
            &record.event
    {
        ids = [
            joined(connector_id),
            joined(session),
            approval_id.to_string(),
            String::new(),
            joined(grant_ids),
            String::new(),
        ];
    }

    let [connector, session, approval, approved_by, mandates, request] = ids;
    let time = format!("{time:.3}");
    [
        time,
        who,
        what,
        outcome,
        detail,
        connector,
        session,
        approval,
        approved_by,
        mandates,
        request,
        at.writer.clone(),
        at.sequence.to_string(),
    ]
}

/// Puts an apostrophe before whatever could begin a formula. Where a semicolon separates cells, a
/// spreadsheet begins a new one there too.
fn as_text(cell: &str) -> String {
    let one_line = reveal_text(cell).replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");

    let parts = one_line.split(';').map(|part| {
        let is_formula = part
            .trim_start_matches(|first: char| first.is_whitespace() || first == '"')
            .starts_with(FORMULA_STARTS);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    });
    parts.collect::<Vec<_>>().join(";")
}

fn write(rows: impl IntoIterator<Item = [String; 13]>) -> String {
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        // Memory takes whatever it is given.
        let _ = writer.write_record(row);
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
