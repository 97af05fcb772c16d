//! What the documents, slides and workbooks of Office Open XML (ECMA-376) have in common.

mod chart;
pub(super) mod drawing;
pub(super) mod equation;
pub(super) mod slides;
pub(super) mod symbols;
