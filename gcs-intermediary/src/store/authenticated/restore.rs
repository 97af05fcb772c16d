//! Accepting a store that was put back from a copy, or was damaged.
//!
//! The mark says which pages changed after the copy was made, though not how. Any leave that such
//! a page lists may have been used or revoked since, so it is withdrawn. All else stands.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{Digest, FlowDestination, Result, canonical, json};
use serde::Serialize;
use serde_json::Value;

use super::index::{Page, page_of};
use super::{AuthenticatedStore, REVISION_MARK};
use crate::store::interface::{Batch, Expect, Record};
use crate::store::keys::{INDEX_PAGES, INDEX_ROOT};
use crate::store::records;
use crate::store::update::require_applied;

/// What accepting an older or damaged store cost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// What may have been used or revoked since, and so must be given again. Each is in words, such
    /// as "the token of dana".
    pub withdrawn: Vec<String>,
    /// Whether some labels are lost, so that conversations which are open should be ended.
    pub lost_labels: bool,
    /// Whether some budgets count fewer calls than were made.
    pub lost_counts: bool,
    /// The providers that may have been given private data since. Each counts as holding some,
    /// until a person [clears](crate::SessionsAdmin::clear_deposit) that.
    pub doubtful_providers: Vec<FlowDestination>,
    /// The pages of the index that had to be written anew.
    #[serde(skip)]
    changed_pages: BTreeSet<String>,
}

impl Restored {
    /// Whether the record at `key` may have been other than it is now.
    pub(crate) fn is_in_doubt(&self, key: &str) -> bool {
        page_of(key).is_some_and(|page| self.changed_pages.contains(&page))
    }
}

/// What becomes of a record that the index does not vouch for.
enum Fate {
    Keep,
    Discard,
    /// It is deleted, and the person is told in these words.
    Withdraw(String),
    /// The contract waits for review again, with this as its entry.
    Suspend(String, Value),
}

impl AuthenticatedStore {
    /// Makes a new index and a new mark for the store as it is now. It can be repeated.
    pub(crate) async fn accept(&self) -> Result<Restored> {
        self.upgrade_unindexed().await?;
        let marked = self.mark.all_as_found().await?;
        let stored = self.records_of_indexed_kinds().await?;
        let (sound, mut unsound) = self.sort_pages(&marked).await?;

        let mut by_page = BTreeMap::<String, Vec<Record>>::new();
        for (key, record) in stored {
            let Some(name) = page_of(&key) else { continue };
            if !sound.contains_key(&name) {
                unsound.entry(name.clone()).or_insert(0);
            }
            by_page.entry(name).or_default().push(record);
        }

        let mut restored = Restored::default();
        let mut batch = Batch { advance_revision: true, ..Batch::synced() };
        let mut counts = BTreeMap::new();
        let sound_counts = sound.iter().map(|(name, page)| (name, page.count));
        for (name, count) in sound_counts.chain(unsound.iter().map(|(name, count)| (name, *count)))
        {
            let records = by_page.remove(name).unwrap_or_default();
            let mut page = Page::new(name, count + 1);
            relist(&mut page, sound.get(name), records, &mut batch, &mut restored)?;

            if sound.get(name).is_some_and(|before| before.hashes == page.hashes) {
                counts.insert(name.clone(), count);
                continue;
            }
            restored.changed_pages.insert(name.clone());
            restored.lost_labels |= name.starts_with("index/session/");
            restored.lost_counts |= name.starts_with("index/budget/");
            self.index.write(&page, Expect::Any, &mut batch)?;
            counts.insert(name.clone(), page.count);
        }
        require_applied(self.inner.commit(batch).await?)?;

        // A process that still runs takes a revision that it knows for a catalog that it knows.
        let seen = marked.get(REVISION_MARK).copied().flatten().unwrap_or(0);
        records::advance_revision_past(&*self.inner, seen).await?;

        self.mark.replace(&counts).await?;
        self.check_current().await?;
        Ok(restored)
    }

    /// The pages that can be trusted; and for each other one, the highest count that it has had.
    async fn sort_pages(
        &self,
        marked: &BTreeMap<String, Option<u64>>,
    ) -> Result<(BTreeMap<String, Page>, BTreeMap<String, u64>)> {
        let mut sound = BTreeMap::new();
        let mut unsound = BTreeMap::from([(INDEX_ROOT.to_owned(), 0)]);
        for (name, count) in marked.iter().filter(|(name, _)| name.starts_with(INDEX_PAGES)) {
            unsound.insert(name.clone(), count.unwrap_or(0));
        }

        for record in records::scan_all(&*self.inner, INDEX_PAGES.into()).await? {
            let name = record.key.clone();
            let page = self.index.open(record).ok().map(|stored| stored.page);
            let mark = marked.get(&name).copied().unwrap_or(Some(0));
            match (page, mark) {
                (Some(page), Some(mark)) if page.count >= mark => {
                    unsound.remove(&name);
                    sound.insert(name, Page::clone(&page));
                }
                (page, _) => {
                    let highest = unsound.entry(name).or_insert(0);
                    *highest = page.map_or(0, |page| page.count).max(*highest);
                }
            }
        }
        Ok((sound, unsound))
    }
}

/// Lists in `page` those of `records` that stay. `trusted` is the page before, if it can be
/// believed.
fn relist(
    page: &mut Page,
    trusted: Option<&Page>,
    records: Vec<Record>,
    batch: &mut Batch,
    restored: &mut Restored,
) -> Result<()> {
    for record in records {
        let fate = match trusted.map(|trusted| trusted.hashes.get(&record.key)) {
            Some(Some(hash)) if *hash == Digest::blake3(&record.value) => Fate::Keep,
            // The page never listed it, so somebody slipped it in.
            Some(None) => Fate::Discard,
            _ => fate_of(&record),
        };

        let unchanged = Expect::Version(record.version);
        match fate {
            Fate::Keep => page.set(&record.key, Some(&record.value)),
            Fate::Discard => batch.delete(record.key, unchanged),
            Fate::Withdraw(what) => {
                restored.withdrawn.push(what);
                batch.delete(record.key, unchanged);
            }
            Fate::Suspend(what, entry) => {
                let bytes = canonical::to_vec(&entry)?;
                restored.withdrawn.push(what);
                page.set(&record.key, Some(&bytes));
                batch.put(record.key, unchanged, bytes);
            }
        }
    }
    Ok(())
}

fn fate_of(record: &Record) -> Fate {
    let kind = record.key.split('/').next().unwrap_or_default();
    let last_part = record.key.rsplit('/').next().unwrap_or_default();
    let mut value: Value = json::parse_record(&record.value).unwrap_or_default();
    let text_at =
        |pointer| value.pointer(pointer).and_then(Value::as_str).unwrap_or("?").to_owned();

    match kind {
        "ban" | "name" | "waiting" => Fate::Keep,
        "approval" if matches!(value["state"].as_str(), Some("used" | "denied")) => Fate::Discard,
        "approval" => Fate::Withdraw(format!("the waiting call {last_part}")),
        "grant" => Fate::Withdraw(format!("the mandate {last_part}")),
        "token" => Fate::Withdraw(format!("the token of {}", text_at("/record/caller/user"))),
        "credential" => {
            Fate::Withdraw(format!("a credential of {}", text_at("/record/connector_id")))
        }
        _ if !value.is_object() => Fate::Discard,
        "catalog" if lets_run(&value["review"]) => {
            value["standing"] = "in_doubt".into();
            Fate::Suspend(format!("the approval of {last_part}"), value)
        }
        _ => Fate::Keep,
    }
}

/// `review` is the signed line that a catalog entry holds as text.
fn lets_run(review: &Value) -> bool {
    let line = review.as_str().unwrap_or_default();
    let line: Value = json::parse_record(line.as_bytes()).unwrap_or_default();
    matches!(line["record"]["state"].as_str(), Some("approved" | "deprecated"))
}
