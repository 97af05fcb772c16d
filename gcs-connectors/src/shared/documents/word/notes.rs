//! The marks that tie footnotes, endnotes and comments to their places in the text.

use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(super) enum NoteKind {
    Footnote,
    Endnote,
    Comment,
}

impl NoteKind {
    /// The kind of part that holds such notes.
    pub(super) fn part(self) -> &'static str {
        match self {
            Self::Footnote => "footnotes",
            Self::Endnote => "endnotes",
            Self::Comment => "comments",
        }
    }

    pub(super) fn mark(self, number: usize) -> String {
        match self {
            Self::Footnote => format!("[^{number}]"),
            Self::Endnote => format!("[endnote {number}]"),
            Self::Comment => format!("[comment {number}]"),
        }
    }
}

/// A note's id says nothing of its number, which follows from its place in the text.
#[derive(Default)]
pub(super) struct NoteNumbers([HashMap<String, usize>; 3]);

impl NoteNumbers {
    pub(super) fn number_of(&mut self, kind: NoteKind, id: &str) -> usize {
        let numbers = &mut self.0[kind as usize];
        let next = numbers.len() + 1;
        *numbers.entry(id.into()).or_insert(next)
    }
}
