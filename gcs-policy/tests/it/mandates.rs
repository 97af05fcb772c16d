use gcs_contract::*;
use gcs_policy::*;
use serde_json::{Value, json};

use crate::calls::*;

fn holds(bound: Value, value: Value) -> bool {
    let allowance = json!({ "capability": "*", "arguments": { "a": bound } });
    Call::new(json!({ "a": value })).is_inside(json!({ "allowances": [allowance] }))
}

fn flow(source: &str, destination: &str) -> Flow {
    Flow::new(source.parse().unwrap(), destination.parse().unwrap())
}

#[test]
fn each_kind_of_bound_admits_its_values_and_no_others() {
    let big = 9_007_199_254_740_993_u64;
    for (bound, inside, outside) in [
        (json!(1), json!([1, 1.0]), json!([2, "1", [1], null])),
        (json!(big), json!([big]), json!([big - 1])),
        (json!({ "equals": null }), json!([null]), json!([0, ""])),
        (
            json!(["a", "b"]),
            json!(["a", ["b", "a"]]),
            json!(["c", "A", ["a", "c"], [], [["a", "c"]]]),
        ),
        (json!({ "one_of": ["a"], "optional": true }), json!([[]]), json!([["c"]])),
        (
            json!({ "min": 0, "max": 50 }),
            json!([0, 50, 49.9, "49.90", "0.125", [1, 2]]),
            json!([50.01, -1, "51", "1e1", "NaN", "1.000", "1,5", " 5", true, null, [1, 51], {}]),
        ),
        (json!({ "max_length": 2 }), json!(["", "éé", [1, 2]]), json!(["abc", [1, 2, 3], 1, {}])),
    ] {
        for value in inside.as_array().unwrap() {
            assert!(holds(bound.clone(), value.clone()), "{value} is within {bound}");
        }
        for value in outside.as_array().unwrap() {
            assert!(!holds(bound.clone(), value.clone()), "{value} is outside {bound}");
        }
    }
}

#[test]
fn a_path_is_under_a_folder_however_it_is_spelt_and_never_leaves_it() {
    let rows: [(&str, &[&str], &[&str]); 5] = [
        (
            "/srv/app",
            &["/srv/app", "/srv/app/a", "/srv//app/./b/../a", "/srv/app/50%.txt"],
            &[
                "/srv/apple",
                "/srv/app/..",
                "/srv/app/../x",
                "/srv/app/..\\x",
                "/srv/app\\x",
                "/srv/app/%2e%2e/x",
                "srv/app/a",
                "/srv/app/\0",
            ],
        ),
        ("~/app/", &["~/app/a"], &["~bob/app/a", "~/app/../.ssh", "/app/a"]),
        (
            ".",
            &["a", "a/../b", "./a"],
            &["..", "a/../../b", "/a", "~/a", "$HOME/a", "C:\\a", "\\a", "file:///a"],
        ),
        ("C:\\app", &["C:\\app\\a", "C:/app/a"], &["C:\\app\\..\\a", "D:\\app\\a"]),
        (
            "https://a.test/docs",
            &["https://a.test/docs/x?y=1"],
            &[
                "https://a.test/docs/../x",
                "https://a.test.evil.test/docs",
                "https://a.test@evil.test/docs",
                "docs",
            ],
        ),
    ];
    for (place, inside, outside) in rows {
        for path in inside {
            assert!(holds(json!({ "under": place }), json!(path)), "{path} is under {place}");
        }
        for path in outside {
            assert!(!holds(json!({ "under": place }), json!(path)), "{path} is outside {place}");
        }
    }
}

#[test]
fn bounds_reach_into_objects_and_lists_and_hold_for_defaults() {
    let line = json!({ "properties": { "price": {}, "currency": { "default": "usd" } } });
    let schema = json!({
        "properties": { "lines": { "items": { "$ref": "#/$defs/line" } }, "notify": { "default": false } },
        "$defs": { "line": line },
    });
    let keeps_to = |currency: &str, arguments: Value| {
        let allowance = Allowance::new(Pattern::all())
            .with("/lines/price", Bound::between(0, 5))
            .with("/lines/currency", Bound::equals(currency));
        let mut call = Call::new(arguments);
        call.contract.input_schema = schema.clone();
        call.keeps_to(&allowance)
    };

    assert!(keeps_to(
        "usd",
        json!({ "lines": [{ "price": 1 }, { "price": 5, "currency": "usd" }] })
    ));
    assert!(keeps_to("usd", json!({ "lines": [{ "price": 1 }], "notify": false })));
    assert!(!keeps_to("eur", json!({ "lines": [{ "price": 1 }] })));
    for outside in [
        json!({ "lines": [{ "price": 1 }, { "price": 6 }] }),
        json!({ "lines": [{ "price": 1 }, {}] }),
        json!({ "lines": [{ "price": 1, "payee": "eve" }] }),
        json!({ "lines": [{ "price": 1 }], "notify": true }),
        json!({ "lines": "all" }),
        json!({}),
    ] {
        assert!(!keeps_to("usd", outside.clone()), "{outside}");
    }
}

#[test]
fn a_mandate_is_only_its_holders_and_ends_at_its_expiry() {
    let call = Call::new(json!({}));
    for (terms, expected) in [
        (json!({ "holder": { "user": "ada", "session": "chat" } }), true),
        (json!({ "holder": { "session": "chat/1" } }), true),
        (json!({ "holder": { "session": "chat/2" } }), false),
        (json!({ "holder": { "user": "bob" } }), false),
        (json!({ "holder": { "workspace": "w" } }), false),
        (json!({ "holder": { "agent": "coder" } }), false),
        (json!({ "expires_at_ms": 1001 }), true),
        (json!({ "expires_at_ms": 1000 }), false),
        (json!({ "min_reputation": 0.9 }), true),
        (json!({ "min_reputation": 0.95 }), false),
        (json!({ "allowances": [{ "capability": "shop.*@other" }] }), false),
        (json!({ "allowances": [{ "capability": "*", "reads_only": true }] }), false),
        (json!({ "allowances": [{ "capability": "*", "flows_only": true }] }), false),
    ] {
        assert_eq!(call.is_inside(terms.clone()), expected, "{terms}");
    }

    let mut foreign = fence(json!({}));
    foreign.tenant = "other".parse().unwrap();
    assert!(!call.is_admitted(&[&foreign], Use::Fence));
}

#[test]
fn destinations_bound_exact_requests_and_all_that_a_provider_could_reach() {
    let reaches = |call: &Call, places: Value| call.is_inside(json!({ "destinations": places }));

    let mut call = Call::new(json!({}));
    assert!(reaches(&call, json!([])));
    call.contract.use_network(NetworkAccess::Unrestricted);
    assert!(!reaches(&call, json!(["https://a.test"])));
    assert!(reaches(&call, json!(["connector:shop"])));

    call.plan =
        Plan::exact([Step::Http(HttpRequest::new("POST", "https://a.test/repos/acme/x?y=1"))]);
    assert!(reaches(&call, json!(["https://a.test/repos/acme"])));
    assert!(!reaches(&call, json!(["https://a.test/repos/acm"])));
}

#[test]
fn paths_bound_a_plans_files_and_a_programs_arguments_or_else_its_folders() {
    let uses = |call: &Call, place: &str| call.is_inside(json!({ "paths": [place] }));
    let name: Name = "root".parse().unwrap();
    let program = |arguments: Value| {
        let mut call = Call::new(arguments);
        call.folders.insert(name.clone(), FolderReference::new("/srv"));
        call.contract.execution.filesystem = FilesystemAccess::ApplicationScoped;
        call.contract.execution.folders.insert(FolderUse::new(name.clone(), true));
        call
    };

    assert!(uses(&program(json!({ "path": "/srv/app/a" })), "/srv/app"));
    assert!(!uses(&program(json!({ "paths": ["/srv/app/a", "/srv/b"] })), "/srv/app"));

    let mut call = program(json!({}));
    assert!(uses(&call, "/srv") && !uses(&call, "/srv/app"));
    call.contract.execution.filesystem = FilesystemAccess::Unrestricted;
    assert!(!uses(&call, "/srv"));

    call.plan = Plan::exact([Step::File(FileAccess::new(name.clone(), "app/a", FileMode::Write))]);
    assert!(uses(&call, "/srv/app") && !uses(&call, "/srv/other"));
}

#[test]
fn only_a_signed_mandate_consents_and_only_for_contracts_as_they_were() {
    let call = Call::new(json!({}));
    let pinned = |lineage: &str| {
        signed(
            json!({ "allowances": [{ "capability": "*", "contracts": { "shop.act@shop": lineage } }] }),
        )
    };

    assert!(!call.is_admitted(&[&fence(json!({}))], Use::ConsentToCall));
    assert!(call.is_admitted(&[&pinned("first")], Use::ConsentToCall));
    assert!(!call.is_admitted(&[&pinned("earlier")], Use::ConsentToCall));
    assert!(call.is_admitted(&[&pinned("earlier")], Use::Fence));

    let mut ceiling = signed(json!({}));
    ceiling.planner = Some(PublicKey::from_bytes([1; 32]));
    assert!(!call.is_admitted(&[&ceiling], Use::ConsentToCall));
    assert!(!call.is_admitted(&[&fence(json!({})), &ceiling], Use::ConsentToCall));
    assert!(call.is_admitted(&[&signed(json!({})), &ceiling], Use::ConsentToCall));
}

#[test]
fn unset_flows_bound_nothing_as_a_fence_and_allow_nothing_as_consent() {
    let mut call = Call::new(json!({}));
    let mail = flow("mail", "https://a.test");
    call.flows = vec![mail.clone()];

    for (flows, is_inside, has_consent) in [
        (json!(null), true, false),
        (json!([]), false, false),
        (json!([{ "to": "https://a.test" }]), true, true),
        (json!([{ "to": "https://a.test", "from": ["mail"] }]), true, true),
        (json!([{ "to": "https://a.test", "from": ["notes"] }]), false, false),
        (json!([{ "to": "https://a.test", "reads_only": true }]), false, false),
        (json!([{ "to": "https://b.test" }]), false, false),
    ] {
        let mandate = signed(json!({ "flows": flows }));
        assert_eq!(call.is_admitted(&[&mandate], Use::Fence), is_inside, "{flows}");
        assert_eq!(
            call.is_admitted(&[&mandate], Use::ConsentToFlow(&mail)),
            has_consent,
            "{flows}"
        );
    }
}

#[test]
fn a_flagged_session_has_only_the_consent_that_was_signed_for_one_task() {
    let mut call = Call::new(json!({}));
    call.is_flagged = true;
    let mail = flow("mail", "https://a.test");
    let task = |from: Value| {
        json!({
            "expires_at_ms": 2000,
            "allowances": [{ "capability": "*", "calls": 3 }],
            "flows": [{ "to": "https://a.test", "from": from }],
        })
    };

    assert!(call.is_admitted(&[&signed(task(json!(null)))], Use::ConsentToCall));
    assert!(call.is_admitted(&[&signed(task(json!(["mail"])))], Use::ConsentToFlow(&mail)));
    assert!(!call.is_admitted(&[&signed(task(json!(null)))], Use::ConsentToFlow(&mail)));

    // Nobody makes a standing mandate into one for a task by deriving from it.
    let standing = signed(json!({}));
    assert!(!call.is_admitted(&[&standing], Use::ConsentToCall));
    assert!(!call.is_admitted(&[&fence(task(json!(null))), &standing], Use::ConsentToCall));
}

#[test]
fn spending_takes_the_first_allowance_with_room_and_stops_at_the_cost() {
    let allowances = json!([{ "capability": "*", "calls": 1 }, { "capability": "*", "calls": 5 }]);
    let terms =
        fence(json!({ "allowances": allowances, "max_cost": { "micros": 10, "unit": "usd" } }))
            .terms;
    let mut priced = contract("shop.act", json!({}));
    priced.cost = Some(Cost::new(4, "usd".parse().unwrap()));

    let once = spend(&terms, &[0, 1], &priced, &Spent::default()).unwrap();
    assert!(spend(&terms, &[0], &priced, &once).is_err());
    let twice = spend(&terms, &[0, 1], &priced, &once).unwrap();
    assert_eq!((&twice.calls[..], twice.micros), (&[1, 1][..], 8));
    assert!(spend(&terms, &[0, 1], &priced, &twice).is_err());

    priced.cost = Some(Cost::new(1, "eur".parse().unwrap()));
    assert!(spend(&terms, &[1], &priced, &Spent::default()).is_err());
}

#[test]
fn among_mandates_that_differ_in_one_value_only_those_with_the_calls_are_matched() {
    let for_value = |value| {
        signed(json!({ "allowances": [{ "capability": "*", "arguments": { "to": value } }] }))
    };
    let mandates = [json!("ann"), json!(7), json!("bob"), json!(7.0), json!(-0.0)].map(for_value);

    let call = Call::new(Value::Null);
    let shortlist = Shortlist::new(mandates.iter(), &call.caller, &call.contract, None);
    for (arguments, positions) in [
        (json!({ "to": "bob" }), &[2][..]),
        (json!({ "to": 7 }), &[1, 3]),
        (json!({ "to": 0 }), &[4]),
        (json!({ "to": "eve" }), &[]),
        (json!({}), &[0, 1, 2, 3, 4]),
    ] {
        assert_eq!(shortlist.positions_for(&arguments), positions, "{arguments}");
    }
}
