//! Mail as particular programs write and keep it.

use gcs_connectors::*;
use gcs_contract::ErrorKind;
use serde_json::{Value, json};

use crate::fixtures::*;

const SEARCH: &str = "email.message.search";
const SEPARATOR: &str = "From a@example.com Mon Jan  5 10:00:00 2026\n";

async fn mail(files: &[(&str, &str)]) -> (tempfile::TempDir, Lab) {
    let folder = folder_of(files);
    let connector = MailConnector::new("mail", LocalSettings::new(folder.path())).unwrap();
    (folder, Lab::with(connector).await)
}

async fn only_message(lab: &Lab) -> Value {
    let ids = lab.each(SEARCH, json!({}), "id").await;
    assert_eq!(ids.as_array().unwrap().len(), 1, "{ids}");
    lab.json("email.message.read", json!({ "id": ids[0] })).await
}

#[tokio::test]
async fn a_header_is_read_however_its_words_were_split_or_encoded() {
    for (written, meant) in [
        ("=?UTF-8?Q?Gr=C3?=\n =?UTF-8?Q?=BC=C3=9Fe?=", "Grüße"),
        ("=?utf-8?B?5pel5g==?= =?utf-8?B?nKw=?=", "日本"),
        ("=?utf-8?B?Q2Fmw6k?=", "Café"),
        ("=?iso-8859-1?Q?two words =E9?=", "two words é"),
        ("Re:=?utf-8*de?Q?M=C3=A4rz?=!", "Re:März!"),
        ("=?ISO-2022-JP?B?GyRCRnwbKEI=?=\n =?ISO-2022-JP?B?GyRCS1wbKEI=?=", "日本"),
        ("=?cp932?B?k/qWew==?=", "日本"),
        ("=?us-ascii?Q?Caf=C3=A9?=", "Café"),
    ] {
        let (_folder, lab) =
            mail(&[("a.eml", &format!("From: a@example.com\nSubject: {written}\n\nHi"))]).await;
        let subject = only_message(&lab).await["subject"].as_str().unwrap().replace(' ', "");
        assert_eq!(subject, meant.replace(' ', ""), "{written}");
    }
}

#[tokio::test]
async fn a_line_of_a_body_that_starts_with_from_begins_no_message() {
    for line in [
        "From Monday 9:00 until May we are shut",
        "From ida@example.com I heard this at 10:30",
        "From 0123abcd Mon Sep 17 00:00:00 2001",
    ] {
        let mbox = format!("{SEPARATOR}Subject: one\n\nHello\n\n{line}\nNote: the end\n");
        let (_folder, lab) = mail(&[("in.mbox", &mbox)]).await;
        assert_says(&only_message(&lab).await["text"], "Note: the end");
    }
}

#[tokio::test]
async fn a_plain_part_that_only_stands_in_gives_way_to_the_html() {
    let page = "<p>Your parcel arrives on Friday between nine and noon.</p>";
    for (plain, expected) in [
        ("This message needs a reader that shows HTML.", "parcel arrives on Friday"),
        ("Your parcel arrives on *Friday* between nine and noon.", "*Friday*"),
    ] {
        let message = format!(
            "From: a@example.com\nSubject: a\nContent-Type: multipart/alternative; boundary=b\n\n\
             --b\nContent-Type: text/plain\n\n{plain}\n--b\nContent-Type: text/html\n\n{page}\n--b--\n"
        );
        let (_folder, lab) = mail(&[("a.eml", &message)]).await;
        assert_says(&only_message(&lab).await["text"], expected);
    }
}

#[tokio::test]
async fn a_folder_has_the_name_that_its_server_shows() {
    let message = "From: a@example.com\nSubject: a\n\nHi";
    let (_folder, lab) = mail(&[
        (".Gel&APY-scht.2026/cur/1.host:2,S", message),
        (".R&-D/cur/2.host:2,S", message),
        (".Q&A/cur/3.host:2,S", message),
    ])
    .await;

    for name in ["Gelöscht/2026", "R&D", "Q&A"] {
        assert_eq!(lab.each(SEARCH, json!({ "folder": name }), "folder").await, json!([name]));
    }
}

#[tokio::test]
async fn the_labels_of_a_takeout_file_are_folders() {
    let message = |labels: &str, subject: &str| {
        format!("{SEPARATOR}X-Gmail-Labels: {labels}\nSubject: {subject}\n\nHi\n\n")
    };
    let mbox =
        message("Inbox,\"Tax, 2025\"", "one") + &message("Sent,=?UTF-8?Q?B=C3=BCro?=", "two");
    let (_folder, lab) = mail(&[("All mail Including Spam and Trash.mbox", &mbox)]).await;

    for (label, subject) in [("inbox", "one"), ("Tax, 2025", "one"), ("Büro", "two")] {
        assert_eq!(lab.each(SEARCH, json!({ "folder": label }), "subject").await, json!([subject]));
    }
    assert_eq!(
        lab.each(SEARCH, json!({ "folder": "Sent", "query": "absent" }), "id").await,
        json!([])
    );
    assert_eq!(lab.error(SEARCH, json!({ "folder": "Drafts" })).await.kind(), ErrorKind::NotFound);
    assert_says(lab.json("email.folder.list", json!({})).await, "Tax, 2025");
}

#[tokio::test]
async fn a_date_is_read_in_each_form_that_programs_write() {
    for (written, meant) in [
        ("Monday, January 5, 2026 10:00 PM", "2026-01-05T22:00:00Z"),
        ("Mon, 5 Jan 2026 12:30:00 AM -0500", "2026-01-05T00:30:00-05:00"),
        ("Mon, 6 Jul 2026 10:00:00 CEST", "2026-07-06T10:00:00+02:00"),
        ("5 Jan 26 10:00 EST", "2026-01-05T10:00:00-05:00"),
        ("2026-01-05T10:00:00+01:00", "2026-01-05T09:00:00Z"),
    ] {
        let (_folder, lab) =
            mail(&[("a.eml", &format!("From: a@example.com\nDate: {written}\n\nHi"))]).await;
        assert_eq!(only_message(&lab).await["date"], meant);
    }
}

#[tokio::test]
async fn a_body_that_no_boundary_ends_is_the_text() {
    let message = "From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n\nAll of it\n";
    let (_folder, lab) = mail(&[("a.eml", message)]).await;
    assert_eq!(only_message(&lab).await["text"], "All of it");
}

#[tokio::test]
async fn what_is_attached_to_a_forwarded_message_can_be_read() {
    let attaching = |boundary: &str, part: &str| {
        format!(
            "From: a@example.com\nContent-Type: multipart/mixed; boundary={boundary}\n\n--{boundary}\n\nSee\n--{boundary}\n{part}\n--{boundary}--\n"
        )
    };
    let forwarded = attaching("in", "Content-Disposition: attachment; filename=a.txt\n\nThe list");
    let (_folder, lab) = mail(&[(
        "a.eml",
        &attaching("out", &format!("Content-Type: message/rfc822\n\n{forwarded}")),
    )])
    .await;

    let arguments = json!({ "id": only_message(&lab).await["id"], "index": 0, "inner": [0] });
    assert_eq!(lab.result("email.attachment.read", arguments).await.plain_text, "The list");
}

#[tokio::test]
async fn a_forwarded_message_that_only_wraps_another_hides_no_later_attachment() {
    let original = "Subject: Original\n\nContent-Type: message/rfc822 is its type";
    let wrapped = format!("Subject: Wrapped\nCONTENT-TYPE:\n Message/RFC822\n\n{original}");
    let twice = format!("Subject: Twice\nContent-Type: message/global\n\n{wrapped}");
    let file = "Content-Type: text/plain\nContent-Disposition: attachment; filename=a.txt\n\nList";

    for (kind, header) in [("mixed", "Content-Type: message/rfc822\n"), ("digest", "")] {
        for line_end in ["\n", "\r\n"] {
            let message = format!(
                "From: a@example.com\nContent-Type: multipart/{kind}; boundary=b\n\n\
                 --b\n{header}\n{wrapped}\n--b\n{file}\n--b\n{header}\n{twice}\n--b--\n"
            );
            let (_folder, lab) = mail(&[("a.eml", &message.replace('\n', line_end))]).await;

            let read = only_message(&lab).await;
            let attachments = read["attachments"].as_array().unwrap();
            let names: Vec<_> = attachments.iter().map(|it| &it["name"]).collect();
            assert_eq!(names, ["Wrapped", "a.txt", "Twice"], "{kind}");

            for (index, inner) in [(0, json!([0])), (2, json!([0, 0]))] {
                let arguments = json!({ "id": read["id"], "index": index, "inner": inner });
                let innermost = lab.json("email.attachment.read", arguments).await;
                assert_eq!(innermost["text"], "Content-Type: message/rfc822 is its type");
            }
        }
    }
}

#[tokio::test]
async fn a_forwarded_message_that_ends_within_its_headers_does_not_cost_the_text() {
    let forward = "--b\nContent-Type: message/rfc822\n\nSubject: Cut\n";
    let message = format!(
        "From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n\
         --b\n\nSee\n{forward}{forward}\nThe rest\n--b--\n"
    );
    let (_folder, lab) = mail(&[("a.eml", &message)]).await;
    assert_eq!(only_message(&lab).await["text"], "See");
}
