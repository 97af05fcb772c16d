//! What holds for all the parts of one Word document.

use super::notes::NoteNumbers;
use super::numbering::Numbering;
use super::styles::Styles;

#[derive(Default)]
pub(super) struct Shared {
    pub(super) styles: Styles,
    pub(super) numbering: Numbering,
    pub(super) notes: NoteNumbers,
    pub(super) has_tracked_changes: bool,
    pub(super) has_hidden_text: bool,
}
