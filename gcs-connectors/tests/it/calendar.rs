use std::path::Path;

use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::{CallRequest, ToolIntermediary};
use serde_json::{Value, json};

use crate::fixtures::*;

const SEARCH: &str = "calendar.event.search";
const READ: &str = "calendar.event.read";
const CREATE: &str = "calendar.event.create";

async fn calendar(path: impl AsRef<Path>, zone: &str) -> Lab {
    let mut settings = CalendarSettings::new(path.as_ref());
    (settings.writable, settings.timezone) = (true, Some(zone.into()));
    Lab::with(CalendarConnector::new("days", settings).unwrap()).await
}

/// Each event is its lines, joined by `|`.
fn file_of(events: &[&str]) -> String {
    let events = events
        .iter()
        .map(|it| format!("BEGIN:VEVENT\nUID:u\n{}\nEND:VEVENT\n", it.replace('|', "\n")));
    format!("BEGIN:VCALENDAR\nVERSION:2.0\n{}END:VCALENDAR\n", events.collect::<String>())
}

#[tokio::test]
async fn occurrences_follow_their_own_zone_exclusions_and_changes() {
    let berlin = "DTSTART;TZID=Europe/Berlin:20260328T090000|RRULE:FREQ=DAILY;COUNT=3";
    for (events, expected) in [
        (vec![&*format!("{berlin}|EXRULE:FREQ=WEEKLY;BYDAY=SA,SU")], "03-30T07:00"),
        (vec!["DTSTART;TZID=Europe/Berlin:20260301"], "02-28T23:00"),
        (vec![berlin], "03-28T08:00 03-29T07:00 03-30T07:00"),
        (
            vec![
                "DTSTART;TZID=W. Europe Standard Time:20260328T023000|RRULE:FREQ=DAILY;UNTIL=20260330",
            ],
            "03-28T01:30 03-29T01:30 03-30T00:30",
        ),
        (vec!["DTSTART;TZID=Europe/Berlin:20261025T023000"], "10-25T00:30"),
        (
            vec![&format!(
                "{berlin}|EXDATE:20260329T070000Z|EXDATE;VALUE=DATE:20260328|RDATE:20260501T100000"
            )],
            "03-30T07:00 05-01T08:00",
        ),
        (
            vec![berlin, "RECURRENCE-ID:20260328T080000Z|DTSTART:20260401T120000Z"],
            "03-29T07:00 03-30T07:00 04-01T12:00",
        ),
        (
            vec![
                berlin,
                "RECURRENCE-ID;RANGE=THISANDFUTURE:20260329T070000Z|DTSTART:20260329T100000Z",
            ],
            "03-28T08:00 03-29T10:00 03-30T10:00",
        ),
        (vec!["DTSTART;VALUE=DATE:19900101|RRULE:FREQ=YEARLY;BYMONTH=1, 7"], "01-01 07-01"),
        (vec!["DTSTART:20260131T120000|RRULE:FREQ=MONTHLY;COUNT=2"], "01-31T20:00 03-31T19:00"),
        (vec!["DTSTART:20260101T100000Z|SEQUENCE:1", "DTSTART:20260202T100000Z"], "01-01T10:00"),
    ] {
        let folder = folder_of(&[("a.ics", &file_of(&events))]);
        let lab = calendar(folder.path(), "America/Los_Angeles").await;
        let starts = lab
            .each(SEARCH, json!({ "from": "2026-01-01", "to": "2027-01-01", "limit": 2 }), "start")
            .await;
        let short = starts
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap().replace("2026-", "").replace(":00Z", ""));
        assert_eq!(short.collect::<Vec<_>>().join(" "), expected, "{events:?}");
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_reported_and_an_endless_rule_ends_with_the_page() {
    let daily = file_of(&["DTSTART:20260101T230000Z|DURATION:PT2H|RRULE:FREQ=DAILY"]);
    let folder = folder_of(&[
        ("a.ics", &daily),
        ("b.ics", "hello"),
        ("c.ics", &file_of(&["SUMMARY:no start"])),
    ]);
    let lab = calendar(folder.path(), "UTC").await;
    let page = lab.json(SEARCH, json!({ "from": "2026-02-02", "limit": 1 })).await;
    assert_eq!(
        (&page["items"][0]["start"], &page["items"][0]["end"]),
        (&json!("2026-02-01T23:00:00Z"), &json!("2026-02-02T01:00:00Z"))
    );
    assert_eq!(
        (&page["skipped"][0]["source"], &page["skipped"][1]["source"]),
        (&json!("b.ics"), &json!("c.ics"))
    );
    assert_says(lab.error(SEARCH, json!({ "from": "soon" })).await, "from must be a date");
}

#[tokio::test]
async fn an_event_is_added_to_a_file_as_it_was_saved_and_nothing_else_changes() {
    let text = "a; b, \\ é\nEND:VEVENT\n".repeat(9) + "z";
    for saved in
        as_people_save(&file_of(&["DTSTART;VALUE=DATE:20260101|SUMMARY:Fête na\n tionale"]))
    {
        let folder = folder_of(&[]);
        let path = folder.path().join("Été.ICS");
        std::fs::write(&path, &saved).unwrap();
        let lab = calendar(&path, "Europe/Paris").await;
        let event = json!({ "summary": "Dîner", "start": "2026-06-01T19:00", "description": text });
        let created = lab.json(CREATE, event.clone()).await;
        assert_eq!(
            lab.each(SEARCH, json!({}), "summary").await,
            json!(["Fête nationale", "Dîner"])
        );
        let read = lab.json(READ, json!({ "id": created["id"] })).await;
        assert_eq!(
            (&read["description"], &read["end"], &read["local_start"]),
            (&json!(text), &json!("2026-06-01T18:00:00Z"), &json!("2026-06-01T19:00:00+02:00"))
        );
        assert_eq!(lab.error(CREATE, event).await.kind(), ErrorKind::Conflict);
        let now = std::fs::read(&path).unwrap();
        let same = saved.iter().zip(&now).take_while(|(a, b)| a == b).count();
        assert!(
            now.ends_with(&saved[same..]) && std::fs::read_dir(folder.path()).unwrap().count() == 1
        );
    }
}

#[tokio::test]
async fn only_a_writable_calendar_takes_events_and_a_folder_gets_a_file_for_each() {
    let folder = folder_of(&[]);
    let reading =
        Lab::with(CalendarConnector::new("days", CalendarSettings::new(folder.path())).unwrap())
            .await;
    assert!(
        reading
            .contracts()
            .await
            .iter()
            .all(|it| it.is_read() && it.privacy.default_scope == PrivacyScope::LocalOnly)
    );
    let lab = calendar(folder.path(), "Pacific/Auckland").await;
    let event = json!({ "summary": "Trip", "start": "2026-06-01" });
    let unasked = CallRequest::new(
        Caller::new("agent").with_model(ModelLocation::Local),
        ToolProposal::new(CREATE, event.clone()),
    );
    assert_eq!(lab.tools.call(unasked).await.status, CallStatus::ApprovalPending);
    assert_says(
        lab.error(CREATE, json!({ "summary": "a", "start": "2026-06-02", "end": "2026-06-01" }))
            .await,
        "before start",
    );
    lab.result(CREATE, event).await;
    assert_eq!(
        reading.each(SEARCH, json!({ "from": "2026-06-01", "to": "2026-06-01" }), "end").await,
        json!(["2026-06-02"])
    );
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn real_calendars_have_the_expected_occurrences() {
    for expected in expectations("expected-calendar.jsonl") {
        let lab = calendar(gcs_testing::corpus(expected["path"].as_str().unwrap()), "UTC").await;
        let starts = lab
            .each(SEARCH, json!({ "from": expected["from"], "to": expected["to"] }), "start")
            .await;
        assert_eq!(starts, expected["starts"], "{}", expected["path"]);
    }
    let lab = calendar(gcs_testing::corpus("ics/exchange-cdo-recurring.ics"), "UTC").await;
    let starts = lab.each(SEARCH, json!({}), "start").await;
    assert_eq!((&starts[13], &starts[14]), (&json!("2015-07-22T08:00:00Z"), &Value::Null));
}

#[tokio::test]
async fn exclusions_beyond_the_limit_are_reported_and_never_taken_for_ended() {
    let event = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nDTSTART:20300101T000000Z\nRRULE:FREQ=DAILY\n\
        EXRULE:FREQ=SECONDLY\nEND:VEVENT\nEND:VCALENDAR\n";
    let folder = folder_of(&[("a.ics", event)]);
    let lab =
        Lab::with(CalendarConnector::new("days", CalendarSettings::new(folder.path())).unwrap())
            .await;

    let found = lab
        .json("calendar.event.search", json!({ "from": "2030-02-01", "to": "2030-02-03" }))
        .await;
    assert_eq!(found["items"], json!([]));
    assert_says(&found["skipped"], "exclusions repeat");
}

#[tokio::test]
async fn a_damaged_copy_of_an_event_hides_no_whole_one() {
    let (damaged, whole) = ("SUMMARY:Torn", "SUMMARY:Whole|DTSTART:20300101T090000Z");
    for text in [file_of(&[damaged, whole]), file_of(&[damaged]) + &file_of(&[whole])] {
        let folder = folder_of(&[("a.ics", &*text)]);
        let lab = calendar(folder.path(), "UTC").await;

        let found = lab.json(SEARCH, json!({})).await;
        assert_says(&found["skipped"], "Torn");
        assert_eq!(
            lab.json(READ, json!({ "id": found["items"][0]["id"] })).await["summary"],
            "Whole"
        );
    }
}
