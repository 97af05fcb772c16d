//! A flow of private data that a mandate allows.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::id::ConnectorId;
use crate::privacy::flow::{Flow, FlowDestination};

/// Private data that may go to one destination.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FlowAllowance {
    /// The connectors whose data is meant. If this is unset, all are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<BTreeSet<ConnectorId>>,
    /// Those of `from` that are meant only as far as the holder has read them already. Reading one
    /// again takes it out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read_before: BTreeSet<ConnectorId>,
    /// Where the data may go.
    pub to: FlowDestination,
    /// Whether it may go there only with reads. Letting a search see it is not publishing it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reads_only: bool,
}

impl FlowAllowance {
    /// Any private data may go to `destination`.
    pub fn to(destination: FlowDestination) -> Self {
        Self { from: None, read_before: BTreeSet::new(), to: destination, reads_only: false }
    }

    /// Keeps it to the data of `sources`.
    #[must_use]
    pub fn only_from(mut self, sources: impl IntoIterator<Item = ConnectorId>) -> Self {
        self.from = Some(sources.into_iter().collect());
        self
    }

    /// Takes `source` out of those that it names, and says whether it still allows anything.
    pub fn leave_out(&mut self, source: &ConnectorId) -> bool {
        self.read_before.remove(source);
        let Some(sources) = &mut self.from else { return true };

        sources.remove(source);
        !sources.is_empty()
    }

    /// Whether it is about `flow`, in a call that is a read or is not.
    pub fn covers(&self, flow: &Flow, is_read: bool) -> bool {
        self.to == flow.destination
            && self.from.as_ref().is_none_or(|sources| sources.contains(&flow.source))
            && (is_read || !self.reads_only)
    }

    pub(super) fn check(&self) -> Result<()> {
        // Flows are compared as text, so another spelling would never match.
        let written: FlowDestination = self.to.as_str().parse()?;
        if written != self.to {
            return Err(Error::invalid(format!("a flow goes to a whole origin: write {written}")));
        }
        if self.from.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Error::invalid(format!("the flow to {written} has no source")));
        }
        Ok(())
    }
}

impl fmt::Display for FlowAllowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.from {
            Some(sources) => {
                let names = sources.iter().map(|source| {
                    let is_old = self.read_before.contains(source);
                    format!("{source}{}", if is_old { " (only what was read before)" } else { "" })
                });
                write!(f, "data from {} to {}", names.collect::<Vec<_>>().join(", "), self.to)?;
            }
            None => write!(f, "any private data to {}", self.to)?,
        }

        if self.to.is_open() {
            f.write_str(", which can reach any address")?;
        }
        if self.reads_only {
            f.write_str(" (reads only)")?;
        }
        Ok(())
    }
}
