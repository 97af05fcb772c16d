//! Groups of contracts as a reviewer reads them.

use std::collections::BTreeSet;

use gcs_capability::Pattern;
use gcs_capability::host::ReviewGroup;

use super::text::Fields;
use crate::format::contract::{cautions, tally};
use crate::format::count;
use crate::format::group::{examples, risks, shared_and_own_reach};

/// One connector's groups, and after them the summary, where a scrolled terminal shows it.
///
/// With the `pattern` under which they were made, each has the command that approves it.
pub(crate) fn of_connector(groups: &[ReviewGroup], pattern: Option<&Pattern>) -> String {
    let Some(ReviewGroup { connector, .. }) = groups.first() else { return String::new() };
    let (shared_reach, own_reach) = shared_and_own_reach(groups);

    let mut blocks = Vec::new();
    for (group, reach) in groups.iter().zip(own_reach) {
        let mut fields = Fields::default();
        fields.add(&count(group.entries.len(), "contract"), examples(group));

        for (label, line) in risks(group).into_iter().chain(reach) {
            fields.add(label, line);
        }
        for note in group.entries.iter().flat_map(cautions).collect::<BTreeSet<_>>() {
            fields.add("note", note);
        }
        match pattern {
            Some(pattern) => fields.add("approve", approval_command(group, pattern)),
            None => fields.add("hash", group.review_hash.short()),
        }
        blocks.push(format!("{}\n{}", group.name, fields.finish()));
    }

    let mut fields = Fields::default();
    for (label, line) in shared_reach {
        fields.add(label, line);
    }

    let entries = groups.iter().flat_map(|group| &group.entries);
    blocks.push(format!(
        "{connector} proposes {} in {}: {}. For every group:\n{}",
        count(entries.clone().count(), "contract"),
        count(groups.len(), "group"),
        tally(entries.map(|entry| &*entry.contract)),
        fields.finish()
    ));
    blocks.join("\n\n")
}

/// The command that approves `group` as it is now, and nothing else.
pub(crate) fn approval_command(group: &ReviewGroup, pattern: &Pattern) -> String {
    let command =
        format!("gcs approve --group {} --hash {}", group.name, group.review_hash.short());

    // The pattern comes last, so that a command which was copied in part approves no more.
    match pattern.to_string().as_str() {
        "*" => command,
        narrower => format!("{command} '{narrower}'"),
    }
}
