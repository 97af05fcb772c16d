//! How a damaged log is reported.

use std::fmt;

use serde::Serialize;

use crate::base::encoding::wire_enum;

wire_enum! {
    /// How a log was damaged.
    LogFaultKind {
        /// The record is malformed, or no trusted key signed it as it stands.
        Edited = "edited",
        /// The record is missing, and later ones are there.
        Removed = "removed",
        /// The record is out of order, or repeated.
        Reordered = "reordered",
        /// The record is validly signed, but is not the one that the chain or a checkpoint names.
        Replaced = "replaced",
        /// The record and all after it are missing, though a checkpoint covers them.
        Truncated = "truncated",
        /// An export does not end in a checkpoint of all its records.
        Incomplete = "incomplete",
    }
}

/// The first thing that is wrong with a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LogFault {
    /// What is wrong.
    pub kind: LogFaultKind,
    /// The chain, if that can be told.
    pub writer: Option<String>,
    /// The record's number in its chain, if that can be told.
    pub sequence: Option<u64>,
    /// The line at which the fault was noticed, from 1.
    pub line: u64,
}

impl LogFault {
    /// A fault that cannot be traced to a record of a chain.
    pub(super) fn at_line(kind: LogFaultKind, line: u64) -> Self {
        Self { kind, writer: None, sequence: None, line }
    }
}

impl fmt::Display for LogFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            LogFaultKind::Incomplete => {
                return f.write_str(
                    "the export does not end in its checkpoint: it was cut or added to",
                );
            }
            LogFaultKind::Edited => "was edited, or was signed with another key",
            LogFaultKind::Removed => "was removed",
            LogFaultKind::Reordered => "was reordered or repeated",
            LogFaultKind::Replaced => "was replaced by another signed record",
            LogFaultKind::Truncated => {
                "and all after it were cut off, though a checkpoint covers them"
            }
        };

        match (&self.writer, self.sequence) {
            (Some(writer), Some(sequence)) => {
                write!(f, "record {sequence} of chain {writer} {what} (line {})", self.line)
            }
            _ => write!(f, "the record on line {} {what}", self.line),
        }
    }
}

impl std::error::Error for LogFault {}
