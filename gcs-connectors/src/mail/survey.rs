//! What the index knows of all the mail, brought up to date as far as there is time.
//!
//! A stretch of an mbox is known by its content, and the file's version only points there. So when
//! mail is appended, the rest is not indexed again.

use std::collections::HashSet;
use std::time::Instant;

use gcs_contract::{Digest, Result};
use gcs_intermediary::{FolderEntry, Output};
use serde::{Deserialize, Serialize};

use super::headers::with_readable_headers;
use super::message::Mail;
use super::store::{Form, Share, may_be_cut};
use crate::shared::index::{Addition, Field, Filter, Index, Timing, Tokens, View, key_of};
use crate::shared::local::{LocalCall, SkippedFiles, Tree, in_parallel};

/// The part of a file that stands for its form. A share's pointer has its number with this bit set.
const FORM_PART: u64 = 1 << 62;
const POINTER_PART: u64 = 1 << 63;

pub(super) type MailIndex = Index<Item>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Item {
    Message(Heading),
    /// Of a file whose name does not tell.
    Form(Form),
    /// The key of the unit that has a share's messages.
    Pointer(u64),
}

/// What is known of a message without reading it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Heading {
    pub(super) offset: u64,
    pub(super) time: Option<i64>,
    /// Hashes of [`Mail::ids`], with 0 for none.
    pub(super) ids: [u64; 4],
    pub(super) is_cut: bool,
    /// The folders that it is in besides its file's.
    pub(super) labels: Box<[String]>,
}

impl Heading {
    pub(super) fn of(offset: u64, raw: &[u8], mail: Option<&Mail<'_>>) -> Self {
        let hash = |id: Option<&str>| id.map_or(0, |id| Digest::blake3(id.as_bytes()).to_u64());
        let ids = mail.map(Mail::ids).unwrap_or_default().map(hash);
        let labels = mail.map(Mail::labels).unwrap_or_default().into();
        let is_cut = may_be_cut(raw.len() as u64);
        Self { offset, time: mail.and_then(Mail::time), ids, is_cut, labels }
    }
}

pub(super) struct Survey<'a> {
    call: &'a LocalCall<'a>,
    pub(super) timing: Timing,
    view: View<Item>,
    shares: Vec<Share<'a>>,
    /// How many files and shares there was no time for.
    unread: usize,
}

/// What one pass over the files finds.
#[derive(Default)]
struct Pass<'a> {
    shares: Vec<Share<'a>>,
    /// The files whose form is not known.
    unsniffed: Vec<&'a FolderEntry>,
    /// The shares that the index lacks, and could have.
    missing: Vec<Share<'a>>,
    /// The units that are in use.
    keys: Vec<u64>,
}

impl<'a> Survey<'a> {
    pub(super) fn take(
        call: &'a LocalCall<'a>,
        index: &MailIndex,
        tree: &'a Tree,
        filter: &Filter,
        skipped: &mut SkippedFiles,
    ) -> Result<Self> {
        let permit = call.permit;
        let timing = Timing::of(permit);
        let is_alone = !call.folder.entry("")?.is_folder;

        let mut view = index.view(permit, filter);
        let mut pass = Pass::over(tree, &view);
        if pass.unsniffed.iter().any(|file| file.version.is_some()) {
            drop(view);
            index.build(permit, &pass.unsniffed, timing.building_ends, |file, addition| {
                add_form(call, file, is_alone, addition)
            })?;
            view = index.view(permit, filter);
            pass = Pass::over(tree, &view);
        }
        if !pass.missing.is_empty() {
            index.build(permit, &pass.missing, timing.building_ends, |share, addition| {
                add_share(call, share, &view, addition)
            })?;
            view = index.view(permit, filter);
            pass = Pass::over(tree, &view);
        }

        // What a changed mbox had is of use until it has been gone through again.
        let is_settled = || {
            tree.files().all(|file| file.version.is_some()) && Instant::now() < timing.building_ends
        };
        if view.unit_count() > pass.keys.len() && is_settled() {
            index.forget_others(permit, view, pass.keys.iter().copied(), timing.building_ends);
            view = index.view(permit, filter);
        }

        let mut survey = Self { call, timing, view, shares: pass.shares, unread: 0 };
        for file in pass.unsniffed {
            if Instant::now() > survey.timing.reading_ends {
                survey.unread += 1;
            } else if let Some(form) = skipped
                .try_read(&file.path, || Form::by_content(call, &file.path, is_alone).map(Some))?
            {
                survey.shares.extend(Share::all_of(file, form));
            }
        }
        Ok(survey)
    }

    pub(super) fn shares(&self) -> &[Share<'a>] {
        &self.shares
    }

    /// Keeps the shares in the mail folders whose names `is_wanted`, and after them those of the other
    /// mbox files, whose messages may have such a label. Returns the paths of the latter.
    pub(super) fn narrow_to(&mut self, is_wanted: impl Fn(&str) -> bool) -> HashSet<&'a str> {
        let mut last = None;
        let (wanted, mut others): (Vec<_>, Vec<Share<'a>>) =
            self.shares.iter().partition(|share| {
                last.take_if(|(location, _)| *location != share.location());
                last.get_or_insert_with(|| (share.location(), is_wanted(&share.folder()))).1
            });

        others.retain(|share| share.is_mbox);
        self.shares = [wanted, others.clone()].concat();
        others.iter().map(Share::path).collect()
    }

    /// Whether there was time to look at all the mail.
    pub(super) fn is_whole(&self) -> bool {
        self.unread == 0
    }

    /// Shows `visit` each message that the index has and the filter leaves. Returns the shares that the
    /// index lacks.
    pub(super) fn indexed(&self, mut visit: impl FnMut(Share<'a>, &Heading)) -> Vec<Share<'a>> {
        let mut others = Vec::new();
        for share in &self.shares {
            let Some(items) = content_key(share, &self.view).and_then(|key| self.view.left(key))
            else {
                others.push(*share);
                continue;
            };
            for item in items {
                if let Item::Message(heading) = item {
                    visit(*share, heading);
                }
            }
        }
        others
    }

    /// How many messages the index has only the start of.
    pub(super) fn cut_count(&self) -> usize {
        let large = self.shares.iter().filter(|share| may_be_cut(share.file.size));
        let units = large.filter_map(|share| self.view.items(content_key(share, &self.view)?));
        units
            .flatten()
            .filter(|item| matches!(item, Item::Message(heading) if heading.is_cut))
            .count()
    }

    /// Shows `visit` each message of `shares` for as long as there is time, on threads that each have
    /// a state of their own.
    pub(super) fn scan<S: Send>(
        &mut self,
        shares: &[Share<'a>],
        skipped: &mut SkippedFiles,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, Share<'a>, u64, &[u8]) + Sync,
    ) -> Result<Vec<S>> {
        let call = self.call;
        let start = || (new_state(), SkippedFiles::default());
        let (finished, left) =
            in_parallel(shares, self.timing.reading_ends, start, |(state, skipped), share| {
                skipped.try_read(share.path(), || {
                    share.scan(call, |offset, raw| visit(state, *share, offset, raw))
                })
            })?;
        self.unread += left;

        let mut states = Vec::new();
        for (state, skipped_by_thread) in finished {
            skipped.merge(skipped_by_thread);
            states.push(state);
        }
        Ok(states)
    }

    /// The heading of every message, as far as there is time.
    pub(super) fn headings(
        &mut self,
        skipped: &mut SkippedFiles,
    ) -> Result<Vec<(Share<'a>, Heading)>> {
        let mut all = Vec::new();
        let others = self.indexed(|share, heading| all.push((share, heading.clone())));

        let scanned = self.scan(&others, skipped, Vec::new, |found, share, offset, raw| {
            let readable = with_readable_headers(raw);
            found.push((share, Heading::of(offset, raw, Mail::parse_headers(&readable).as_ref())));
        })?;
        all.extend(scanned.into_iter().flatten());
        Ok(all)
    }

    /// `output`, which says so if some of the mail was not looked at.
    pub(super) fn qualify(&self, output: Output) -> Output {
        if self.is_whole() {
            return output;
        }
        let percent = (100 * self.unread).div_ceil(self.shares.len().max(self.unread));
        output.leaving_out(format!(
            "the search index is still being built, and about {percent}% of the mail was not looked at; repeat this call, since each adds to the index"
        ))
    }
}

impl<'a> Pass<'a> {
    fn over(tree: &'a Tree, view: &View<Item>) -> Self {
        let mut pass = Self::default();

        for file in tree.files() {
            let Some(form) = Form::by_name(file).or_else(|| pass.recall_form(file, view)) else {
                pass.unsniffed.push(file);
                continue;
            };

            for share in Share::all_of(file, form) {
                match content_key(&share, view).filter(|key| view.items(*key).is_some()) {
                    Some(key) => {
                        pass.keys.push(key);
                        pass.keys.extend(pointer_key(&share));
                    }
                    None if file.version.is_some() => pass.missing.push(share),
                    None => {}
                }
                pass.shares.push(share);
            }
        }
        pass
    }

    fn recall_form(&mut self, file: &FolderEntry, view: &View<Item>) -> Option<Form> {
        let key = key_of(file.version?, FORM_PART);
        let [Item::Form(form)] = view.items(key)? else { return None };
        self.keys.push(key);
        Some(*form)
    }
}

fn pointer_key(share: &Share<'_>) -> Option<u64> {
    share
        .file
        .version
        .filter(|_| share.is_mbox)
        .map(|version| key_of(version, POINTER_PART | share.number))
}

/// The key of the unit that would have the share's messages.
fn content_key(share: &Share<'_>, view: &View<Item>) -> Option<u64> {
    if !share.is_mbox {
        return share.file.version;
    }
    let [Item::Pointer(key)] = view.items(pointer_key(share)?)? else { return None };
    Some(*key)
}

fn add_form(
    call: &LocalCall<'_>,
    file: &FolderEntry,
    is_alone: bool,
    addition: &mut Addition<Item>,
) -> Result<()> {
    if let Some(version) = file.version {
        let form = Form::by_content(call, &file.path, is_alone)?;
        addition.push(
            key_of(version, FORM_PART),
            (&file.path, FORM_PART),
            vec![(Item::Form(form), Tokens::default())],
        );
    }
    Ok(())
}

fn add_share(
    call: &LocalCall<'_>,
    share: &Share<'_>,
    view: &View<Item>,
    addition: &mut Addition<Item>,
) -> Result<()> {
    let place = (share.path(), share.number);
    let Some(pointer) = pointer_key(share) else {
        let mut items = Vec::new();
        share.scan(call, |offset, raw| items.push(item_of(offset, raw)))?;
        addition.push(share.file.version.unwrap_or_default(), place, items);
        return Ok(());
    };

    let mut messages = Vec::new();
    let mut key = key_of(Digest::blake3(share.path().as_bytes()).to_u64(), share.number);
    share.scan(call, |offset, raw| {
        key = Digest::blake3_of_parts([&key.to_le_bytes(), &offset.to_le_bytes(), raw]).to_u64();
        messages.push((offset, raw.to_vec()));
    })?;

    if view.items(key).is_none() {
        addition.push(
            key,
            place,
            messages.iter().map(|(offset, raw)| item_of(*offset, raw)).collect(),
        );
    }
    addition.push(
        pointer,
        (share.path(), POINTER_PART | share.number),
        vec![(Item::Pointer(key), Tokens::default())],
    );
    Ok(())
}

fn item_of(offset: u64, raw: &[u8]) -> (Item, Tokens) {
    let readable = with_readable_headers(raw);
    let mail = Mail::parse(&readable);

    let mut tokens = Tokens::default();
    if let Some(mail) = &mail {
        tokens.add_words(Field::Text, mail.searched(0));
        tokens.add_words(Field::Sender, mail.senders());
        tokens.add_words(Field::Recipient, mail.recipients());
    }
    (Item::Message(Heading::of(offset, raw, mail.as_ref())), tokens)
}
