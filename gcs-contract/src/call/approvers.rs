//! The people who must allow a call.

use std::fmt;
use std::str::FromStr;

use super::identity::Identity;
use crate::base::encoding::wire_string;
use crate::base::error::{Error, Result};

/// More people would never all answer before a call lapses.
const MAX_PEOPLE: usize = 5;

/// The people who must allow a call, written as a list in which each entry is a different person.
///
/// | entry | is |
/// | --- | --- |
/// | `caller` | the user whose call it is |
/// | `other` | anybody but that user |
/// | `anyone` | anybody |
/// | `role:NAME` | anybody who has the role |
/// | `other role:NAME` | anybody else who has it |
///
/// ```
/// use gcs_contract::{Approvers, Identity};
///
/// let two: Approvers = "caller, role:finance".parse()?;
/// let ada = Identity::new("ada", "sso").with_role("finance");
/// let bo = Identity::new("bo", "sso").with_role("finance");
///
/// assert_eq!(two.missing("ada", &[ada.clone()]), 1);
/// assert_eq!(two.missing("ada", &[ada, bo]), 0);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Approvers(Vec<Entry>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Caller,
    Anyone { role: Option<String> },
    Other { role: Option<String> },
}

impl Approvers {
    /// Only the user whose call it is.
    pub fn caller() -> Self {
        Self(vec![Entry::Caller])
    }

    /// Whether `person` can be one of them, for a call of the user `caller`.
    pub fn includes(&self, caller: &str, person: &Identity) -> bool {
        self.0.iter().any(|entry| entry.admits(caller, person))
    }

    /// How many more must allow a call of `caller`, once these different `people` have.
    pub fn missing(&self, caller: &str, people: &[Identity]) -> usize {
        fewest_unfilled(&self.0, caller, &Vec::from_iter(people))
    }

    /// Who they are, such as "the caller and somebody else with the role finance".
    pub fn in_words(&self) -> String {
        let words = self.0.chunk_by(Entry::eq).filter_map(|same| {
            let one = same.first()?.in_words();
            let several = || one.replacen("somebody", &format!("{} people", same.len()), 1);
            Some(if same.len() > 1 { several() } else { one.clone() })
        });
        words.collect::<Vec<_>>().join(" and ")
    }
}

/// One person may fit several entries, so every way to share them out is tried.
fn fewest_unfilled(entries: &[Entry], caller: &str, people: &[&Identity]) -> usize {
    let Some((first, rest)) = entries.split_first() else { return 0 };

    let mut fewest = 1 + fewest_unfilled(rest, caller, people);
    for person in people.iter().filter(|person| first.admits(caller, person)) {
        let mut others = people.to_vec();
        others.retain(|other| other.user != person.user);
        fewest = fewest.min(fewest_unfilled(rest, caller, &others));
    }
    fewest
}

impl Entry {
    fn admits(&self, caller: &str, person: &Identity) -> bool {
        let has =
            |role: &Option<String>| role.as_ref().is_none_or(|role| person.roles.contains(role));
        match self {
            Self::Caller => person.user == caller,
            Self::Anyone { role } => has(role),
            Self::Other { role } => person.user != caller && has(role),
        }
    }

    fn in_words(&self) -> String {
        let (who, role) = match self {
            Self::Caller => return "the caller".into(),
            Self::Anyone { role } => ("somebody", role),
            Self::Other { role } => ("somebody other than the caller", role),
        };
        match role {
            Some(role) => format!("{who} with the role {role}"),
            None => who.into(),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let role_in = |text: &str| {
            let name = text.trim_start().strip_prefix("role:")?.trim();
            (!name.is_empty()).then(|| name.to_owned())
        };

        Some(match (text, text.strip_prefix("other ")) {
            ("caller", _) => Self::Caller,
            ("anyone", _) => Self::Anyone { role: None },
            ("other", _) => Self::Other { role: None },
            (_, Some(rest)) => Self::Other { role: Some(role_in(rest)?) },
            (_, None) => Self::Anyone { role: Some(role_in(text)?) },
        })
    }
}

impl FromStr for Approvers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut entries = Vec::new();
        for written in text.split(',').map(str::trim) {
            let forms = "caller, other, anyone, role:NAME or other role:NAME";
            let unknown =
                || Error::invalid(format!("the approver {written:?} is not one of {forms}"));
            entries.push(Entry::parse(written).ok_or_else(unknown)?);
        }

        if entries.len() > MAX_PEOPLE {
            return Err(Error::invalid(format!("a rule names at most {MAX_PEOPLE} approvers")));
        }
        if entries.iter().filter(|entry| **entry == Entry::Caller).count() > 1 {
            return Err(Error::invalid(
                "each approver is a different person, so only one is the caller",
            ));
        }
        Ok(Self(entries))
    }
}

impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, entry) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            match entry {
                Entry::Caller => f.write_str("caller")?,
                Entry::Anyone { role: None } => f.write_str("anyone")?,
                Entry::Other { role: None } => f.write_str("other")?,
                Entry::Anyone { role: Some(role) } => write!(f, "role:{role}")?,
                Entry::Other { role: Some(role) } => write!(f, "other role:{role}")?,
            }
        }
        Ok(())
    }
}

wire_string!(Approvers, "^[^,]+(, [^,]+)*$");
