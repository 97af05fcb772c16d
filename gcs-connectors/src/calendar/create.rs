//! Adding one event, and leaving every other byte of the file as it was.

use calcard::icalendar::{ICalendarEntry, ICalendarProperty as Property};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use gcs_contract::{Digest, Error, ErrorKind, FileMode, Plan, Result, Step};
use gcs_intermediary::Output;
use memchr::memmem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::file;
use super::time::{self, DAY, Moment, Zone};
use crate::shared::local::{LocalCall, LocalSource, join_split_characters, parse_time};
use crate::shared::{arguments, text};

const EMPTY: &str =
    "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//GCS//Capability System//EN\r\nEND:VCALENDAR\r\n";

#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct Create {
    /// Its title.
    #[schemars(length(min = 1, max = 1000))]
    summary: String,
    /// An RFC 3339 time, or a date for a whole day. A time with no offset is in the owner's zone.
    start: String,
    /// The time at which it ends, or the day after its last. The default is an hour or a day later.
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<String>,
    /// Where it is.
    #[schemars(length(max = 1000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    /// More about it.
    #[schemars(length(max = 100_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

/// The plan for adding an event to `source`. Its payload is the event, with its times settled in `zone`.
pub(super) fn plan(
    source: &LocalSource,
    is_folder: bool,
    zone: &Zone,
    arguments: &Value,
) -> Result<Plan> {
    let refuse = |why: &str| Err(Error::new(ErrorKind::InvalidArguments, why));
    let mut event: Create = arguments::parse(arguments)?;
    let start = moment("start", &event.start, zone)?;
    let end = event.end.as_deref().map(|it| moment("end", it, zone)).transpose()?;
    let end = end.filter(|it| !it.is_date || it.local != start.local);
    let end = end.unwrap_or_else(|| start.at(start.local + if start.is_date { DAY } else { 3600 }));
    let mut texts = [Some(&event.summary), event.location.as_ref(), event.description.as_ref()]
        .into_iter()
        .flatten();
    if end.is_date != start.is_date {
        return refuse("start and end must both be dates, or both times");
    } else if end.local < start.local {
        return refuse("end is before start");
    } else if [&start, &end].iter().any(|it| !it.text().starts_with(|it: char| it.is_ascii_digit()))
    {
        return refuse("a year must have four digits");
    } else if texts.any(|it| it.contains(|it: char| it.is_control() && !"\r\n\t".contains(it))) {
        return refuse("a text holds a control character");
    }
    let when = start.text_in(zone).unwrap_or_else(|| start.text());
    (event.start, event.end) = (start.text(), Some(end.text()));
    let payload = json!(event);
    let path = if is_folder { format!("{}.ics", uid_of(&payload)?) } else { String::new() };
    Ok(Plan::exact([
        source.step(&path, FileMode::Write),
        Step::Payload { summary: format!("add an event at {when}"), payload },
    ]))
}

fn moment(name: &str, text: &str, zone: &Zone) -> Result<Moment> {
    let is_date = time::is_date(text);
    let local = parse_time(name, text, |local| if is_date { local } else { zone.to_utc(local) })?;
    Ok(Moment { local, zone: Zone::fixed(0), is_date })
}

/// The same event gets the same one, so a repeated call cannot add it twice.
fn uid_of(payload: &Value) -> Result<String> {
    Ok(format!(
        "gcs-{}",
        Digest::sha256_of(payload)?
            .to_string()
            .chars()
            .skip("sha256:".len())
            .take(32)
            .collect::<String>()
    ))
}

pub(super) fn create(call: &LocalCall<'_>) -> Result<Output> {
    let [Step::File(access), Step::Payload { payload, .. }] = &call.permit.plan().steps[..] else {
        return Err(Error::new(ErrorKind::Internal, "the plan has no event"));
    };
    let (event, uid): (Create, _) = (arguments::parse(payload)?, uid_of(payload)?);
    let changed = call.folder.update(&access.path, |old| {
        insert(
            &old.filter(|it| !it.trim_ascii().is_empty()).unwrap_or_else(|| EMPTY.into()),
            &uid,
            &lines_of(&event, &uid),
        )
    });
    changed.inspect_err(|_| call.permit.confirm_not_sent())?;
    let start = moment("start", &event.start, &Zone::fixed(0))?;
    let id = format!("{}#{}@{}", access.path, file::mark(&uid), start.key());
    Ok(Output::json(
        json!({ "id": id, "uid": uid, "summary": event.summary, "start": event.start, "end": event.end }),
    ))
}

fn lines_of(event: &Create, uid: &str) -> String {
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    let mut lines = format!("BEGIN:VEVENT\r\nUID:{uid}\r\nDTSTAMP:{now}\r\n");
    for (name, time) in [("DTSTART", Some(&event.start)), ("DTEND", event.end.as_ref())] {
        let kind = if time::is_date(&event.start) { ";VALUE=DATE" } else { "" };
        lines.extend(time.map(|it| format!("{name}{kind}:{}\r\n", it.replace(['-', ':'], ""))));
    }
    let texts = [
        (Property::Summary, Some(&event.summary)),
        (Property::Location, event.location.as_ref()),
        (Property::Description, event.description.as_ref()),
    ];
    for (name, text) in texts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
        // Writing to a string cannot fail.
        let _ = ICalendarEntry::new(name)
            .with_value(text::with_line_feeds(text.into()).into_owned())
            .write_to(&mut lines);
    }
    lines + "END:VEVENT\r\n"
}

/// Before the calendar's last line, in the file's own encoding and line ends.
fn insert(old: &[u8], uid: &str, lines: &str) -> Result<Vec<u8>> {
    let encoding = text::encoding_of(&join_split_characters(old), None, text::Extent::Whole);
    let find = |text: &str| {
        memmem::rfind(&old.to_ascii_uppercase(), &encode(&text.to_ascii_uppercase(), encoding)?)
    };
    if find(&format!("UID:{uid}")).is_some() {
        return Err(Error::new(ErrorKind::Conflict, "the calendar has this very event already"));
    }
    let line_end =
        ["\r\n", "\n", "\r"].into_iter().find(|end| find(&format!("{end}END:VCALENDAR")).is_some());
    let (Some(line_end), Some(at)) = (line_end, find("END:VCALENDAR")) else {
        return Err(Error::invalid("the file is no whole calendar, so it is left as it is"));
    };
    let new = encode(&lines.replace("\r\n", line_end), encoding).ok_or_else(|| {
        Error::invalid(format!(
            "the file is in {}, which lacks a character of this event; save it as UTF-8",
            encoding.name()
        ))
    })?;
    Ok([&old[..at], &new, &old[at..]].concat())
}

fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        return Some(
            text.encode_utf16()
                .flat_map(if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes })
                .collect(),
        );
    }
    let (bytes, _, is_lossy) = encoding.encode(text);
    (!is_lossy).then(|| bytes.into())
}
