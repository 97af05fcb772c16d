//! From an outcome to a reply that fits: whole, filtered, or in parts.

use std::sync::Arc;

use gcs_contract::{Result, SanitizedData, ToolProposal, json};
use gcs_intermediary::{
    CallOutcome, CallRequest, HeldResult, NextPage, Selector, ToolIntermediary, ToolResult,
    blocking, distinct_structure, notes_on,
};
use serde_json::{Value, json};

use super::builtins::{Builtin, Shadowed};
use super::held::{Entry, HeldResults};
use super::reply::ToolReply;
use super::settings::ToolboxSettings;

/// What the notice of a part may take.
const NOTICE_BYTES: usize = 400;
/// The first part is a sample, which a filter usually follows. It gets this share of the room.
const FIRST_SHARE: usize = 8;
const MIN_FIRST_BYTES: usize = 2048;

/// Shows results to one caller.
pub(super) struct Presenter<'a> {
    pub(super) tools: &'a dyn ToolIntermediary,
    pub(super) held: &'a HeldResults,
    pub(super) settings: &'a ToolboxSettings,
    /// The call that is being answered.
    pub(super) request: &'a CallRequest,
    pub(super) names: Shadowed,
}

/// Whether `outcome` can be given as it is, with nothing to hold.
pub(super) fn is_simple(outcome: &CallOutcome, max_bytes: usize) -> bool {
    let is_whole = |result| !is_long(result, max_bytes) && !has_long_structure(result, max_bytes);
    outcome.next_page().is_none() && outcome.result.as_ref().is_none_or(is_whole)
}

fn is_long(result: &SanitizedData, max_bytes: usize) -> bool {
    let label_bytes: usize = result.parts.iter().map(|part| part.labels.to_string().len()).sum();
    let error_bytes = if result.is_error { NOTICE_BYTES } else { 0 };
    result.plain_text.len() + label_bytes + error_bytes > max_bytes
}

fn has_long_structure(result: &SanitizedData, max_bytes: usize) -> bool {
    // Beside media, it mostly repeats them.
    result.media.is_empty()
        && json::is_larger_than(&result.structured_fields, max_bytes / 8)
        && distinct_structure(result)
            .is_some_and(|structure| structure.to_string().len() > max_bytes)
}

/// A model that is shown one of these early would skip the parts that it has not read.
fn is_cursor(header: &str) -> bool {
    ["continuation", "cursor", "link", "next"].iter().any(|word| header.contains(word))
}

impl Presenter<'_> {
    /// `proposal` is the one that gave `outcome`, unless that cannot be repeated for a further page.
    pub(super) async fn present(
        &self,
        outcome: CallOutcome,
        proposal: Option<ToolProposal>,
        filter: Option<String>,
    ) -> Result<ToolReply> {
        let max_bytes = self.settings.result_bytes();
        let (outcome, held) = self.hold(outcome).await?;
        let (Some(result), Some(held)) = (&outcome.result, held) else {
            return Ok(ToolReply::of(outcome, max_bytes));
        };

        let next_page = proposal.zip(outcome.next_page().cloned());
        let entry = self.keep(held, result, next_page)?;
        let mut reply = match filter.filter(|_| !result.is_error) {
            Some(filter) => self.filtered(&entry, filter).await?,
            None if is_long(result, max_bytes) => self.part(&entry, 0).await?,
            None => return Ok(self.whole(&entry, outcome)),
        };

        // A host's own wrapper may not let a result be read in parts.
        if reply.part.is_none() && !reply.result.is_error {
            return Ok(ToolReply::of(outcome, max_bytes));
        }
        if reply.result.is_error {
            reply.result.text.insert_str(0, "The call itself has run, so do not repeat it. ");
        }
        if let Some(line) = ToolResult::error_line(&outcome) {
            reply.result.text = format!("{line}\n{}", reply.result.text);
            reply.result.is_error = true;
        }

        let later_notes = reply.result.caution.take().unwrap_or_default();
        reply.note(&notes_on(result, |header| !is_cursor(header)).unwrap_or_default());
        reply.note(&later_notes);
        reply.result.media.clone_from(&result.media);
        reply.outcome = Some(outcome);
        Ok(reply)
    }

    /// The answer to `read_result`.
    pub(super) async fn read(
        &self,
        entry: &Arc<Entry>,
        from: usize,
        filter: Option<String>,
    ) -> Result<ToolReply> {
        let reply = match filter {
            Some(filter) => self.filtered(entry, filter).await?,
            None => self.part(entry, from).await?,
        };
        Ok(if reply.result.text.is_empty() && reply.part.is_none() {
            ToolReply::failure("It cannot be read.")
        } else {
            reply
        })
    }

    fn whole(&self, entry: &Entry, outcome: CallOutcome) -> ToolReply {
        let max_bytes = self.settings.result_bytes();
        let has_more =
            outcome.result.as_ref().is_some_and(|result| has_long_structure(result, max_bytes));
        let mut reply = ToolReply::of(outcome, max_bytes);

        if has_more {
            let read_result = self.names.name_of(Builtin::ReadResult);
            reply.note(&format!(
                "[It also has a structured form, which is too long to show. Call {read_result} with the cursor \"{}\" and a filter, or \".\" for all.]",
                entry.id
            ));
        }
        reply.note(&self.advice_on_pages(&entry.id, entry.next_page.is_some()));
        reply
    }

    async fn filtered(&self, entry: &Arc<Entry>, filter: String) -> Result<ToolReply> {
        let selected =
            self.tools.call(self.request.reading(&entry.result, Selector::Filter(filter))).await;
        let text = selected.result.as_ref().map(|result| &*result.plain_text);

        let mut reply = match text {
            None => {
                let why =
                    selected.error.as_ref().map_or("the filter failed", |error| error.message());
                ToolReply::failure(format!(
                    "Error: {why}. {}",
                    self.advice_on_filters(entry).await?
                ))
            }
            Some(text) if text.len() > self.settings.result_bytes() => {
                let (selected, held) = self.hold(selected).await?;
                let Some(result) = held else { return Ok(ToolReply::of(selected, 0)) };

                let (id, caller, closing_note) =
                    (Entry::new_id()?, entry.caller.clone(), entry.closing_note.clone());
                let selection = Entry { id, caller, result, closing_note, next_page: None };
                return self.part(&self.held.keep(selection, &self.settings.limits), 0).await;
            }
            Some(text) if text.lines().all(|line| ["null", "[]"].contains(&line)) => {
                let mut reply = ToolReply::text(
                    if text.is_empty() { "[The filter selects nothing.]" } else { text }.into(),
                );
                reply.note(&format!("[{}]", self.advice_on_filters(entry).await?));
                reply
            }
            Some(text) => ToolReply::text(text.into()),
        };

        reply.note(
            &selected
                .result
                .as_ref()
                .and_then(|result| notes_on(result, |_| false))
                .unwrap_or_default(),
        );
        if !reply.result.is_error {
            reply.note(&entry.closing_note);
        }
        reply.part = Some(selected);
        Ok(reply)
    }

    /// Its `part` is `None` if it could not be read.
    async fn part(&self, entry: &Arc<Entry>, from: usize) -> Result<ToolReply> {
        let max_bytes = if from == 0 {
            self.first_bytes()
        } else {
            self.settings.result_bytes() - NOTICE_BYTES
        };
        let taken = self
            .tools
            .call(self.request.reading(&entry.result, Selector::Part { from, max_bytes }))
            .await;
        let Some(text) = taken.result.as_ref().map(|result| result.plain_text.clone()) else {
            return Ok(if from == 0 {
                ToolReply::text(String::new())
            } else {
                ToolReply::of(taken, max_bytes)
            });
        };

        let (held, shape_bytes) = (entry.result.clone(), self.shape_bytes());
        let (rest, shape) = blocking(move || {
            Ok((held.after(from, max_bytes), (from == 0).then(|| held.shape(shape_bytes))))
        })
        .await?;

        let read_result = self.names.name_of(Builtin::ReadResult);
        let size = entry.result.bytes();
        let notice = match &rest {
            Some(_) => format!(
                "this is one part of about {size} bytes. Call {read_result} with the cursor for the next, or add a jq filter to select from the whole"
            ),
            None => "this is the last part".into(),
        };
        let cursor = rest.as_ref().map(|rest| format!("{}:{}", entry.id, rest.from));
        let unfinished =
            rest.as_ref().map(|rest| rest.unfinished.clone()).filter(|path| !path.is_empty());
        let facts = [
            ("cut", Some(notice)),
            ("cursor", cursor),
            ("unfinished", unfinished),
            ("shape", shape),
        ];
        let facts = facts
            .into_iter()
            .filter_map(|(name, fact)| Some(format!("{}:{}", json!(name), Value::from(fact?))));
        let facts = Vec::from_iter(facts).join(",");

        let mut reply = if entry.result.is_json() {
            ToolReply::text(format!("{{{facts},\"partial_result\":{text}}}"))
        } else {
            let mut reply = ToolReply::text(text);
            reply.note(&format!("{{{facts}}}"));
            reply
        };
        if rest.is_none() {
            reply.note(&entry.closing_note);
        }
        reply.result.is_cut = true;
        reply.part = Some(taken);
        Ok(reply)
    }

    async fn hold(&self, outcome: CallOutcome) -> Result<(CallOutcome, Option<HeldResult>)> {
        let least_bytes = self.first_bytes();
        blocking(move || {
            let held = HeldResult::new(&outcome, least_bytes);
            Ok((outcome, held))
        })
        .await
    }

    fn keep(
        &self,
        held: HeldResult,
        result: &SanitizedData,
        next_page: Option<(ToolProposal, NextPage)>,
    ) -> Result<Arc<Entry>> {
        let id = Entry::new_id()?;
        let cursors = result.headers.iter().filter(|(name, _)| is_cursor(name));
        let mut lines: Vec<_> = cursors.map(|(name, value)| format!("{name}: {value}")).collect();
        if !lines.is_empty() {
            lines.insert(0, "[Response headers for paging]".into());
        }
        lines.push(self.advice_on_pages(&id, next_page.is_some()));

        let closing_note = lines.join("\n").trim_end().to_owned();
        let entry = Entry {
            id,
            caller: self.request.caller().clone(),
            result: held,
            closing_note,
            next_page,
        };
        Ok(self.held.keep(entry, &self.settings.limits))
    }

    fn advice_on_pages(&self, id: &str, has_next: bool) -> String {
        let next_page = self.names.name_of(Builtin::NextPage);
        if has_next {
            format!("[More pages follow: call {next_page} with the cursor \"{id}\".]")
        } else {
            String::new()
        }
    }

    async fn advice_on_filters(&self, entry: &Entry) -> Result<String> {
        let (held, shape_bytes) = (entry.result.clone(), self.shape_bytes());
        let shape = blocking(move || Ok(held.shape(shape_bytes))).await?;

        let read_result = self.names.name_of(Builtin::ReadResult);
        Ok(format!(
            "The result is {shape}. For another filter, call {read_result} with the cursor \"{}\".",
            entry.id
        ))
    }

    fn shape_bytes(&self) -> usize {
        self.settings.result_bytes() / FIRST_SHARE
    }

    fn first_bytes(&self) -> usize {
        let most = self.settings.result_bytes();
        (most / FIRST_SHARE).max(MIN_FIRST_BYTES).min(most - NOTICE_BYTES - 2 * self.shape_bytes())
    }
}
