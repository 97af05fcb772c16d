//! The contracts that wait for review, in groups that a person can judge one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gcs_contract::{
    CapabilityId, ConnectorId, Destination, Digest, Error, ErrorKind, Name, OperationClass, Result,
    RiskFlag,
};
use gcs_intermediary::CatalogEntry;
use gcs_policy::Action;
use serde::{Serialize, Serializer};

use super::areas;
use super::rules::Attention;
use super::shown::{Shown, changed, is_abbreviation};

/// A person can still read through a list of this many contracts.
const MAX_LISTED: usize = 40;

/// What waits for review, grouped by connector, area and class.
///
/// An area is a namespace of the ids, a start of the paths, or a noun that many names share.
///
/// ```
/// use gcs_host::{ReviewGroups, Reviews};
///
/// async fn approve_first_group(reviews: &Reviews) -> gcs_contract::Result<()> {
///     let selection = reviews.select(&"*@github".parse()?).await?;
///     let grouped = ReviewGroups::of(&selection.entries)?;
///     let Some(group) = grouped.groups.first() else { return Ok(()) };
///
///     // Show the group to the person here, and keep its name and hash for their answer.
///     reviews.approve_group(&selection, &group.name, &group.review_hash.to_string()).await?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReviewGroups {
    /// The groups, by connector, then area, then class.
    pub groups: Vec<ReviewGroup>,
    /// The contracts that are in no group, because they need [`Attention`] or have a note for the
    /// reviewer. In JSON they are routes.
    #[serde(serialize_with = "as_routes")]
    pub set_apart: Vec<CatalogEntry>,
}

/// New contracts of one connector, area and class.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReviewGroup {
    /// Such as `github/issues/read`. It needs no quotes in a shell.
    pub name: String,
    /// The connector that proposes them.
    pub connector: ConnectorId,
    /// What they are about. It is `other` for those that fit no area, and `all` if there are none.
    pub area: String,
    /// The class of each.
    pub class: OperationClass,
    /// A hash of the members and of all that approving them would cover.
    pub review_hash: Digest,
    /// All that they can reach, taken together.
    pub reach: GroupReach,
    /// Each risk that some of them have, and which those are.
    pub risks: BTreeMap<RiskFlag, Vec<CapabilityId>>,
    /// The members. In JSON they are routes, under `contracts`.
    #[serde(rename = "contracts", serialize_with = "as_routes")]
    pub entries: Vec<CatalogEntry>,
}

/// What the contracts of a [`ReviewGroup`] can reach.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupReach {
    /// Where their requests go. One that may reach any address has [`RiskFlag::Unconfined`].
    pub destinations: BTreeSet<Destination>,
    /// The folders that they can read.
    pub folders: BTreeSet<PathBuf>,
    /// Those of the folders that they can also change.
    pub writable_folders: BTreeSet<PathBuf>,
    /// The command of each program that they run.
    pub programs: BTreeSet<Vec<String>>,
    /// The names of the credentials that they use.
    pub credentials: BTreeSet<Name>,
}

impl ReviewGroups {
    /// Groups those of `entries` that wait for review.
    ///
    /// Pass the entries in every state. All of them shape the areas, so that approving one group
    /// leaves the others as they were shown. Fails if an entry has no canonical form.
    pub fn of(entries: &[CatalogEntry]) -> Result<Self> {
        Self::among(entries, |_| true)
    }

    /// Like [`of`](Self::of), but with only the entries that `is_wanted` accepts, as in a search.
    pub fn among(
        entries: &[CatalogEntry],
        is_wanted: impl Fn(&CatalogEntry) -> bool,
    ) -> Result<Self> {
        let mut by_connector = BTreeMap::<_, Vec<_>>::new();
        for entry in entries.iter().filter(|entry| entry.available) {
            by_connector.entry(&entry.contract.provider.connector_id).or_default().push(entry);
        }

        let mut members = BTreeMap::<_, Vec<_>>::new();
        let mut set_apart = Vec::new();
        for (connector, entries) in by_connector {
            let contracts: Vec<_> = entries.iter().map(|entry| &*entry.contract).collect();

            for (entry, area) in entries.into_iter().zip(areas::of(&contracts)) {
                if !entry.needs_review || !is_wanted(entry) {
                    continue;
                }
                if Attention::of(entry).is_needed() || !entry.notes.is_empty() {
                    set_apart.push(entry.clone());
                    continue;
                }

                let key = (connector, area, entry.contract.operation.class);
                members.entry(key).or_default().push(entry.clone());
            }
        }

        let mut groups = Vec::new();
        for ((connector, area, class), entries) in members {
            groups.push(ReviewGroup::new(connector, area, class, entries)?);
        }
        Ok(Self { groups, set_apart })
    }

    /// Whether the groups hold so many contracts that a plain list of them would not be read.
    pub fn are_many(&self) -> bool {
        self.groups.iter().map(|group| group.entries.len()).sum::<usize>() > MAX_LISTED
    }

    /// The group with this name. Fails with [`ErrorKind::NotFound`] if there is none.
    pub fn named(&self, name: &str) -> Result<&ReviewGroup> {
        let found = self.groups.iter().find(|group| group.name == name);
        found.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("no group {name} waits for review"))
        })
    }

    /// The group that a person was shown with this name and `hash`, whose first eight digits will do.
    ///
    /// Fails as [`named`](Self::named) does, or with [`ErrorKind::Conflict`] if a contract has since
    /// joined the group, left it or changed.
    pub fn as_shown(&self, name: &str, hash: &str) -> Result<&ReviewGroup> {
        let group = self.named(name)?;
        if !is_abbreviation(hash, group.review_hash) {
            return Err(changed(format_args!("the group {name}")));
        }
        Ok(group)
    }
}

impl ReviewGroup {
    fn new(
        connector: &ConnectorId,
        area: String,
        class: OperationClass,
        mut entries: Vec<CatalogEntry>,
    ) -> Result<Self> {
        // The hash must not depend on the order in which a caller passed them.
        entries.sort_by_cached_key(|entry| entry.contract.capability_id.clone());

        let mut reach = GroupReach::default();
        let mut risks = BTreeMap::<_, Vec<_>>::new();
        for entry in &entries {
            reach.add(entry);
            // A name can show more than a class, and the questions about its calls will say so.
            let mut own = RiskFlag::of(&entry.contract);
            own.extend(Action::of_contract(&entry.contract).risk());

            for risk in own {
                risks.entry(risk).or_default().push(entry.contract.capability_id.clone());
            }
        }

        Ok(Self {
            name: format!("{connector}/{area}/{class}"),
            connector: connector.clone(),
            area,
            class,
            review_hash: Shown::contracts(&entries)?.fingerprint,
            reach,
            risks,
            entries,
        })
    }
}

impl GroupReach {
    fn add(&mut self, entry: &CatalogEntry) {
        let execution = &entry.contract.execution;
        let resources = &entry.resources;

        self.destinations.extend(execution.destinations.iter().cloned());
        self.programs.extend(resources.programs.values().map(|program| program.command.clone()));
        self.credentials.extend(resources.credentials.keys().cloned());
        self.credentials.extend(execution.credential_uses.iter().map(|used| used.name.clone()));

        for (name, folder) in &resources.folders {
            self.folders.insert(folder.path.clone());
            if execution.folders.iter().any(|used| used.name == *name && used.writable) {
                self.writable_folders.insert(folder.path.clone());
            }
        }
    }
}

fn as_routes<S: Serializer>(entries: &[CatalogEntry], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(entries.iter().map(|entry| entry.contract.route()))
}
