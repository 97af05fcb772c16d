//! What a session has read, and where that may go.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::id::{ConnectorId, Name};
use crate::privacy::flow::FlowDestination;
use crate::privacy::restrictions::Restrictions;

/// Marks that a session, or a provider, holds private data from one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Label {
    /// The connector that returned the data.
    pub source: ConnectorId,
    /// Where the connector fetched the data. Local data has no origin.
    pub origins: BTreeSet<FlowDestination>,
    /// Tells apart the credentials and programs with which the data was fetched.
    pub identity: Digest,
    /// The kinds of data.
    pub data_classes: BTreeSet<Name>,
    /// What may be done with the data.
    pub restrictions: Restrictions,
}

impl Label {
    /// A label for data from `source`, with no origins and no data classes yet.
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

/// The labels of all the private data that a session has read. Adding one never loosens them.
///
/// ```
/// use gcs_contract::{Digest, Label, PrivacyScope, Restrictions, SessionLabels};
///
/// let account = Digest::sha256(b"account");
/// let mut labels = SessionLabels::default();
/// for scope in [PrivacyScope::Public, PrivacyScope::LocalOnly, PrivacyScope::UserPrivate] {
///     labels.add(Label::new("mail".parse()?, account, Restrictions::of_scope(scope, "ada")));
/// }
///
/// assert_eq!(labels.held.len(), 1);
/// assert_eq!(labels.held[0].restrictions.privacy_scope, PrivacyScope::LocalOnly);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionLabels {
    /// One label for each source of private data that the session has read.
    pub held: Vec<Label>,
    /// Whether a result had a severe finding, after which only a mandate for one task still
    /// answers for a person.
    pub flagged: bool,
}

impl SessionLabels {
    /// The labels of a session that has read nothing.
    pub const EMPTY: &Self = &Self { held: Vec::new(), flagged: false };

    /// Adds `label` if its data is private.
    ///
    /// A label with the same source, origins and identity as an earlier one is merged into it, and
    /// the stricter restrictions hold.
    pub fn add(&mut self, label: Label) {
        if !label.restrictions.privacy_scope.is_private() {
            return;
        }

        let same_source = self.held.iter_mut().find(|held| {
            held.source == label.source
                && held.origins == label.origins
                && held.identity == label.identity
        });
        match same_source {
            Some(held) => {
                held.restrictions = held.restrictions.join(&label.restrictions);
                held.data_classes.extend(label.data_classes);
            }
            None => self.held.push(label),
        }
    }

    /// The restrictions of whatever the model writes now, if it holds anything private.
    pub fn restrictions(&self) -> Option<Restrictions> {
        self.held.iter().map(|label| label.restrictions.clone()).reduce(|all, next| all.join(&next))
    }
}
