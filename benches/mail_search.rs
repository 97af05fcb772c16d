//! Searches a generated 1 GiB mbox, beside `grep`, and reads the message that it found.

use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use gcs_capability::{
    Builder, CallRequest, Caller, LocalSettings, MailConnector, ModelLocation, Pattern, Reviewer,
    ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};

const BYTES: usize = 1 << 30;
const WORD: &str = "zanzibar";
const WORDS: &str = "the meeting about our quarterly budget was moved to Thursday and please send your notes before then thanks";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("all.mbox");
    println!("{} messages", generate(&path)?);
    let (tools, admin) = Builder::new().build()?;
    admin.add_connector(MailConnector::new("mail", LocalSettings::new(&path))?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    let timed = async |name: &str, arguments: Value| {
        let (caller, start) =
            (Caller::new("agent").with_model(ModelLocation::Local), Instant::now());
        let outcome =
            tools.call(CallRequest::new(caller, ToolProposal::new(name, arguments))).await;
        let result = outcome.result.ok_or_else(|| format!("{:?}", outcome.error));
        result.map(|it| (it.structured_fields, start.elapsed()))
    };

    let (found, search) = timed("email.message.search", json!({ "query": WORD })).await?;
    println!("first search: {search:.2?}");
    for options in ["-c", "-ci"] {
        let start = Instant::now();
        let counted = std::process::Command::new("grep")
            .args([options, WORD])
            .arg(&path)
            .env("LC_ALL", "C")
            .output()?;
        let grep = start.elapsed();
        assert_eq!(counted.stdout, b"1\n");
        println!(
            "grep {options}: {grep:.2?}, so the search takes {:.1} times as long",
            search.div_duration_f64(grep)
        );
    }
    let (message, read) =
        timed("email.message.read", json!({ "id": found["items"][0]["id"] })).await?;
    assert!(message["text"].to_string().contains(WORD));
    println!("read: {read:.2?}");
    println!("newest 20: {:.2?}", timed("email.message.search", json!({})).await?.1);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    println!(
        "peak memory: {}",
        status.lines().find_map(|it| it.strip_prefix("VmHWM:")).unwrap_or("unknown").trim()
    );
    Ok(())
}

/// Of ten messages, six are plain, three also have HTML in quoted-printable, and one has an attachment.
fn generate(path: &Path) -> std::io::Result<usize> {
    let (mut file, words): (_, Vec<_>) =
        (BufWriter::new(std::fs::File::create(path)?), WORDS.split(' ').collect());
    let (mut written, mut count) = (0, 0);
    while written < BYTES {
        let word = |at: usize| {
            [words[(count + at * at) % words.len()], if at % 10 == 9 { "\n" } else { " " }]
        };
        let text: String = (0..200 + count % 300)
            .flat_map(word)
            .chain((count == 100_000).then_some(WORD))
            .collect();
        let parts = |kind: &str, second: String| {
            format!(
                "Content-Type: multipart/{kind}; boundary=b\n\n--b\n\n{text}\n--b\n{second}\n--b--"
            )
        };
        let body = match count % 10 {
            0..6 => format!("\n{text}"),
            6..9 => parts(
                "alternative",
                format!(
                    "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n<p class=3Da>Caf=C3=A9 {text}</p>"
                ),
            ),
            _ => parts(
                "mixed",
                format!(
                    "Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n{}",
                    ("QUJD".repeat(19) + "\n").repeat(500)
                ),
            ),
        };
        let message = format!(
            "From a@example.com Mon Jan  5 10:00:00 2026\nFrom: Person {0} <p{0}@example.com>\nTo: owner@example.com\n\
             Subject: Note {count}\nDate: {1} Jan {2} 10:00:00 +0000\nMessage-ID: <{count}@example.com>\n{body}\n\n",
            count % 97,
            1 + count % 28,
            2000 + count / 6000,
        );
        file.write_all(message.as_bytes())?;
        (written, count) = (written + message.len(), count + 1);
    }
    file.into_inner()?.sync_all().map(|()| count)
}
