//! Noticing text that is written to steer a model.

use std::ops::Range;
use std::sync::Arc;

use gcs_contract::{Finding, Result};

/// A host's own check of untrusted text. If it fails or panics, the result is withheld.
pub trait Detector: Send + Sync {
    /// What is suspect in the request's text.
    ///
    /// It runs on the async runtime unless the result is large, so it must be quick and linear.
    fn detect(&self, request: DetectRequest<'_>) -> Result<Vec<Detection>>;
}

/// What a detector is shown.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DetectRequest<'a> {
    /// One string or key of a result or a description.
    pub text: &'a str,
}

impl<'a> DetectRequest<'a> {
    /// A request about `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text }
    }
}

/// Something suspect, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detection {
    /// What it is. It must not quote the text.
    pub finding: Finding,
    /// Its bytes in the text. If policy removes flagged text, the paragraphs around them go.
    pub range: Range<usize>,
}

impl Detection {
    /// `finding` at `range`.
    pub fn new(finding: Finding, range: Range<usize>) -> Self {
        Self { finding, range }
    }
}

pub(crate) type Detectors = Arc<[Box<dyn Detector>]>;

/// `text` with `marker` in place of each paragraph that one of `ranges` touches.
pub(super) fn without_paragraphs(
    text: &str,
    mut ranges: Vec<Range<usize>>,
    marker: &str,
) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut ranges, mut kept) = (ranges.into_iter().peekable(), String::new());
    let (mut start, mut end, mut reach) = (0, 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.trim().is_empty() && end < text.len() {
            continue;
        }
        while let Some(range) = ranges.next_if(|range| range.start < end) {
            reach = reach.max(range.end.max(range.start + 1));
        }
        let paragraph = &text[start..end];
        if reach > start {
            kept.extend([marker, &paragraph[paragraph.trim_end().len()..]]);
        } else {
            kept += paragraph;
        }
        start = end;
    }
    kept
}
