//! A conversation: the messages that answer one another, in any folder.

use std::collections::{HashMap, HashSet};

use gcs_contract::Result;
use gcs_intermediary::Output;
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::narrow;
use super::store::Share;
use super::stored_message::{StoredMessage, find};
use super::survey::{Heading, MailIndex, Survey};
use crate::shared::index::Filter;
use crate::shared::local::{LocalCall, Ranking, SkippedFiles, Tree, page};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    /// The `id` of any of its messages.
    id: String,
    /// How many messages to return at most. The default is 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

pub(super) fn read(call: &LocalCall<'_>, index: &MailIndex, read: &Read) -> Result<Output> {
    let mut skipped = SkippedFiles::default();
    let mut ranking = Ranking::new(read.limit.unwrap_or(20), read.cursor.as_deref())?;
    let first = find(call, &read.id)?;
    let mail = first.parse()?;
    let ids = Heading::of(0, &[], Some(&mail)).ids;
    if ids == [0; 4] {
        return Ok(page(vec![first.describe(&mail, &mail.body())], None, skipped));
    }

    let tree = Tree::narrowed(call, &mut skipped, narrow)?;
    let mut survey = Survey::take(call, index, &tree, &Filter::default(), &mut skipped)?;
    let all = survey.headings(&mut skipped)?;
    let mut members = connected(&all, ids);
    members.sort_unstable_by_key(|(share, heading)| (heading.time, share.path(), heading.offset));

    // A message can be in several folders.
    let mut given = HashSet::new();
    for (share, heading) in members {
        if heading.ids[0] == 0 || given.insert(heading.ids[0]) {
            let place = format!("{}#{:012}", share.path(), heading.offset);
            ranking.offer(heading.time.unwrap_or(0), place, |_| (share.path(), heading.offset));
        }
    }

    let (places, next_cursor) = ranking.finish();
    let mut items = Vec::new();
    for (path, offset) in places {
        items.extend(skipped.try_read(path, || {
            let stored = StoredMessage::at(call, path, offset)?;
            stored.parse().map(|mail| Some(stored.describe(&mail, &mail.body())))
        })?);
    }
    Ok(survey.qualify(page(items, next_cursor, skipped)))
}

/// The messages that have one of `ids`, or an id in common with one that does, and so on.
fn connected<'a, 's>(
    all: &'a [(Share<'s>, Heading)],
    ids: [u64; 4],
) -> Vec<&'a (Share<'s>, Heading)> {
    let mut by_id = HashMap::<u64, Vec<usize>>::with_capacity(all.len());
    for (number, (_, heading)) in all.iter().enumerate() {
        for id in heading.ids.into_iter().filter(|id| *id != 0) {
            by_id.entry(id).or_default().push(number);
        }
    }

    let mut members = HashSet::new();
    let mut pending = Vec::from(ids);
    while let Some(id) = pending.pop() {
        for number in by_id.remove(&id).unwrap_or_default() {
            if members.insert(number) {
                pending.extend(all[number].1.ids);
            }
        }
    }
    members.into_iter().map(|number| &all[number]).collect()
}
