//! Who may answer a waiting call, and who has.

use gcs_contract::{Approvers, Error, ErrorKind, Identity, Result};
use serde::{Deserialize, Serialize};

use super::answer::Answer;

/// What stands in [`Identity::verified_by`] for a person who only gave a name.
const UNVERIFIED: &str = "";

/// The people whom one call needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Audience {
    /// Who must allow it, by each rule that says so. With none, any one person may.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Approvers>,
    /// Whether only a verified person's yes counts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_identity: bool,
    /// Who has allowed it so far. The `verified_by` of one who only gave a name is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_by: Vec<Identity>,
}

impl Audience {
    /// The people that rules have `named`. In a team, a call for which they name none is its caller's.
    pub(crate) fn new(named: &[Approvers], is_team: bool) -> Self {
        let mut approvers = named.to_vec();
        approvers.sort();
        approvers.dedup();
        if is_team && approvers.is_empty() {
            approvers.push(Approvers::caller());
        }
        Self { approvers, needs_identity: is_team, allowed_by: Vec::new() }
    }

    /// Whether `person` may see and deny a call of the user `caller`.
    pub fn includes(&self, caller: &str, person: &Identity) -> bool {
        person.user == caller
            || self.approvers.is_empty()
            || self.approvers.iter().any(|approvers| approvers.includes(caller, person))
    }

    /// Whether the yes of `person` would bring a call of the user `caller` nearer to running.
    pub fn awaits(&self, caller: &str, person: &Identity) -> bool {
        if self.approvers.is_empty() {
            return true;
        }

        let mut with_them = self.allowed_by.clone();
        with_them.push(person.clone());
        !self.has_allowed(&person.user)
            && self.missing(caller, &with_them) < self.missing(caller, &self.allowed_by)
    }

    /// Whether `user` has said yes.
    pub fn has_allowed(&self, user: &str) -> bool {
        self.allowed_by.iter().any(|person| person.user == user)
    }

    /// Who is needed, in words, or `None` if any one person will do.
    pub fn in_words(&self) -> Option<String> {
        let each: Vec<_> = self.approvers.iter().map(Approvers::in_words).collect();
        (!each.is_empty()).then(|| each.join("; and also "))
    }

    /// Fails, and says why, unless `answer` may be given to a call of the user `caller`.
    pub fn check(&self, caller: &str, answer: &Answer) -> Result<()> {
        let refuse = |why: String| Err(Error::new(ErrorKind::PolicyDenied, why));
        let needed = self.in_words().unwrap_or_default();
        let person = person_of(answer);

        match &answer.identity {
            // Whoever administers can stop any call, as by revoking its contract.
            None if !answer.allowed => Ok(()),
            None if self.needs_identity => refuse(format!(
                "only a person who has signed in can allow this call; it needs {needed}"
            )),
            Some(_) if !answer.allowed && self.includes(caller, &person) => Ok(()),
            _ if answer.allowed && self.awaits(caller, &person) => Ok(()),
            _ if self.has_allowed(&person.user) => {
                refuse(format!("{} has already allowed this call; it needs {needed}", person.user))
            }
            _ => refuse(format!("{} cannot answer this call; it needs {needed}", person.user)),
        }
    }

    /// Counts a yes that has passed the [`check`](Self::check), and says whether that was the last.
    pub(super) fn add(&mut self, caller: &str, answer: &Answer) -> bool {
        self.allowed_by.push(person_of(answer));
        self.missing(caller, &self.allowed_by) == 0
    }

    /// Those who have allowed it and were verified.
    pub(crate) fn verified(&self) -> Vec<Identity> {
        self.allowed_by.iter().filter(|person| person.verified_by != UNVERIFIED).cloned().collect()
    }

    /// Whether this asks for the same people as `other`, whoever has answered.
    pub(crate) fn asks_as(&self, other: &Self) -> bool {
        self.approvers == other.approvers && self.needs_identity == other.needs_identity
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    fn missing(&self, caller: &str, people: &[Identity]) -> usize {
        self.approvers.iter().map(|approvers| approvers.missing(caller, people)).sum()
    }
}

fn person_of(answer: &Answer) -> Identity {
    answer.identity.clone().unwrap_or_else(|| Identity::new(&answer.decided_by, UNVERIFIED))
}
