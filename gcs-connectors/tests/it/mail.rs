use std::path::Path;

use gcs_connectors::*;
use gcs_contract::*;
use serde_json::{Value, json};

use crate::fixtures::*;

const SEARCH: &str = "email.message.search";
const READ: &str = "email.message.read";
const MBOX: &str = "From a@example.com Mon Jan  5 10:00:00 2026
From: Zoé <zoe@example.com>
To: bob@example.com
Subject: Café
Date: Mon, 5 Jan 2026 10:00:00 +0100
Message-ID: <1@x>
Content-Type: text/plain; charset=utf-8

Crème brûlée.

From 10:30 on I am free
Note: bring tea
>From me

From - Tue Jan  6 10:00:00 2026
From: bob@example.com
Subject: =?iso-8859-1?Q?Re=3A_Caf=E9?=
Date: Tue, 6 Jan 2026 10:00:00 +0000
Message-ID: <2@x>
In-Reply-To: <1@x>
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable

<p>Mara=
thon <b>today</b></p><p hidden>secret</p>
--b
Content-Type: application/octet-stream; name=menu.txt
Content-Transfer-Encoding: base64

c291cA==
--b
Content-Type: message/rfc822

Subject: inner

zeppelin
--b--

From - Wed Jan  7 10:00:00 2026
X-Mozilla-Status: 0009
Subject: deleted

gone
";

async fn mail(path: impl AsRef<Path>) -> Lab {
    Lab::with(MailConnector::new("mail", LocalSettings::new(path.as_ref())).unwrap()).await
}

#[tokio::test]
async fn an_mbox_reads_the_same_however_it_was_saved() {
    for saved in as_people_save(MBOX) {
        let folder = folder_of(&[]);
        std::fs::write(folder.path().join("Entwürfe.MBOX"), saved).unwrap();
        let lab = mail(folder.path()).await;
        assert_eq!(
            lab.each(SEARCH, json!({ "limit": 1 }), "subject").await,
            json!(["Re: Café", "Café"])
        );
        let ids = lab
            .each(SEARCH, json!({ "query": "CREME", "sender": "zoe", "folder": "entwurfe" }), "id")
            .await;
        let read = lab.json(READ, json!({ "id": ids[0] })).await;
        assert_eq!(
            read["text"],
            "Crème brûlée.\n\nFrom 10:30 on I am free\nNote: bring tea\nFrom me"
        );
        assert_eq!(
            (&read["from"], &read["date"]),
            (&json!("Zoé <zoe@example.com>"), &json!("2026-01-05T10:00:00+01:00"))
        );
    }
}

#[tokio::test]
async fn encoded_bodies_attachments_and_threads_are_read() {
    let folder = folder_of(&[
        ("Inbox", MBOX),
        (
            "Sent/cur/1:2,S",
            "Subject: third\nDate: 8 Jan 2026 10:00 +0000\nIn-Reply-To: <2@x>\n\nyes",
        ),
    ]);
    let lab = mail(folder.path()).await;
    for arguments in [
        json!({ "query": "marathon" }),
        json!({ "query": "zeppelin menu.txt" }),
        json!({ "after": "2026-01-06", "before": "2026-01-07" }),
    ] {
        assert_eq!(lab.each(SEARCH, arguments, "subject").await, json!(["Re: Café"]));
    }
    let id = lab.each(SEARCH, json!({ "sender": "bob" }), "id").await[0].clone();
    let read = lab.json(READ, json!({ "id": id })).await;
    assert_eq!(
        (&read["text"], &read["attachments"][0]["size"]),
        (&json!("Marathon **today**"), &json!(4))
    );
    assert_eq!(lab.result("email.attachment.read", json!({ "id": id })).await.plain_text, "soup");
    assert_eq!(
        lab.json("email.attachment.read", json!({ "id": id, "index": 1 })).await["text"],
        "zeppelin"
    );
    assert_says(
        lab.error("email.attachment.read", json!({ "id": id, "index": 2 })).await,
        "no attachment",
    );
    let thread = lab
        .each("email.thread.read", json!({ "id": "Sent/cur/1:2,S", "limit": 2 }), "subject")
        .await;
    assert_eq!(thread, json!(["Café", "Re: Café", "third"]));

    // The same place now holds another message.
    std::fs::write(folder.path().join("Inbox"), MBOX.replace("<2@x>", "<3@x>")).unwrap();
    assert_eq!(lab.error(READ, json!({ "id": id })).await.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn each_programs_layout_gives_its_folders_and_nothing_but_mail() {
    let one = "Subject: one\n\ntext\n";
    let apple = format!("20\n{one}<?xml version=\"1.0\"?><plist></plist>\n");
    for (files, expected) in [
        (
            vec![("cur/1", one), ("tmp/2", one), (".A.B/new/3", one), ("dovecot-uidlist", "3 V1")],
            json!(["A/B", "INBOX"]),
        ),
        (
            vec![
                ("prefs.js", ""),
                ("x.eml", one),
                ("Mail/Local/In.sbd/Sub", MBOX),
                ("Mail/Local/In.msf", "// x"),
            ],
            json!(["Local/In/Sub"]),
        ),
        (
            vec![
                ("Work.mbox/AB/Data/Messages/1.emlx", &*apple),
                ("Work.mbox/AB/Data/Attachments/1/a.eml", one),
            ],
            json!(["Work"]),
        ),
    ] {
        let folder = folder_of(&files);
        assert_eq!(
            mail(folder.path()).await.each("email.folder.list", json!({}), "name").await,
            expected
        );
    }
    let folder = folder_of(&[
        ("new/1", one),
        ("cur/0", one),
        ("bad.eml", "\0\0"),
        ("key.yaml", "password: x\n"),
        ("a.emlx", &apple),
    ]);
    let lab = mail(folder.path()).await;
    let page = lab.json(SEARCH, json!({})).await;
    assert_eq!(
        (page["items"].as_array().unwrap().len(), &page["skipped"][0]["source"]),
        (3, &json!("bad.eml"))
    );
    assert_eq!(lab.error(READ, json!({ "id": "key.yaml" })).await.kind(), ErrorKind::NotFound);
    std::fs::rename(folder.path().join("new/1"), folder.path().join("cur/1:2,S")).unwrap();
    for id in ["new/1", "a.emlx"] {
        assert_eq!(lab.json(READ, json!({ "id": id })).await["text"], "text");
    }
}

#[tokio::test]
async fn no_message_is_lost_or_doubled_where_a_large_mbox_is_shared_out() {
    let message = |n: usize| {
        format!(
            "From a@b Mon Jan  5 10:00:00 2026\nSubject: {n}\n\n{}\n",
            "x".repeat(n * 7919 % 30_000)
        )
    };
    let folder = folder_of(&[("big", &(0..2400).map(message).collect::<String>())]);
    assert_eq!(
        mail(folder.path()).await.each("email.folder.list", json!({}), "messages").await,
        json!([2400])
    );
}

#[tokio::test]
async fn messages_within_messages_cannot_exhaust_the_stack() {
    let deep = "Content-Type: message/rfc822\n\n".repeat(30_000);
    let encoded = format!(
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n{deep}"
    );
    let digests = "Content-Type: multipart/digest; boundary=b\n\n--b\n\n".repeat(30_000) + &deep;
    let folder = folder_of(&[("a.eml", &deep), ("b.eml", &encoded), ("c.eml", &digests)]);
    assert_eq!(
        mail(folder.path()).await.each(SEARCH, json!({ "query": "é" }), "id").await,
        json!([])
    );
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn real_mail_has_the_expected_subjects() {
    // One subject ends in a control character, which no result keeps.
    let sorted = |subjects: &Value| {
        let mut all: Vec<_> = subjects
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.to_string().replace("\\u0000", ""))
            .collect();
        all.sort();
        all
    };
    for expected in expectations("expected-mail.jsonl") {
        let lab = mail(gcs_testing::corpus(expected["path"].as_str().unwrap())).await;
        assert_eq!(
            sorted(&lab.each(SEARCH, json!({}), "subject").await),
            sorted(&expected["subjects"]),
            "{}",
            expected["path"]
        );
        for id in lab.each(SEARCH, json!({}), "id").await.as_array().unwrap() {
            let text = lab.json(READ, json!({ "id": id })).await["text"].to_string();
            assert!(!text.contains('\u{fffd}'), "{id}: {text}");
        }
    }
}

#[tokio::test]
async fn sloppy_encodings_markup_and_dates_hide_nothing() {
    let (html, printable, base64) = (
        "Content-Type: text/html",
        "Content-Transfer-Encoding: quoted-printable",
        "Content-Transfer-Encoding: base64",
    );
    for (date, header, body) in [
        (
            "Date: Mon, 5 Jan 2026 10:00 GMT",
            html,
            "<head><title>x</title><body>a < b k<b>iw&#105;</b>",
        ),
        ("Date: Mon Jan  5 10:00:00 2026", printable, "=====x ki=\r\nw=69"),
        ("Received: by a; 5 Jan 2026 11:00:00 +0100", base64, "a2l3aQ"),
        ("Date: 5 Jan 2026 10:00:00", base64, "a2l3aQ==\n--- a footer"),
        (
            "Date: 5 Jan 2026 10:00:00 +0000",
            "Content-Type: text/plain; format=flowed; delsp=yes",
            "ki \nwi",
        ),
    ] {
        let folder = folder_of(&[(
            "a.eml",
            &format!("Subject: Łukasz O’Brien\n{date}\n{header}\n\n{body}"),
        )]);
        let search = json!({ "query": "kiwi lukasz o'brien", "after": "2026-01-05T10:00:00Z", "before": "2026-01-05T10:00:01Z" });
        assert_eq!(
            mail(folder.path()).await.each(SEARCH, search, "id").await,
            json!(["a.eml"]),
            "{date}"
        );
    }
}

#[tokio::test]
async fn a_search_says_when_it_saw_only_the_start_of_a_message() {
    let long =
        format!("From: a@example.com\nSubject: Log\n\n{}needle\n", "filler line\n".repeat(750_000));
    let folder = folder_of(&[("long.eml", &long)]);
    let lab =
        Lab::with(MailConnector::new("inbox", LocalSettings::new(folder.path())).unwrap()).await;

    let outcome = lab.call("email.message.search", json!({ "query": "needle" })).await;
    assert_says(
        gcs_intermediary::ToolResult::new(&outcome, 999).caution.unwrap(),
        "over 8 MiB (1)",
    );
}

#[tokio::test]
async fn a_body_is_read_in_its_declared_charset_or_else_in_the_likeliest() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("; charset=iso-8859-2", b"\xa3\xf3d\xbc", "Łódź"),
        ("; charset=us-ascii", "Grüße".as_bytes(), "Grüße"),
        ("; charset=utf-8", b"Gr\xfc\xdfe", "Grüße"),
        ("; charset=utf-8", b"Gr\xc3\xbc\xc3 e", "Grü\u{fffd} e"),
        ("", b"\x1b$BF|K\\8l\x1b(B", "日本語"),
        ("; charset=iso-2022-jp", "日本語".as_bytes(), "日本語"),
        ("", b"Dzi\xeakuj\xea za wiadomo\x9c\xe6. W\xb3a\x9cnie wr\xf3ci\xb3em z \xa3odzi i odpowiem, gdy b\xead\xea m\xf3g\xb3.", "Dziękuję za wiadomość. Właśnie wróciłem z Łodzi i odpowiem, gdy będę mógł."),
        ("", b"Zo\xe9, Li\xe8ge", "Zoé, Liège"),
        ("; charset=iso-8859-1", "Grüße".as_bytes(), "Grüße"),
    ];
    for (parameter, body, text) in cases {
        let headers =
            format!("From: a@example.com\nSubject: a\nContent-Type: text/plain{parameter}\n\n");
        let folder = folder_of(&[]);
        std::fs::write(folder.path().join("a.eml"), [headers.as_bytes(), body].concat()).unwrap();

        let lab = mail(folder.path()).await;
        let ids = lab.each(SEARCH, json!({}), "id").await;
        assert_eq!(lab.json(READ, json!({ "id": ids[0] })).await["text"], text);
    }
}
