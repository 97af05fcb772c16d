//! What English words say about an operation.

use std::collections::HashMap;
use std::sync::LazyLock;

use gcs_contract::OperationClass;

/// What a word says about an operation's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verb {
    pub(super) class: OperationClass,
    /// Whether it is as often a noun ("run", "list"), and so counts only where a verb is expected.
    pub(super) also_noun: bool,
}

impl Verb {
    pub(super) fn reads(self) -> bool {
        self.class == OperationClass::Read
    }

    pub(super) fn changes(self) -> bool {
        !self.reads()
    }

    /// Whether it changes something, and can be nothing but a verb.
    pub(super) fn plainly_changes(self) -> bool {
        self.changes() && !self.also_noun
    }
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

/// Words that settle no class, but cast doubt on a read for which the evidence is weak.
const HINTS_AT_CHANGE: &str = "download downloaded downloads fix fixes imported imports inplace \
    overwritten permanently persist persisted persists posted recorded repair repairs sent store \
    stored stores upload uploaded uploads written";

const PAYMENTS: &str = "buy charge charges deposit deposits invoice invoices pay payment payments payout \
    payouts purchase purchases refund refunds sell transfers wire withdraw withdrawal";

const ADDING: &str =
    "add append attach create fork insert invite make new post star submit subscribe";

const MONEY: &str = "amount coins funds money";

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

    let mut verbs = HashMap::new();
    for (list, class, also_noun) in lists {
        verbs.extend(list.split(' ').map(|word| (word, Verb { class, also_noun })));
    }
    verbs
});

/// The meaning of a lower-case word in a name.
pub(super) fn meaning(word: &str) -> Option<Verb> {
    VERBS.get(word).copied()
}

/// The meaning of a word in a sentence, where it may be inflected: "modifies", "deleting".
pub(super) fn meaning_in_prose(word: &str) -> Option<Verb> {
    let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ing", ""), ("ing", "e")];
    endings.into_iter().find_map(|(ending, replacement)| {
        let stem = word.strip_suffix(ending)?;
        meaning(&format!("{stem}{replacement}"))
    })
}

/// The meaning of a regular past participle: "saved", "modified", "dropped".
pub(super) fn meaning_of_participle(word: &str) -> Option<Verb> {
    let stem = word.strip_suffix("ed")?;

    let mut shortened = stem.to_owned();
    let last = shortened.pop()?;
    let respelt = match last {
        'i' => format!("{shortened}y"),
        _ if shortened.ends_with(last) => shortened,
        _ => format!("{stem}e"),
    };
    meaning(stem).or_else(|| meaning(&respelt))
}

/// Whether the word often goes with a change, though it is no verb that settles a class.
pub(super) fn hints_at_change(word: &str) -> bool {
    is_listed(HINTS_AT_CHANGE, word)
}

/// Whether `word` is in a list whose words are parted by spaces.
pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether the word names a payment, or the making of one.
pub(super) fn is_payment(word: &str) -> bool {
    is_listed(PAYMENTS, word)
}

/// Whether the word names what is paid.
pub(super) fn is_money(word: &str) -> bool {
    is_listed(MONEY, word)
}

/// Whether the word is a verb for sending a message.
pub(super) fn is_messaging(word: &str) -> bool {
    is_listed(MESSAGING_VERBS, word)
}

/// Whether the word names a kind of message.
pub(super) fn is_message(word: &str) -> bool {
    is_listed(MESSAGES, word)
}

/// Whether `word` is a verb for making something new.
pub(super) fn is_adding(word: &str) -> bool {
    is_listed(ADDING, word)
}
