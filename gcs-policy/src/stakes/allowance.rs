//! The allowance that covers one call and those like it.

use std::path::Path;

use gcs_contract::{Allowance, ArgumentRole, Bound, CapabilityContract, Pattern};
use serde_json::{Number, Value};

use super::action::Action;
use super::arguments::{Stake, Stakes};
use crate::argument_paths::find;
use crate::bounds::{check_arguments, number_in};
use crate::places::is_under;

/// A ceiling on each payment is none on their sum, unless their number has one too.
const MAX_PAYMENTS: u64 = 10;

/// How much an answer covers besides the call that was asked about.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Calls that differ only in free text, in a smaller amount, or in a file of the same folder.
    Narrow,
    /// Calls that keep the targets and the ceilings.
    Wide,
}

impl Stakes {
    /// Calls of `contract` that are like the one with `arguments`, whose stakes these are.
    ///
    /// `folders` are those that the contract was lent.
    #[doc(hidden)]
    pub fn allowance(
        &self,
        contract: &CapabilityContract,
        arguments: &Value,
        folders: &[&Path],
        width: Width,
    ) -> Allowance {
        let pattern = Pattern::from(&contract.route());
        let mut allowance = Allowance::new(pattern.clone());
        allowance.other_arguments = Some(false);

        let lent = if width == Width::Wide { as_in_paths(folders, contract) } else { Vec::new() };
        for stake in &self.arguments {
            let is_free = stake.role == ArgumentRole::Free
                || (stake.role == ArgumentRole::Detail && width == Width::Wide);
            if is_free {
                allowance.free.insert(stake.name.clone());
                continue;
            }

            // One that the call does not have stays unnamed, so that no later call can add it.
            let Some(bound) = bound_for(stake, arguments, &lent) else { continue };
            allowance.arguments.insert(stake.name.clone(), bound);

            if stake.role == ArgumentRole::Amount || self.action == Action::Pays {
                bound_lengths(&mut allowance, stake, arguments);
            }
        }

        // Arguments of an odd shape get an allowance that surely covers them, and nothing else.
        if check_arguments(&allowance, arguments, &contract.input_schema).is_err() {
            allowance = Self::exactly(pattern, arguments);
        }
        if self.action == Action::Pays {
            allowance.calls = Some(MAX_PAYMENTS);
        }
        allowance
    }

    /// Calls of `capability` with exactly `arguments`.
    #[doc(hidden)]
    pub fn exactly(capability: Pattern, arguments: &Value) -> Allowance {
        let mut allowance = Allowance::new(capability);
        allowance.other_arguments = Some(false);

        for (name, value) in arguments.as_object().into_iter().flatten() {
            let name = Allowance::name_of(std::slice::from_ref(name));
            allowance.arguments.insert(name, Bound::equals(value.clone()));
        }
        allowance
    }
}

/// The lent `folders`, as a call's paths name them. Unless a program reads those, a relative one starts there.
fn as_in_paths<'a>(folders: &[&'a Path], contract: &CapabilityContract) -> Vec<&'a Path> {
    let mut named = folders.to_vec();
    if let [only] = folders
        && contract.execution.programs.is_empty()
        && !is_too_wide(&only.to_string_lossy())
    {
        named.push(Path::new("."));
    }
    named
}

/// The bound that keeps `stake` to what the call has for it, if it has anything.
fn bound_for(stake: &Stake, arguments: &Value, lent: &[&Path]) -> Option<Bound> {
    let found = find(arguments, &Allowance::path_of(&stake.name));
    let first = *found.values.first()?;
    let mut values = stake.values(arguments);
    values.dedup();

    let widened = match stake.role {
        ArgumentRole::Amount => ceiling(&values),
        ArgumentRole::Path => folder_of(&values, names_folder(&stake.name), lent),
        _ => None,
    };
    let mut bound = widened.unwrap_or_else(|| {
        if values.is_empty() || (found.values.len() == 1 && !first.is_array()) {
            Bound::equals(first.clone())
        } else {
            Bound::one_of(values.into_iter().cloned())
        }
    });

    bound.optional = found.is_missing;
    Some(bound)
}

/// From nothing up to the largest of `values`. A negative amount may reverse a payment, so it is
/// covered only if the call has one.
fn ceiling(values: &[&Value]) -> Option<Bound> {
    let numbers = values.iter().map(|value| number_in(value)).collect::<Option<Vec<_>>>()?;
    if numbers.is_empty() {
        return None;
    }

    let least = numbers.iter().copied().fold(0.0, f64::min);
    let most = numbers.iter().copied().fold(0.0, f64::max);
    Some(Bound::between(plain_number(least)?, plain_number(most)?))
}

/// `50`, and not `50.0`.
fn plain_number(number: f64) -> Option<Number> {
    let whole = number as i64;
    if whole as f64 == number { Some(whole.into()) } else { Number::from_f64(number) }
}

/// The lent folder that holds all of `paths`, or else the folder of the first, if that does.
/// If they `are_folders`, that is the first itself, since its parent would be wider than was asked.
fn folder_of(paths: &[&Value], are_folders: bool, lent: &[&Path]) -> Option<Bound> {
    let paths = paths.iter().map(|path| path.as_str()).collect::<Option<Vec<_>>>()?;
    let parent = match paths.first()?.trim_end_matches(['/', '\\']).rsplit_once(['/', '\\']) {
        _ if are_folders => paths.first()?,
        Some((parent, _)) => parent,
        None => ".",
    };

    let mut candidates = lent.iter().filter_map(|folder| folder.to_str()).chain([parent]);
    let holds_all = |folder: &&str| paths.iter().all(|path| is_under(path, folder));
    candidates.find(|folder| !is_too_wide(folder) && holds_all(folder)).map(Bound::under)
}

fn names_folder(argument: &str) -> bool {
    let name = argument.to_ascii_lowercase();
    ["folder", "directory", "dir"].iter().any(|word| name.ends_with(word))
}

/// Whether `folder` is the root, a home or the like, which one file's edit must not open.
fn is_too_wide(folder: &str) -> bool {
    let steps: Vec<_> = folder.split(['/', '\\']).filter(|step| !step.is_empty()).collect();
    let is_absolute = folder.starts_with(['/', '\\']);

    // Without a look at the disk, nobody can tell where `..` leads.
    if steps.contains(&"..") {
        return true;
    }
    match steps[..] {
        [] => true,
        [only] => is_absolute || only.starts_with(['~', '$', '%']) || only.contains(':'),
        ["home" | "Users", _] => is_absolute,
        [drive, "Users"] | [drive, "Users", _] => drive.ends_with(':'),
        _ => false,
    }
}

/// Keeps each list that `stake` is in to its present length, since more items would be more money.
fn bound_lengths(allowance: &mut Allowance, stake: &Stake, arguments: &Value) {
    for list in &stake.lists {
        let found = find(arguments, &Allowance::path_of(list));
        let lengths = found.values.iter().filter_map(|value| value.as_array()).map(Vec::len);

        if let Some(longest) = lengths.max() {
            allowance.arguments.entry(list.clone()).or_default().max_length = Some(longest as u64);
        }
    }
}
