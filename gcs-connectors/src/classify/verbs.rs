//! What English words say about an operation.

use std::collections::HashMap;
use std::sync::LazyLock;

use gcs_contract::OperationClass;

/// What a word says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verb {
    pub(super) class: OperationClass,
    /// It is as often a noun ("run", "list"), so it counts only where a verb is expected.
    pub(super) also_noun: bool,
}

const READ: &str = "analyse analyze browse calculate compare compute describe determine display \
    enumerate exists explain fetch find get inspect look read retrieve return show summarize tell \
    validate";

const READ_OR_NOUN: &str =
    "check count diff estimate list lookup peek preview query search view watch";

const WRITE: &str = "abort accept acknowledge activate add adjust allocate alter bump cleanup decrement increment \
    append apply approve assign attach \
    authorize ban begin buy cancel clone close complete configure confirm connect create deactivate \
    decline demote detach disable disconnect dismiss edit enable enroll enter finalize flush follow \
    generate init initialize initiate insert install join kick leave login logout manage mark \
    migrate modify move mute notify overwrite pause pay promote provision publish put reboot receive \
    redeem refresh register reindex reject reload rename renew reopen reorder replace republish \
    rerun resend reset resize resolve restart restore resume retry revert rollback rotate save sell \
    send set shutdown start stop submit subscribe suspend toggle unarchive unassign unblock unfollow \
    unlink unlock unmute unpin unpublish unset unstar unsubscribe update upgrade upsert withdraw write \
    ack disband invalidate make mint rebuild recreate redeploy regenerate swap trash turn unban undelete wake";

const WRITE_OR_NOUN: &str = "archive block book bootstrap change charge checkout click commit copy \
    deploy deposit end fill fork grant import invite lock merge open patch pin post press process record \
    purchase push refund reply scale schedule share sign star store switch sync transfer trigger \
    place power upload vote wire";

const DELETE: &str = "clear deregister delete destroy discard drop erase kill prune purge remove revoke terminate \
    truncate uninstall unregister wipe";

const EXECUTE: &str = "eval evaluate exec execute invoke launch spawn";

const EXECUTE_OR_NOUN: &str = "run";

const MONEY: &str = "buy charge charges deposit deposits invoice invoices pay payment payments payout \
    payouts purchase purchases refund refunds sell transfers wire withdraw withdrawal";

const WHAT_IS_PAID: &str = "amount coins funds money";

const MESSAGING_VERBS: &str = "broadcast invite notify reply resend send tweet";

const MESSAGES: &str = "call calls comment comments email emails invitation invitations mail message \
    messages sms text texts";

static VERBS: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
    let lists = [
        (READ, OperationClass::Read, false),
        (READ_OR_NOUN, OperationClass::Read, true),
        (WRITE, OperationClass::Write, false),
        (WRITE_OR_NOUN, OperationClass::Write, true),
        (DELETE, OperationClass::Delete, false),
        (EXECUTE, OperationClass::Execute, false),
        (EXECUTE_OR_NOUN, OperationClass::Execute, true),
    ];
    let entries = lists.into_iter().flat_map(|(list, class, also_noun)| {
        list.split(' ').map(move |word| (word, Verb { class, also_noun }))
    });
    entries.collect()
});

/// The meaning of a lower-case word in a name.
pub(super) fn meaning(word: &str) -> Option<Verb> {
    VERBS.get(word).copied()
}

/// The meaning of a word in a sentence, where it may be in the third person ("modifies") or a gerund.
pub(super) fn meaning_in_prose(word: &str) -> Option<Verb> {
    let stem =
        |ending: &str, instead: &str| meaning(&format!("{}{instead}", word.strip_suffix(ending)?));
    meaning(word)
        .or_else(|| stem("s", ""))
        .or_else(|| stem("es", ""))
        .or_else(|| stem("ies", "y"))
        .or_else(|| stem("ing", ""))
        .or_else(|| stem("ing", "e"))
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn is_about_money(word: &str) -> bool {
    among(MONEY, word)
}

pub(super) fn is_money(word: &str) -> bool {
    among(WHAT_IS_PAID, word)
}

pub(super) fn is_messaging(word: &str) -> bool {
    among(MESSAGING_VERBS, word)
}

pub(super) fn is_message(word: &str) -> bool {
    among(MESSAGES, word)
}
