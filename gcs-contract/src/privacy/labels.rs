//! What a session has read, and where that may go.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::id::{ConnectorId, Name};
use crate::privacy::flow::FlowDestination;
use crate::privacy::restrictions::Restrictions;

/// Private data from one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Label {
    /// The connector that returned it.
    pub source: ConnectorId,
    /// Where that connector fetched it. Local data has none.
    pub origins: BTreeSet<FlowDestination>,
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
