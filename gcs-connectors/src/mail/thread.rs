//! A conversation: the messages that answer one another, in any folder.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use gcs_contract::Result;
use gcs_intermediary::Output;
use schemars::JsonSchema;
use serde::Deserialize;

use super::message::Mail;
use super::store::{Source, Store, StoredMessage, find};
use crate::shared::local::{LocalCall, Ranking, SkippedFiles, page};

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

#[derive(Clone)]
struct Node<'a> {
    source: &'a Source,
    offset: u64,
    time: i64,
    /// Hashes of [`Mail::ids`], with 0 for none.
    ids: [u64; 4],
}

pub(super) fn read(call: &LocalCall<'_>, read: &Read) -> Result<Output> {
    let (hasher, mut skipped) = (RandomState::new(), SkippedFiles::default());
    let ids_of = |mail: &Mail<'_>| mail.ids().map(|id| id.map_or(0, |id| hasher.hash_one(id)));
    let mut ranking = Ranking::new(read.limit.unwrap_or(20), read.cursor.as_deref())?;
    let first = find(call, &read.id)?;
    let mail = first.parse()?;
    let mut known: HashSet<_> = ids_of(&mail).into_iter().filter(|id| *id != 0).collect();
    if known.is_empty() {
        return Ok(page(vec![first.describe(&mail, &mail.body())], None, skipped));
    }
    let store = Store::open(call, &mut skipped)?;
    let found = store.scan(&mut skipped, Vec::new(), |nodes, source, offset, raw| {
        let node = |mail: Mail<'_>| Node {
            source,
            offset,
            time: mail.time().unwrap_or(0),
            ids: ids_of(&mail),
        };
        nodes.extend(Mail::parse_headers(raw).map(node));
    })?;
    let mut nodes = found.concat();
    nodes.sort_unstable_by_key(|it| (it.time, &it.source.path, it.offset));
    let is_in =
        |known: &HashSet<u64>, node: &Node<'_>| node.ids.iter().any(|id| known.contains(id));
    let mut size = 0;
    while std::mem::replace(&mut size, known.len()) < size {
        call.permit.check_active()?;
        for node in nodes.iter().rev().chain(&nodes) {
            if is_in(&known, node) {
                known.extend(node.ids.iter().filter(|id| **id != 0));
            }
        }
    }
    // A message can be in several folders.
    let mut given = HashSet::new();
    for node in
        nodes.iter().filter(|it| is_in(&known, it) && (it.ids[0] == 0 || given.insert(it.ids[0])))
    {
        ranking.offer(node.time, format!("{}#{:012}", node.source.path, node.offset), |_| node);
    }
    let ((members, next_cursor), mut items) = (ranking.finish(), Vec::new());
    for Node { source, offset, .. } in members {
        items.extend(skipped.try_read(&source.path, || {
            let stored = StoredMessage::at(call, &source.path, *offset)?;
            stored.parse().map(|mail| Some(stored.describe(&mail, &mail.body())))
        })?);
    }
    Ok(page(items, next_cursor, skipped))
}
