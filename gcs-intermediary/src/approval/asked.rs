//! A mandate that a model asks for, and what a person may take away from it.

use std::collections::BTreeSet;

use gcs_contract::{Error, MandateTerms, Result};
use serde::{Deserialize, Serialize};

/// The mandate that a waiting request would give.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AskedMandate {
    /// Its limits. The purpose is the model's own words.
    pub terms: MandateTerms,
    /// For how many minutes after the answer it holds.
    pub minutes: u64,
    /// For each of its capabilities about which a rule asks whatever the mandate, a sentence that says so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_asks: Vec<String>,
}

/// One thing that an [`AskedMandate`] would allow, and that a person can leave out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AskedItem {
    /// Its number, counted from 1.
    pub number: usize,
    /// What it allows. It is not sanitized, and may hold characters that a person cannot see.
    pub text: String,
}

/// How a person narrows an [`AskedMandate`]. Nothing here can widen one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Narrowing {
    /// The numbers of the [items](AskedMandate::items) to leave out.
    pub without: BTreeSet<usize>,
    /// At most this many calls of each kind.
    pub calls: Option<u64>,
    /// For at most this many minutes.
    pub minutes: Option<u64>,
}

impl Narrowing {
    /// Whether it takes nothing away.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl AskedMandate {
    /// Each kind of call, and then each flow of private data.
    pub fn items(&self) -> Vec<AskedItem> {
        let calls = self.terms.allowances.iter().filter(|allowance| !allowance.flows_only);
        let flows = self.terms.flows.iter().flatten();

        let texts = calls.map(ToString::to_string).chain(flows.map(ToString::to_string));
        texts.zip(1..).map(|(text, number)| AskedItem { number, text }).collect()
    }

    /// Whether it covers private data only because its session has read that before.
    pub fn has_earlier_data(&self) -> bool {
        self.terms.flows.iter().flatten().any(|flow| !flow.read_before.is_empty())
    }

    /// The terms that are left after `narrowing`, for an answer at `now_ms`.
    pub(super) fn narrowed(&self, narrowing: &Narrowing, now_ms: u64) -> Result<MandateTerms> {
        let items = self.items().len();
        if let Some(number) = narrowing.without.iter().find(|number| !(1..=items).contains(number))
        {
            return Err(Error::invalid(format!(
                "the request has no item {number}, only 1 to {items}"
            )));
        }
        if narrowing.calls == Some(0) || narrowing.minutes == Some(0) {
            return Err(Error::invalid(
                "0 calls or minutes would allow nothing; deny the request instead",
            ));
        }

        // The items are numbered in the order in which they are met here.
        let mut number = 0;
        let mut is_next_kept = || {
            number += 1;
            !narrowing.without.contains(&number)
        };
        let mut terms = self.terms.clone();
        terms.allowances.retain(|allowance| allowance.flows_only || is_next_kept());
        if let Some(flows) = &mut terms.flows {
            flows.retain(|_| is_next_kept());
        }
        if terms.allowances.iter().all(|allowance| allowance.flows_only) {
            return Err(Error::invalid("no call would be left; deny the request instead"));
        }

        for calls in terms.allowances.iter_mut().filter_map(|allowance| allowance.calls.as_mut()) {
            *calls = narrowing.calls.unwrap_or(u64::MAX).min(*calls);
        }
        let minutes = narrowing.minutes.unwrap_or(u64::MAX).min(self.minutes);
        Ok(terms.until(now_ms.saturating_add(minutes.saturating_mul(60_000))))
    }
}
