use gcs_contract::*;
use gcs_policy::{PolicyRequest, grant_covers};
use serde_json::{Value, json};

const NOW_MS: u64 = 1_000;

/// A grant and a question to put to it.
struct Case {
    grant: StandingGrant,
    caller: Caller,
    contract: CapabilityContract,
    arguments: Value,
    labels: SessionLabels,
    flow: Option<Flow>,
    lineage: &'static str,
}

/// What is special about a case, the change that makes it so, and whether the grant then covers it.
type Row = (&'static str, fn(&mut Case), bool);

/// A call that its grant covers, with no bound but the route.
fn granted_call() -> Case {
    let connector = ConnectorRecord::new("shop".parse().unwrap(), "native".parse().unwrap());
    let contract =
        CapabilityContract::new(&connector, "shop.order".parse().unwrap(), OperationClass::Write);

    let mut grant = StandingGrant::new(
        "g1".into(),
        TenantId::default(),
        "ada".into(),
        0,
        GrantTerms::default(),
    );
    grant.routes = Some([(contract.route(), "first".into())].into());

    Case {
        grant,
        caller: Caller::new("ada").in_workspace("home").in_session("chat").in_run("2"),
        contract,
        arguments: json!({ "item": "tea", "count": 2 }),
        labels: SessionLabels::default(),
        flow: None,
        lineage: "first",
    }
}

/// A flow from `mail` to the model that its grant covers.
fn granted_flow() -> Case {
    let mut case = granted_call();
    case.flow = Some(Flow::new("mail".parse().unwrap(), FlowDestination::model()));
    case.grant.terms.destination = Some(FlowDestination::model());
    case
}

/// A call whose grant pins both its arguments, and allows no others.
fn granted_exact_call() -> Case {
    let mut case = granted_call();
    pin(&mut case, "item", json!("tea"));
    pin(&mut case, "count", json!(2));
    case.grant.terms.no_other_arguments = true;
    case
}

fn pin(case: &mut Case, name: &str, value: Value) {
    case.grant.terms.arguments.insert(name.into(), value);
}

fn check(start: fn() -> Case, rows: &[Row]) {
    for (what, change, expected) in rows {
        let mut case = start();
        change(&mut case);

        let plan = Plan::exact([]);
        let mut request = PolicyRequest::new(&case.caller, &case.contract, &case.arguments, &plan);
        request.labels = &case.labels;

        let covers = grant_covers(&case.grant, &request, case.flow.as_ref(), case.lineage, NOW_MS);
        assert_eq!(covers, *expected, "{what}");
    }
}

#[test]
fn a_grant_covers_only_its_routes_and_ends_with_a_material_change() {
    check(
        granted_call,
        &[
            ("the granted route", |_| {}, true),
            ("another capability", |case| case.contract.capability_id = id("shop.pay"), false),
            ("another connector", |case| case.contract.provider.connector_id = id("mall"), false),
            ("another lineage", |case| case.lineage = "second", false),
            ("an empty list of routes", |case| case.grant.routes = Some([].into()), false),
            ("no list of routes", |case| case.grant.routes = None, false),
        ],
    );
}

#[test]
fn a_grant_covers_only_its_tenant_user_and_workspace() {
    check(
        granted_call,
        &[
            ("another tenant", |case| case.caller.tenant = id("other"), false),
            ("any user, if it names none", |case| case.caller.user = "bob".into(), true),
            ("its user", |case| case.grant.terms.user = Some("ada".into()), true),
            ("another user", |case| case.grant.terms.user = Some("bob".into()), false),
            ("its workspace", |case| case.grant.terms.workspace = Some("home".into()), true),
            ("another workspace", |case| case.grant.terms.workspace = Some("work".into()), false),
            (
                "a caller in no workspace",
                |case| {
                    case.grant.terms.workspace = Some("home".into());
                    case.caller.workspace = None;
                },
                false,
            ),
        ],
    );
}

#[test]
fn a_grant_for_a_session_covers_all_its_runs_and_one_for_a_run_only_that() {
    check(
        granted_call,
        &[
            ("its session", |case| case.grant.terms.session = Some("chat".into()), true),
            ("its run", |case| case.grant.terms.session = Some("chat/2".into()), true),
            ("another run", |case| case.grant.terms.session = Some("chat/1".into()), false),
            ("another session", |case| case.grant.terms.session = Some("talk".into()), false),
            (
                "a caller in no session",
                |case| {
                    case.grant.terms.session = Some("chat".into());
                    case.caller = Caller::new("ada");
                },
                false,
            ),
            (
                "the session of callers who name none",
                |case| {
                    case.grant.terms.session = Some(String::new());
                    case.caller = Caller::new("ada");
                },
                true,
            ),
        ],
    );
}

#[test]
fn a_grant_ends_at_the_moment_of_its_expiry() {
    check(
        granted_call,
        &[
            ("just before", |case| case.grant.terms.expires_at_ms = Some(NOW_MS + 1), true),
            ("at that moment", |case| case.grant.terms.expires_at_ms = Some(NOW_MS), false),
            ("afterwards", |case| case.grant.terms.expires_at_ms = Some(NOW_MS - 1), false),
        ],
    );
}

#[test]
fn a_grant_for_reads_covers_no_mutation() {
    let for_reads = || {
        let mut case = granted_call();
        case.grant.terms.reads_only = true;
        case
    };
    check(
        for_reads,
        &[
            ("a read", |case| case.contract.set_class(OperationClass::Read), true),
            ("a write", |case| case.contract.set_class(OperationClass::Write), false),
            ("a deletion", |case| case.contract.set_class(OperationClass::Delete), false),
            ("an execution", |case| case.contract.set_class(OperationClass::Execute), false),
        ],
    );
}

#[test]
fn a_pinned_argument_must_be_given_with_the_same_value() {
    check(
        granted_call,
        &[
            ("the same value", |case| pin(case, "item", json!("tea")), true),
            ("the same number in another spelling", |case| pin(case, "count", json!(2.0)), true),
            ("another value", |case| pin(case, "item", json!("gin")), false),
            ("another type", |case| pin(case, "count", json!("2")), false),
            ("an argument that is not given", |case| pin(case, "note", Value::Null), false),
        ],
    );
}

#[test]
fn a_grant_can_refuse_any_argument_that_it_does_not_pin() {
    check(
        granted_exact_call,
        &[
            ("exactly its arguments", |_| {}, true),
            ("one more", |case| case.arguments["gift"] = json!(true), false),
            (
                "one in place of another",
                |case| case.arguments = json!({ "item": "tea", "n": 2 }),
                false,
            ),
            ("one fewer", |case| case.arguments = json!({ "item": "tea" }), false),
        ],
    );
}

#[test]
fn a_grant_for_a_flow_covers_only_its_destination_and_source() {
    check(
        granted_flow,
        &[
            ("its destination, from any source", |_| {}, true),
            (
                "another destination",
                |case| case.grant.terms.destination = Some(id("connector:web")),
                false,
            ),
            ("its source", |case| case.grant.terms.source = Some(id("mail")), true),
            ("another source", |case| case.grant.terms.source = Some(id("notes")), false),
            ("any route, if it lists none", |case| case.grant.routes = None, true),
            (
                "a route that it does not list",
                |case| case.contract.capability_id = id("shop.pay"),
                false,
            ),
        ],
    );
}

#[test]
fn grants_for_calls_and_for_flows_do_not_stand_in_for_each_other() {
    check(
        granted_flow,
        &[
            ("the call, under a grant for a flow", |case| case.flow = None, false),
            (
                "a flow, under a grant for the call",
                |case| case.grant.terms.destination = None,
                false,
            ),
        ],
    );
    check(
        granted_call,
        &[(
            "the call, under a grant with a source",
            |case| case.grant.terms.source = Some(id("mail")),
            false,
        )],
    );
}

#[test]
fn no_grant_covers_a_flagged_session() {
    check(granted_call, &[("a call", |case| case.labels.flagged = true, false)]);
    check(granted_flow, &[("a flow", |case| case.labels.flagged = true, false)]);
}

fn id<T: std::str::FromStr<Err = Error>>(text: &str) -> T {
    text.parse().unwrap()
}
