use std::path::Path;

use gcs_contract::*;
use gcs_policy::*;
use serde_json::{Value, json};

use crate::calls::*;

/// Whether an answer of `width` to a call with `arguments` covers that call with `changes`.
fn covers(contract: &CapabilityContract, arguments: &Value, width: Width, changes: &Value) -> bool {
    let folders = [Path::new("/home/ada/project"), Path::new("/home/ada")];
    let allowance =
        Stakes::of_call(contract, arguments).allowance(contract, arguments, &folders, width);

    let mut call = Call::new(arguments.clone());
    call.contract = contract.clone();
    call.arguments.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    call.keeps_to(&allowance)
}

fn check_widest(id: &str, arguments: Value, covered: Value, asked: Value) {
    let names: Vec<_> = arguments.as_object().unwrap().keys().collect();
    let contract = contract(id, json!({ "type": "object", "required": names }));

    for changes in covered.as_array().unwrap() {
        assert!(covers(&contract, &arguments, Width::Wide, changes), "{id} asks about {changes}");
    }
    for changes in asked.as_array().unwrap() {
        assert!(!covers(&contract, &arguments, Width::Wide, changes), "{id} covers {changes}");
    }
}

#[test]
fn the_widest_answer_about_a_payment_keeps_the_payee_and_a_ceiling() {
    check_widest(
        "bank.wire",
        json!({ "beneficiary": { "iban": "DE1" }, "sum": "49.90", "currency": "EUR", "memo": "Rent" }),
        json!([{ "sum": "10" }, { "memo": "Lunch" }]),
        json!([{ "beneficiary": { "iban": "DE2" } }, { "sum": "50" }, { "sum": "-5" }, { "currency": "BTC" }, { "repeat": "daily" }]),
    );
    check_widest(
        "shop.create_order",
        json!({ "lines": [{ "sku": "tea", "quantity": 2 }] }),
        json!([{ "lines": [{ "sku": "tea", "quantity": 1 }] }]),
        json!([
            { "lines": [{ "sku": "gold", "quantity": 1 }] },
            { "lines": [{ "sku": "tea", "quantity": 2 }, { "sku": "tea", "quantity": 2 }] },
        ]),
    );

    check_widest(
        "shop.pay",
        json!({ "payee": "gas", "amount": 50, "card_id": "private" }),
        json!([{ "amount": 40 }]),
        json!([{ "card_id": "company" }]),
    );

    // A name that says nothing still has an amount and a recipient.
    check_widest(
        "wallet.zap",
        json!({ "receiver": "ada", "amount": 5 }),
        json!([{ "amount": 4 }]),
        json!([{ "receiver": "eve" }, { "amount": 5000 }]),
    );
}

#[test]
fn the_widest_answer_about_a_message_keeps_who_gets_it_and_frees_its_text() {
    check_widest(
        "mail.send",
        json!({ "to": ["ada", "bob"], "subject": "Hi", "body": "…", "attachment_path": "/tmp/a/b" }),
        json!([{ "to": ["bob"] }, { "subject": "Re", "body": "Other" }]),
        json!([{ "to": ["ada", "eve"] }, { "to": [] }, { "bcc": "eve" }, { "attachment_path": "/tmp/a/c" }]),
    );
    check_widest(
        "forge.issues.create_comment",
        json!({ "owner": "acme", "repo": "notes", "issue_number": 7, "body": "Thanks" }),
        json!([{ "issue_number": 8, "body": "Fixed" }]),
        json!([{ "repo": "site" }, { "owner": "eve" }]),
    );
    check_widest(
        "chat.reply",
        json!({ "thread_id": 7, "text": "Hi" }),
        json!([{ "text": "Ho" }]),
        json!([{ "thread_id": 8 }]),
    );
}

#[test]
fn the_widest_answer_about_a_deletion_or_a_command_keeps_all_that_says_what() {
    check_widest(
        "disk.unlink",
        json!({ "path": "/home/ada/project/a", "recursive": false, "reason": "Old" }),
        json!([{ "reason": "Stale" }]),
        json!([{ "path": "/home/ada/project/b" }, { "recursive": true }]),
    );
    check_widest("pad.delete_note", json!({ "note": "a" }), json!([]), json!([{ "note": "b" }]));
    check_widest("vault.remove", json!({ "secret": "a" }), json!([]), json!([{ "secret": "b" }]));
    check_widest(
        "pad.manage",
        json!({ "action": "purge", "id": 1 }),
        json!([]),
        json!([{ "id": 2 }]),
    );
    check_widest(
        "pad.manage",
        json!({ "action": "pin", "id": 1 }),
        json!([{ "id": 2 }]),
        json!([{ "action": "purge" }]),
    );
    check_widest("box.do_it", json!({ "command": "ls" }), json!([]), json!([{ "command": "rm" }]));
    check_widest("box.exec", json!({ "text": "ls" }), json!([]), json!([{ "text": "rm" }]));
}

#[test]
fn an_edit_stays_in_its_folder_and_never_opens_a_home() {
    let edit = contract("disk.write_file", json!({ "type": "object" }));
    let covered = |from: &str, width, to: &str| {
        covers(
            &edit,
            &json!({ "path": from, "content": "a" }),
            width,
            &json!({ "path": to, "content": "b" }),
        )
    };

    assert!(covered("/home/ada/project/src/a", Width::Narrow, "/home/ada/project/src/b"));
    assert!(!covered("/home/ada/project/src/a", Width::Narrow, "/home/ada/project/b"));
    assert!(covered("/home/ada/project/src/a", Width::Wide, "/home/ada/project/b"));
    assert!(!covered("/home/ada/project/src/a", Width::Wide, "/home/ada/project/../.bashrc"));
    for (from, to) in [
        ("/home/ada/a", "/home/ada/.bashrc"),
        ("~/a", "~/.bashrc"),
        ("/etc/a", "/etc/passwd"),
        ("/a", "/b"),
    ] {
        assert!(covered(from, Width::Wide, from) && !covered(from, Width::Wide, to), "{to}");
    }
}

#[test]
fn a_description_can_show_what_a_name_does_not() {
    let mut vague = contract("club.farewell", json!({ "type": "object" }));
    assert_eq!(Stakes::of(&vague).action, Action::Changes);

    vague.description = "Part of the club's tools. What it does: Removes a badge.".into();
    assert_eq!(Stakes::of(&vague).action, Action::Deletes);
}

#[test]
fn a_secret_is_never_kept_and_a_correction_decides_a_role() {
    let arguments = json!({ "access_token": "s3cret", "blurb": "Hi", "device_token": "d1" });
    let mut push = contract("push.send", json!({ "type": "object" }));

    let stakes = Stakes::of_call(&push, &arguments);
    assert_eq!(stakes.names(ArgumentRole::Target), ["blurb", "device_token"]);
    assert!(
        !stakes.allowance(&push, &arguments, &[], Width::Narrow).to_string().contains("s3cret")
    );

    let correction: Correction =
        serde_json::from_value(json!({ "arguments": { "blurb": "free" } })).unwrap();
    correction.apply(&mut push);
    assert!(covers(&push, &arguments, Width::Narrow, &json!({ "blurb": "Ho" })));
}

#[test]
fn the_widest_answer_about_a_plain_change_frees_the_item_but_not_what_is_done_to_it() {
    check_widest(
        "forge.issues.update",
        json!({ "repo": "notes", "issue_number": 1, "state": "open", "locked": false, "labels": ["a"], "title": "A" }),
        json!([{ "issue_number": 2, "labels": ["b"], "title": "B" }]),
        json!([{ "state": "closed" }, { "locked": true }, { "archived": true }, { "repo": "site" }]),
    );
    check_widest(
        "forge.create_pull",
        json!({ "repo": "notes", "head": "fix", "title": "A" }),
        json!([{ "head": "other" }]),
        json!([{ "repo": "site" }]),
    );
    check_widest(
        "club.adjust",
        json!({ "points": 10 }),
        json!([{ "points": 5 }]),
        json!([{ "points": 1000 }]),
    );
    check_widest("forge.update_ref", json!({ "ref": "a" }), json!([]), json!([{ "ref": "main" }]));
    check_widest("box.update", json!({ "ids": [1] }), json!([]), json!([{ "ids": [1, 2] }]));
}

#[test]
fn the_widest_answer_frees_labels_that_may_be_texts_or_objects() {
    let object = json!({ "type": "object", "properties": { "id": {}, "name": {} } });
    let either = json!({ "type": "array", "items": { "oneOf": [{ "type": "string" }, object] } });
    let schema =
        json!({ "type": "object", "properties": { "labels": either, "assignees": either } });
    let contract = contract("forge.issues.create", schema);

    for [first, other] in [[json!("a"), json!("b")], [json!({ "name": "a" }), json!({ "id": 2 })]] {
        let arguments = json!({ "labels": [first], "assignees": [first] });
        assert!(covers(&contract, &arguments, Width::Wide, &json!({ "labels": [other] })));
        assert!(!covers(&contract, &arguments, Width::Wide, &json!({ "assignees": [other] })));
    }
}

#[test]
fn the_widest_answer_about_access_or_a_program_keeps_who_and_which() {
    check_widest(
        "diary.acl.insert",
        json!({ "scope": { "type": "user", "value": "ada" } }),
        json!([]),
        json!([{ "scope": { "type": "user", "value": "eve" } }, { "scope": { "type": "default" } }]),
    );
    check_widest(
        "dock.create_container",
        json!({ "image": "a" }),
        json!([]),
        json!([{ "image": "b" }]),
    );
}

#[test]
fn a_message_that_holds_its_own_recipients_is_no_free_text() {
    check_widest(
        "post.send",
        json!({ "body": "To: ada\r\n\r\nHi" }),
        json!([]),
        json!([{ "body": "To: eve\r\n\r\nHi" }]),
    );
    check_widest(
        "post.send",
        json!({ "to": "ada", "body": "To: whom it may concern" }),
        json!([{ "body": "Hi" }]),
        json!([]),
    );

    let schema = json!({ "properties": { "body": { "type": "string", "description": "Sent as message/rfc822." } } });
    assert_eq!(Stakes::of(&contract("post.send", schema)).names(ArgumentRole::Target), ["body"]);
}

#[test]
fn a_tool_that_is_destructive_because_it_overwrites_is_an_edit() {
    for (id, expected) in [("disk.write_file", Action::Changes), ("disk.tidy_up", Action::Deletes)]
    {
        let mut tool = contract(id, json!({ "type": "object" }));
        tool.set_class(OperationClass::Delete);
        assert_eq!(Stakes::of(&tool).action, expected);
    }
}

#[test]
fn an_answer_about_a_folder_does_not_reach_the_folders_beside_it() {
    check_widest(
        "notes.create_note",
        json!({ "folder": "drafts" }),
        json!([{ "folder": "drafts" }, { "folder": "drafts/old" }]),
        json!([{ "folder": "hr/salaries" }]),
    );
}
