//! What the English verbs in operation names say about an operation.

use gcs_contract::OperationClass;

/// What a word says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verb {
    pub(super) class: OperationClass,
    /// It is as often a noun ("run", "update"), so it counts only where a verb is expected.
    pub(super) also_noun: bool,
}

const READ: &str = "check compare count describe download enumerate exists explain fetch find get \
    inspect list look lookup preview query read report retrieve return search show validate view";

const WRITE: &str = "accept activate add append apply approve assign attach authorize begin cancel change \
    close confirm connect create deactivate decline disable disconnect dismiss edit enable enter grant \
    initialize init insert install invite join leave lock logout modify move mute open pause \
    pay promote publish put receive refund register reject rename reopen replace republish reset \
    restart restore resume rotate save send set start stop submit subscribe suspend unassign \
    unblock unlock unpublish unsubscribe update upgrade upload upsert withdraw write";

const WRITE_OR_NOUN: &str = "archive block bootstrap charge commit copy deploy end fork import mark merge \
    patch post process push schedule sync transfer trigger";

const DELETE: &str = "clear delete destroy drop erase kill prune purge remove revoke terminate truncate \
    uninstall unregister wipe";

const EXECUTE: &str = "eval exec execute invoke launch spawn";

const EXECUTE_OR_NOUN: &str = "run";

/// The meaning of a lower-case word, also in the third person ("creates", "modifies").
pub(super) fn meaning(word: &str, third_person: bool) -> Option<Verb> {
    let stems = [
        Some(word.to_owned()),
        word.strip_suffix('s').map(str::to_owned),
        word.strip_suffix("es").map(str::to_owned),
        word.strip_suffix("ies").map(|stem| format!("{stem}y")),
    ];
    let stems = &stems[..if third_person { stems.len() } else { 1 }];
    let lists = [
        (READ, OperationClass::Read, false),
        (WRITE, OperationClass::Write, false),
        (WRITE_OR_NOUN, OperationClass::Write, true),
        (DELETE, OperationClass::Delete, false),
        (EXECUTE, OperationClass::Execute, false),
        (EXECUTE_OR_NOUN, OperationClass::Execute, true),
    ];
    lists.into_iter().find_map(|(list, class, also_noun)| {
        let listed = list.split(' ').any(|verb| stems.iter().flatten().any(|stem| stem == verb));
        listed.then_some(Verb { class, also_noun })
    })
}
