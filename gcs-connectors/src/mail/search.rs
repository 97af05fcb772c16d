//! Searching mail.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::sync::LazyLock;
use std::time::Instant;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Output;
use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::headers::with_readable_headers;
use super::layout::narrow;
use super::message::Mail;
use super::store::{may_be_cut, scan};
use super::stored_message::StoredMessage;
use super::survey::{MailIndex, Survey};
use crate::shared::index::{Field, Filter};
use crate::shared::local::{LocalCall, Query, Ranking, SkippedFiles, Tree, fold, page, parse_time};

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

/// What a message must be like.
struct Conditions {
    words: Query,
    sender: Query,
    recipient: Query,
    after: Option<i64>,
    before: Option<i64>,
    /// How the folded name of its folder ends.
    folder: Option<String>,
    /// The files in which only a label can put a message into that folder.
    elsewhere: HashSet<String>,
}

/// What a search, or one thread of it, has found.
#[derive(Clone)]
struct Found<'a> {
    /// The files and offsets of the newest messages.
    ranking: Ranking<(&'a str, u64)>,
    partly_searched: usize,
    buffer: Vec<u8>,
}

pub(super) fn search(call: &LocalCall<'_>, index: &MailIndex, search: &Search) -> Result<Output> {
    let mut conditions = Conditions::of(search)?;
    let ranking = Ranking::new(search.limit.unwrap_or(20), search.cursor.as_deref())?;
    let mut skipped = SkippedFiles::default();

    let tree = Tree::narrowed(call, &mut skipped, narrow)?;
    let mut survey = Survey::take(call, index, &tree, &conditions.filter(), &mut skipped)?;
    if conditions.folder.is_some() {
        let elsewhere = survey.narrow_to(|folder| conditions.admit_folder(folder));
        conditions.elsewhere = elsewhere.into_iter().map(Into::into).collect();
    }

    let mut found = Found { ranking, partly_searched: survey.cut_count(), buffer: Vec::new() };
    let mut candidates = Vec::new();
    let unindexed = survey.indexed(|share, heading| {
        let rank = rank_of(heading.time);
        let is_wanted = conditions.admit_time(heading.time)
            && conditions.admit_place(share.path(), || &heading.labels);
        if is_wanted && !found.ranking.has_passed(rank) {
            candidates.push(Reverse((rank, share.path(), heading.offset)));
        }
    });
    let stopped_at = found.check_newest_first(
        call,
        candidates.into(),
        &conditions,
        survey.timing.reading_ends,
        &mut skipped,
    )?;

    let start = || Found { partly_searched: 0, ..found.clone() };
    let parts = survey.scan(&unindexed, &mut skipped, start, |part, share, offset, raw| {
        part.partly_searched += usize::from(may_be_cut(raw.len() as u64));
        part.check(&conditions, share.path(), offset, raw);
    })?;
    for part in parts {
        found.partly_searched += part.partly_searched;
        found.ranking.merge(part.ranking);
    }

    let (places, next_cursor) = found.ranking.finish();
    if let Some(name) = search.folder.as_ref().filter(|_| places.is_empty())
        && !has_folder(call, index, &tree, &conditions)?
    {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("no folder named {name:?} has any mail"),
        ));
    }

    let mut items = Vec::new();
    for (path, offset) in places {
        items.extend(skipped.try_read(path, || {
            let stored = StoredMessage::at(call, path, offset)?;
            let mail = stored.parse()?;
            let mut item = stored.summarise(&mail);
            item["snippet"] = conditions.words.snippet(&mail.body()).into();
            Ok(Some(item))
        })?);
    }

    let mut output = survey.qualify(page(items, next_cursor, skipped));
    if let Some(rank) = stopped_at {
        let time =
            jiff::Timestamp::from_second(1 - rank).map_or("now".into(), |time| time.to_string());
        output = output.leaving_out(format!("the time ran out, and only mail since {time} was searched; give that as before for the rest"));
    }
    if found.partly_searched > 0 && !conditions.words.is_empty() {
        let count = found.partly_searched;
        output = output.leaving_out(format!("in messages of over 8 MiB ({count}), only that much was searched; find those by sender or date"));
    }
    Ok(output)
}

/// Whether any mail may be in the folder. A name that is wrong must not pass for a search that found nothing.
fn has_folder(
    call: &LocalCall<'_>,
    index: &MailIndex,
    tree: &Tree,
    conditions: &Conditions,
) -> Result<bool> {
    // What cannot be read has been reported already.
    let mut skipped = SkippedFiles::default();
    let mut survey = Survey::take(call, index, tree, &Filter::default(), &mut skipped)?;
    let elsewhere = survey.narrow_to(|folder| conditions.admit_folder(folder));
    if survey.shares().iter().any(|share| !elsewhere.contains(share.path())) {
        return Ok(true);
    }

    let headings = survey.headings(&mut skipped)?;
    let mut labels = headings.iter().flat_map(|(_, heading)| &heading.labels);
    Ok(labels.any(|label| conditions.admit_folder(label)) || !survey.is_whole())
}

impl Conditions {
    fn of(search: &Search) -> Result<Self> {
        let query = |text: &Option<String>| {
            Query::new(text.as_ref().map(|text| text.replace(['<', '>', '"'], " ")).as_deref())
        };
        let time = |name, text: &Option<String>| {
            text.as_deref().map(|text| parse_time(name, text, |utc| utc)).transpose()
        };
        Ok(Self {
            words: query(&search.query),
            sender: query(&search.sender),
            recipient: query(&search.recipient),
            after: time("after", &search.after)?,
            before: time("before", &search.before)?,
            folder: search.folder.as_ref().map(|name| format!("/{}", fold(name))),
            elsewhere: HashSet::new(),
        })
    }

    fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.require_words(Field::Text, &self.words);
        filter.require_words(Field::Sender, &self.sender);
        filter.require_words(Field::Recipient, &self.recipient);
        filter
    }

    fn admit_folder(&self, name: &str) -> bool {
        self.folder.as_ref().is_none_or(|ending| format!("/{}", fold(name)).ends_with(ending))
    }

    fn admit_place<L: AsRef<[String]>>(&self, path: &str, labels: impl FnOnce() -> L) -> bool {
        !self.elsewhere.contains(path)
            || labels().as_ref().iter().any(|label| self.admit_folder(label))
    }

    fn admit_time(&self, time: Option<i64>) -> bool {
        self.after.is_none_or(|after| time.is_some_and(|time| time >= after))
            && self.before.is_none_or(|before| time.is_some_and(|time| time < before))
    }
}

impl<'a> Found<'a> {
    /// Reads the candidates until the page is full. If the time runs out first, returns the next one's rank.
    fn check_newest_first(
        &mut self,
        call: &LocalCall<'_>,
        mut candidates: BinaryHeap<Reverse<(i64, &'a str, u64)>>,
        conditions: &Conditions,
        deadline: Instant,
        skipped: &mut SkippedFiles,
    ) -> Result<Option<i64>> {
        while let Some(Reverse((rank, path, offset))) = candidates.pop() {
            if self.ranking.is_closed_at(rank) {
                break;
            }
            if Instant::now() > deadline {
                return Ok(Some(rank));
            }
            if self.ranking.could_take(rank, place_of(path, offset)) {
                skipped.try_read(path, || {
                    scan(call, path, offset..offset + 1, |offset, raw| {
                        self.check(conditions, path, offset, raw)
                    })
                })?;
            }
        }
        Ok(None)
    }

    fn check(&mut self, conditions: &Conditions, path: &'a str, offset: u64, raw: &[u8]) {
        let Conditions { words, sender, recipient, .. } = conditions;
        if cannot_match(raw, [words, sender, recipient], &mut self.buffer) {
            return;
        }

        let raw = with_readable_headers(raw);
        let Some(headers) = Mail::parse_headers(&raw) else { return };
        let time = headers.time();
        let is_wanted = !self.ranking.is_closed_at(rank_of(time))
            && conditions.admit_time(time)
            && conditions.admit_place(path, || headers.labels())
            && sender.matches(headers.senders())
            && recipient.matches(headers.recipients())
            && (words.is_empty()
                || Mail::parse(&raw).is_some_and(|mail| words.matches(mail.searched(0))));
        if is_wanted {
            self.ranking.offer(rank_of(time), place_of(path, offset), |_| (path, offset));
        }
    }
}

/// The newest come first, and those without a date last.
fn rank_of(time: Option<i64>) -> i64 {
    time.map_or(i64::MAX, |time| -time)
}

fn place_of(path: &str, offset: u64) -> String {
    format!("{path}#{offset:012}")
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
