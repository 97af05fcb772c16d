use gcs_contract::*;
use gcs_policy::*;
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::calls::*;

/// Few names and values, so that bounds and calls often meet.
const NAMES: [&str; 5] = ["to", "amount", "path", "body", "x"];
const PATHS: [&str; 6] = ["to", "amount", "path", "body", "/x/to", "/x/amount"];

fn scalar() -> impl Strategy<Value = Value> {
    select(vec![
        json!(1),
        json!(9),
        json!("a"),
        json!("p/a"),
        json!("p/../a"),
        json!(null),
        json!(true),
    ])
}

fn arguments() -> impl Strategy<Value = Value> {
    let member = scalar().prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(select(&NAMES[..]), inner, 0..3).prop_map(|members| json!(members)),
        ]
    });
    btree_map(select(&NAMES[..]), member, 0..3).prop_map(|members| json!(members))
}

fn terms() -> impl Strategy<Value = Value> {
    let bound = prop_oneof![
        scalar().prop_map(|value| json!({ "equals": value })),
        (vec(scalar(), 1..4), any::<bool>())
            .prop_map(|(values, optional)| json!({ "one_of": values, "optional": optional })),
        Just(json!({ "max": 5, "optional": true })),
        Just(json!({ "under": "p", "optional": true })),
        Just(json!({ "max_length": 1 })),
    ];
    let allowance = (
        select(vec!["*", "shop.*", "shop.act", "shop.other"]),
        btree_map(select(&PATHS[..]), bound, 0..2),
        btree_set(select(&PATHS[..]), 0..4),
        option::of(any::<bool>()),
    )
        .prop_map(|(capability, arguments, free, others)| {
            json!({ "capability": capability, "arguments": arguments, "free": free, "other_arguments": others })
        });
    let flows = select(vec![
        json!(null),
        json!([]),
        json!([{ "to": "model" }]),
        json!([{ "to": "model" }]),
    ]);
    let end = select(vec![json!(null), json!(2000), json!(2000), json!(500)]);

    (vec(allowance, 1..3), flows, end).prop_map(|(allowances, flows, end)| {
        json!({ "allowances": allowances, "flows": flows, "expires_at_ms": end })
    })
}

/// Runs `property`, which says whether its case tested anything, and checks that enough did.
fn check<T: std::fmt::Debug>(cases: impl Strategy<Value = T>, property: impl Fn(T) -> bool) {
    let config = Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(19),
        failure_persistence: None,
        ..Config::default()
    };
    let telling = std::cell::Cell::new(0);

    let counted = |case| {
        telling.set(telling.get() + usize::from(property(case)));
        Ok(())
    };
    TestRunner::new(config).run(&cases, counted).unwrap();
    assert!(telling.get() > 200, "only {} cases tested anything", telling.get());
}

#[test]
fn a_derived_mandate_never_admits_what_its_parent_refuses() {
    check(
        (terms(), terms(), any::<bool>(), arguments()),
        |(parent, child, is_signed, arguments)| {
            let parent = signed(parent);
            let child = if is_signed { signed(child) } else { fence(child) };
            let flow = Flow::new("mail".parse().unwrap(), FlowDestination::model());
            let mut call = Call::new(arguments);
            call.flows = vec![flow.clone()];

            let mut is_child_wider = false;
            for asked in [Use::Fence, Use::ConsentToCall, Use::ConsentToFlow(&flow)] {
                if !call.is_admitted(&[&parent], asked) {
                    assert!(!call.is_admitted(&[&child, &parent], asked));
                    is_child_wider |= call.is_admitted(&[&child], asked);
                }
            }
            is_child_wider
        },
    );
}

/// `arguments` with a `bcc` in each of its objects in turn, at any depth.
fn with_extra(arguments: &Value) -> Vec<Value> {
    let mut variants = Vec::new();
    match arguments {
        Value::Object(members) => {
            let mut own = arguments.clone();
            own["bcc"] = json!("eve");
            variants.push(own);

            for (name, member) in members {
                for changed in with_extra(member) {
                    let mut variant = arguments.clone();
                    variant[name] = changed;
                    variants.push(variant);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                for changed in with_extra(item) {
                    let mut variant = arguments.clone();
                    variant[index] = changed;
                    variants.push(variant);
                }
            }
        }
        _ => {}
    }
    variants
}

#[test]
fn an_argument_that_no_bound_names_is_refused_unless_the_mandate_says_so_in_words() {
    check((terms(), arguments()), |(terms, arguments)| {
        let allowance = fence(terms).terms.allowances.remove(0);
        if !Call::new(arguments.clone()).keeps_to(&allowance) {
            return false;
        }

        // The first variant has the extra argument at the top, where no free one can hold it.
        let words = allowance.to_string();
        let is_said = words.contains("any other arguments") || words.contains("with any arguments");
        assert_eq!(
            Call::new(with_extra(&arguments).remove(0)).keeps_to(&allowance),
            is_said,
            "{words}"
        );
        !is_said
    });
}

#[test]
fn an_answer_covers_its_own_call_and_no_further_recipient_at_any_depth() {
    let ids = select(vec!["shop.send", "shop.pay", "shop.delete", "shop.update"]);

    check((ids, arguments(), any::<bool>()), |(id, arguments, is_wide)| {
        let contract = contract(id, json!({ "type": "object" }));
        let width = if is_wide { Width::Wide } else { Width::Narrow };
        let stakes = Stakes::of_call(&contract, &arguments);
        let allowance = stakes.allowance(&contract, &arguments, &[], width);
        let keeps_to = |arguments: Value| {
            let mut call = Call::new(arguments);
            call.contract = contract.clone();
            call.keeps_to(&allowance)
        };

        assert!(keeps_to(arguments.clone()), "{allowance}");
        let variants = with_extra(&arguments);
        for variant in &variants {
            assert!(!keeps_to(variant.clone()), "{variant} keeps to {allowance}");
        }
        variants.len() > 1
    });
}

#[test]
fn a_shortlist_has_every_mandate_that_would_answer() {
    check((vec(terms(), 1..12), arguments(), any::<bool>()), |(all, arguments, is_flow)| {
        let mandates: Vec<_> = all.into_iter().map(signed).collect();
        let call = Call::new(arguments);
        let flow = Flow::new("mail".parse().unwrap(), FlowDestination::model());
        let flow = is_flow.then_some(&flow);

        let shortlist = Shortlist::new(mandates.iter(), &call.caller, &call.contract, flow);
        let listed = shortlist.positions_for(&call.arguments);
        let asked = flow.map_or(Use::ConsentToCall, Use::ConsentToFlow);
        let answering = (0..mandates.len()).filter(|at| call.is_admitted(&[&mandates[*at]], asked));

        let answering: Vec<_> = answering.collect();
        assert!(answering.iter().all(|at| listed.contains(at)), "{answering:?}, {listed:?}");
        !answering.is_empty() && listed.len() < mandates.len()
    });
}
