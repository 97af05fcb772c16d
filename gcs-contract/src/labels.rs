//! What a session has read, and where that may go.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::id::{ConnectorId, Name};
use crate::privacy::Restrictions;

/// Private data from one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Label {
    /// The connector that returned it.
    pub source: ConnectorId,
    /// Where that connector fetched it, as [`Flow::destination`] would name it. Local data has none.
    pub origins: BTreeSet<String>,
    /// Tells apart the credentials and programs with which it was fetched.
    pub identity: Digest,
    /// The kinds of data.
    pub data_classes: BTreeSet<Name>,
    /// What may be done with it.
    pub restrictions: Restrictions,
}

impl Label {
    /// Data of no particular kind that `source` had on this machine.
    pub fn new(source: ConnectorId, identity: Digest, restrictions: Restrictions) -> Self {
        Self {
            source,
            origins: BTreeSet::new(),
            identity,
            data_classes: BTreeSet::new(),
            restrictions,
        }
    }
}

/// All that a session's model may know. Adding to it never loosens it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionLabels {
    /// The private data that it has read.
    pub held: Vec<Label>,
    /// Whether a result had a severe finding, after which standing grants do not apply.
    pub flagged: bool,
}

impl SessionLabels {
    /// The labels of a session that has read nothing.
    pub const EMPTY: &Self = &Self { held: Vec::new(), flagged: false };

    /// Adds `label`, unless its data is not private.
    pub fn add(&mut self, label: Label) {
        let is_same = |it: &&mut Label| {
            (&it.source, &it.origins, it.identity)
                == (&label.source, &label.origins, label.identity)
        };
        match self.held.iter_mut().find(is_same) {
            _ if !label.restrictions.privacy_scope.is_private() => {}
            None => self.held.push(label),
            Some(held) => {
                held.restrictions = held.restrictions.join(&label.restrictions);
                held.data_classes.extend(label.data_classes);
            }
        }
    }

    /// The restrictions of whatever the model writes now, if it holds anything private.
    pub fn restrictions(&self) -> Option<Restrictions> {
        self.held.iter().map(|label| label.restrictions.clone()).reduce(|all, next| all.join(&next))
    }
}

/// A way in which a call could take private data somewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Flow {
    /// The connector from which the data came.
    pub source: ConnectorId,
    /// An origin such as `https://example.com`; `connector:NAME` for one that may reach any
    /// address; or [`MODEL`](Self::MODEL).
    pub destination: String,
}

impl Flow {
    /// The destination that stands for a model which is not on this device.
    pub const MODEL: &str = "model";

    /// From `source` to `destination`.
    pub fn new(source: ConnectorId, destination: impl Into<String>) -> Self {
        Self { source, destination: destination.into() }
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "private data from {} to ", self.source)?;
        match self.destination.strip_prefix("connector:") {
            Some(name) => write!(f, "{name}, which can reach any address"),
            None if self.destination == Self::MODEL => {
                f.write_str("a model that is not on this device")
            }
            None => f.write_str(&self.destination),
        }
    }
}
