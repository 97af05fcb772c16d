//! What a manifest's expressions can do besides Jinja's own. A missing value stays missing.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use gcs_contract::{Error, Result};
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, Value};

use crate::shared::local::parse_time;

pub(super) fn add_to(environment: &mut Environment<'static>) {
    let mut add = |name, filter: fn(&str) -> Result<serde_json::Value>| {
        environment.add_filter(name, move |text: Option<String>| {
            text.map(|it| filter(&it)).transpose().map(|it| Value::from(Serde(it))).map_err(failed)
        });
    };
    add("seconds", |text| seconds(text).map(Into::into));
    add("time", |text| time(seconds(text)?).map(Into::into));
    add("quoted", |text| Ok(format!("\"{}\"", text.replace(['"', '\\'], " ")).into()));
    add("escaped", |text| {
        Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).into())
    });
    add("hex", |text| {
        Ok(text.parse::<u64>().map_or_else(|_| text.into(), |number| format!("{number:#x}")).into())
    });
    add("literal", |text| {
        Ok(format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")).into())
    });
    add("decimal", |text| Ok(decimal(text).into()));
    add("from_base64", |text| {
        Ok(crate::shared::text::decode(&from_base64(text)?, None).map(String::from).into())
    });
    add("mail", |text| crate::mail::describe_raw(&from_base64(text)?));
    environment.add_filter("mail_from_parts", |payload: Value| {
        let described = super::gmail_parts::describe(&serde_json::json!(payload));
        described.map(|mail| Value::from(Serde(mail))).map_err(failed)
    });
    environment.add_filter("from_seconds", |seconds: i64| time(seconds).map_err(failed));
    environment.add_filter("parameter", |url: Option<String>, name: String| {
        url::Url::parse(&url?)
            .ok()?
            .query_pairs()
            .find(|(own, _)| own.eq_ignore_ascii_case(&name))
            .map(|(_, value)| value.into_owned())
    });
    environment.add_function("ending", |start: String, end: Option<String>| {
        ending(&start, end).map_err(failed)
    });
    environment.add_function(
        "mime",
        |to: Vec<String>,
         cc: Option<Vec<String>>,
         subject: String,
         text: String,
         in_reply_to: Option<String>| {
            mime(&to, &cc.unwrap_or_default(), &subject, &text, in_reply_to).map_err(failed)
        },
    );
}

fn failed(error: Error) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, error.message().to_owned())
}

fn seconds(text: &str) -> Result<i64> {
    parse_time("a time", text, |utc| utc)
}

fn time(seconds: i64) -> Result<String> {
    jiff::Timestamp::from_second(seconds)
        .map(|it| it.to_string())
        .map_err(|_| Error::invalid("a time is out of range"))
}

/// An event's end: as given, or else a day after a date and an hour after a time.
fn ending(start: &str, end: Option<String>) -> Result<String> {
    let is_date = |text: &str| text.len() <= "2030-01-01".len();
    match end.filter(|end| end != start) {
        Some(end) if is_date(&end) != is_date(start) => {
            Err(Error::invalid("start and end must both be dates, or both be times"))
        }
        Some(end) if seconds(&end)? < seconds(start)? => {
            Err(Error::invalid("it would end before it starts"))
        }
        Some(end) => Ok(end),
        None if start.contains(':') => time(seconds(start)? + 3600),
        None => Ok(time(seconds(start)? + 86_400)?.chars().take(10).collect()),
    }
}

/// A hexadecimal number of up to 256 bits, as decimal text.
fn decimal(hex: &str) -> Option<String> {
    let mut digits = vec![0];
    for nibble in hex.strip_prefix("0x").filter(|it| it.len() <= 64)?.chars() {
        let mut carry = nibble.to_digit(16)?;
        for digit in &mut digits {
            (*digit, carry) = ((*digit * 16 + carry) % 10, (*digit * 16 + carry) / 10);
        }
        digits.extend(
            [carry % 10, carry / 10]
                .into_iter()
                .take(usize::from(carry > 0) + usize::from(carry > 9)),
        );
    }
    digits.iter().rev().map(|it| char::from_digit(*it, 10)).collect()
}

fn from_base64(text: &str) -> Result<Vec<u8>> {
    crate::shared::api::encoding::decode_base64(text)
        .ok_or_else(|| Error::invalid("it is not Base64"))
}

/// A message in URL-safe Base64. The provider adds its sender, date and id, so that a plan stays the same.
fn mime(
    to: &[String],
    cc: &[String],
    subject: &str,
    text: &str,
    in_reply_to: Option<String>,
) -> Result<String> {
    let is_word = |it: &String| {
        !it.is_empty()
            && !it.contains(|it: char| {
                it.is_control() || it.is_whitespace() || ",;:<>()\"".contains(it)
            })
    };
    let answered = in_reply_to.map(|it| it.trim_matches(['<', '>']).to_owned());
    if !to.iter().chain(cc).chain(&answered).all(is_word) || subject.contains(char::is_control) {
        return Err(Error::invalid("an address must stand alone, and a subject be one line"));
    }
    let characters: Vec<_> = subject.chars().collect();
    let words: Vec<_> = characters
        .chunks(10)
        .map(|it| format!("=?utf-8?B?{}?=", STANDARD.encode(String::from_iter(it))))
        .collect();
    let is_plain = subject.is_ascii() && subject.len() < 900 && !subject.contains("=?");
    let answered = answered.map(|it| format!("<{it}>")).unwrap_or_default();
    let headers = [
        ("To", to.join(",\r\n ")),
        ("Cc", cc.join(",\r\n ")),
        ("Subject", if is_plain { subject.into() } else { words.join("\r\n ") }),
        ("In-Reply-To", answered.clone()),
        ("References", answered),
        ("MIME-Version", "1.0".into()),
        ("Content-Type", "text/plain; charset=utf-8".into()),
        ("Content-Transfer-Encoding", "base64".into()),
    ];
    let head: String = headers
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    let text = crate::shared::text::with_line_feeds(text.into()).replace('\n', "\r\n");
    let body: String =
        text.as_bytes().chunks(57).map(|line| STANDARD.encode(line) + "\r\n").collect();
    Ok(URL_SAFE.encode(format!("{head}\r\n{body}")))
}
