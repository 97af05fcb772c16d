//! Searching mail, with no index.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Output;
use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::message::{Mail, with_readable_headers};
use super::store::{Store, StoredMessage};
use crate::shared::local::{LocalCall, Query, Ranking, SkippedFiles, fold, page, parse_time};

/// Without any of these, the words of an ASCII message stand in it as they are.
static DISGUISES: LazyLock<[Finder<'static>; 8]> = LazyLock::new(|| {
    ["=?", "*=", "base64", "quoted-printable", "/html", "delsp", "utf-7", "\u{1b}"].map(Finder::new)
});

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in its subject, people, text or attachment names. Leave it out to list all.
    #[schemars(length(max = 1000))]
    query: Option<String>,
    /// A part of the sender's name or address.
    sender: Option<String>,
    /// A part of a recipient's name or address.
    recipient: Option<String>,
    /// Only those sent at this time or later: RFC 3339, or a date in UTC.
    after: Option<String>,
    /// Only those sent before this time or date.
    before: Option<String>,
    /// Only those in the folder of this name.
    folder: Option<String>,
    /// How many messages to return at most. The default is 20.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

pub(super) fn search(call: &LocalCall<'_>, search: &Search) -> Result<Output> {
    let [query, sender, recipient] = [&search.query, &search.sender, &search.recipient]
        .map(|it| Query::new(it.as_deref().map(|it| it.replace(['<', '>', '"'], " ")).as_deref()));
    let time = |name, text: &Option<String>| {
        text.as_deref().map(|it| parse_time(name, it, |utc| utc)).transpose()
    };
    let (after, before) = (time("after", &search.after)?, time("before", &search.before)?);
    let mut ranking = Ranking::new(search.limit.unwrap_or(20), search.cursor.as_deref())?;
    let mut skipped = SkippedFiles::default();
    let mut store = Store::open(call, &mut skipped)?;
    if let Some(name) = &search.folder {
        let ending = format!("/{}", fold(name));
        store.sources.retain(|it| format!("/{}", fold(&it.folder)).ends_with(&ending));
        if store.sources.is_empty() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no folder named {name:?} has any mail"),
            ));
        }
    }
    let partly_searched = AtomicUsize::new(0);
    let found = store.scan(
        &mut skipped,
        (ranking.clone(), Vec::new()),
        |(ranking, lower), source, offset, raw| {
            if !query.is_empty() && super::store::may_be_cut(raw) {
                partly_searched.fetch_add(1, Ordering::Relaxed);
            }
            if cannot_match(raw, [&query, &sender, &recipient], lower) {
                return;
            }
            let raw = with_readable_headers(raw);
            let Some(headers) = Mail::parse_headers(&raw) else { return };
            let time = headers.time();
            let rank = time.map_or(i64::MAX, |it| -it);
            let is_wanted = !ranking.is_closed_at(rank)
                && after.is_none_or(|after| time.is_some_and(|it| it >= after))
                && before.is_none_or(|before| time.is_some_and(|it| it < before))
                && sender.matches(headers.senders())
                && recipient.matches(headers.recipients())
                && (query.is_empty()
                    || Mail::parse(&raw).is_some_and(|mail| query.matches(mail.searched(0))));
            if is_wanted {
                ranking.offer(rank, format!("{}#{offset:012}", source.path), |_| {
                    (&source.path, offset)
                });
            }
        },
    )?;
    found.into_iter().for_each(|(part, _)| ranking.merge(part));
    let ((places, next_cursor), mut items) = (ranking.finish(), Vec::new());
    for (path, offset) in places {
        items.extend(skipped.try_read(path, || {
            let stored = StoredMessage::at(call, path, offset)?;
            let mail = stored.parse()?;
            let mut item = stored.summarise(&mail);
            item["snippet"] = query.snippet(&mail.body()).into();
            Ok(Some(item))
        })?);
    }
    let output = page(items, next_cursor, skipped);
    Ok(match partly_searched.into_inner() {
        0 => output,
        count => output.leaving_out(format!(
            "in messages of over 8 MiB ({count}), only that much was searched; find those by sender or date"
        )),
    })
}

/// Rules most messages out without parsing them.
fn cannot_match(raw: &[u8], queries: [&Query; 3], lower: &mut Vec<u8>) -> bool {
    if queries.iter().all(|it| it.is_empty()) || !raw.is_ascii() {
        return false;
    }
    lower.clear();
    lower.extend(raw.iter().map(u8::to_ascii_lowercase));
    !queries.iter().all(|it| it.matches_folded(lower))
        && DISGUISES.iter().all(|it| it.find(lower).is_none())
}
