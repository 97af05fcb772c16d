use gcs_contract::OperationClass::{Read, Write};
use gcs_contract::PrivacyScope::{LocalOnly, Public, Shared, TenantPrivate, UserPrivate};
use gcs_contract::*;
use gcs_policy::{FlowFacts, FlowVerdict, judge_flows, providers_of};

const SHOP: &str = "https://shop.example";
const MAIL: &str = "https://mail.example";

/// Where the contract under test can send something.
#[derive(Clone, Copy, Debug)]
enum Network {
    Offline,
    To(&'static [&'static str]),
    Anywhere,
}
use Network::{Anywhere, Offline, To};

/// A call by `ada` through the connector `shop`.
struct Call {
    caller: Caller,
    contract: CapabilityContract,
    scope: PrivacyScope,
    held: Vec<Label>,
    deposited: Vec<Label>,
}

impl Call {
    /// A call from a local model to a public provider, in a session that has read nothing.
    fn new(class: OperationClass, network: Network) -> Self {
        let connector = ConnectorRecord::new("shop".parse().unwrap(), "native".parse().unwrap());
        let mut contract = CapabilityContract::new(&connector, "shop.act".parse().unwrap(), class);
        match network {
            Offline => {}
            To(urls) => {
                for url in urls {
                    contract.use_destination(Destination::parse(url).unwrap());
                }
            }
            Anywhere => contract.use_network(NetworkAccess::Unrestricted),
        }

        let caller = Caller::new("ada").with_model(ModelLocation::Local);
        Self { caller, contract, scope: Public, held: Vec::new(), deposited: Vec::new() }
    }

    fn judge(&self) -> FlowVerdict {
        judge_flows(&FlowFacts {
            is_sealed: false,
            caller: &self.caller,
            contract: &self.contract,
            identity: account(),
            scope: self.scope,
            held: &self.held,
            deposited: &self.deposited,
        })
    }

    /// The flows that the call opens, each as `source -> destination`.
    fn flows(&self) -> Vec<String> {
        let describe = |flow: &Flow| format!("{} -> {}", flow.source, flow.destination);
        self.judge().flows.iter().map(describe).collect()
    }
}

/// The identity with which every call is made.
fn account() -> Digest {
    Digest::sha256(b"account")
}

fn label(source: &str, scope: PrivacyScope, owner: &str) -> Label {
    Label::new(source.parse().unwrap(), account(), Restrictions::of_scope(scope, owner))
}

/// Ada's private data, which `source` fetched from `origins`.
fn fetched(source: &str, origins: &[&str]) -> Label {
    let mut label = label(source, UserPrivate, "ada");
    label.origins = origins.iter().map(|origin| origin.parse().unwrap()).collect();
    label
}

fn sources(labels: &[Label]) -> Vec<&str> {
    labels.iter().map(|label| label.source.as_str()).collect()
}

#[test]
fn a_session_that_has_read_nothing_private_opens_no_flow() {
    for network in [Offline, To(&[SHOP]), Anywhere] {
        assert!(Call::new(Write, network).flows().is_empty(), "{network:?}");
    }
}

#[test]
fn private_data_could_flow_to_each_place_that_the_call_can_reach() {
    let table: [(Network, &[&str]); 5] = [
        (Offline, &[]),
        (To(&[SHOP]), &["notes -> https://shop.example"]),
        (
            To(&["https://shop.example/a", "https://shop.example/b"]),
            &["notes -> https://shop.example"],
        ),
        (To(&[SHOP, MAIL]), &["notes -> https://mail.example", "notes -> https://shop.example"]),
        (Anywhere, &["notes -> connector:shop"]),
    ];
    for (network, expected) in table {
        for class in [Read, Write] {
            let mut call = Call::new(class, network);
            call.held.push(label("notes", UserPrivate, "ada"));
            assert_eq!(call.flows(), expected, "{class} {network:?}");
        }
    }
}

#[test]
fn flows_are_sorted_and_listed_once() {
    let mut call = Call::new(Read, Anywhere);
    call.held = vec![fetched("notes", &[]), fetched("mail", &[MAIL]), fetched("mail", &[SHOP])];
    assert_eq!(call.flows(), ["mail -> connector:shop", "notes -> connector:shop"]);
}

#[test]
fn only_a_read_of_the_one_origin_with_the_same_identity_takes_data_back_unasked() {
    let mut of_another_account = fetched("shop", &[SHOP]);
    of_another_account.identity = Digest::sha256(b"another account");

    for (what, class, network, held, opens_a_flow) in [
        ("the same origin", Read, To(&[SHOP]), fetched("shop", &[SHOP]), false),
        ("through another connector", Read, To(&[SHOP]), fetched("mall", &[SHOP]), false),
        ("a write", Write, To(&[SHOP]), fetched("shop", &[SHOP]), true),
        ("another origin", Read, To(&[SHOP]), fetched("shop", &[MAIL]), true),
        ("another identity", Read, To(&[SHOP]), of_another_account, true),
        ("data of two origins", Read, To(&[SHOP]), fetched("shop", &[SHOP, MAIL]), true),
        ("two origins", Read, To(&[SHOP, MAIL]), fetched("shop", &[SHOP, MAIL]), true),
        ("any address", Read, Anywhere, fetched("shop", &["connector:shop"]), true),
    ] {
        let mut call = Call::new(class, network);
        call.held.push(held);
        assert_eq!(!call.flows().is_empty(), opens_a_flow, "{what}");
    }
}

#[test]
fn a_local_only_result_flows_to_any_model_that_is_not_on_this_device() {
    let table: [(PrivacyScope, ModelLocation, &[&str]); 4] = [
        (LocalOnly, ModelLocation::Local, &[]),
        (LocalOnly, ModelLocation::PrivateNode, &["shop -> model"]),
        (LocalOnly, ModelLocation::Remote, &["shop -> model"]),
        (UserPrivate, ModelLocation::Remote, &[]),
    ];
    for (scope, model, expected) in table {
        let mut call = Call::new(Read, Offline);
        call.scope = scope;
        call.caller.model_location = model;
        assert_eq!(call.flows(), expected, "{scope} {model}");
    }
}

#[test]
fn local_only_data_flows_to_a_remote_model_from_a_provider_that_was_given_it() {
    for (owner, expected) in [("ada", "notes -> model"), ("bob", "shop -> model")] {
        let mut call = Call::new(Read, To(&[SHOP]));
        call.caller.model_location = ModelLocation::Remote;
        call.deposited.push(label("notes", LocalOnly, owner));
        assert_eq!(call.flows(), [expected], "{owner}");
    }
}

#[test]
fn only_a_private_result_is_labelled_and_its_label_says_where_it_came_from() {
    let mut call = Call::new(Write, To(&[SHOP]));
    call.contract.data_classes_read.insert("catalog".parse().unwrap());
    call.contract.data_classes_written.insert("orders".parse().unwrap());
    for scope in [Public, Shared] {
        call.scope = scope;
        assert_eq!(call.judge().result_labels, [], "{scope}");
    }

    call.scope = UserPrivate;
    let mut expected = fetched("shop", &[SHOP]);
    expected.data_classes = ["catalog", "orders"].map(|name| name.parse().unwrap()).into();
    assert_eq!(call.judge().result_labels, [expected]);
}

#[test]
fn a_provider_that_was_given_private_data_returns_private_results() {
    let mut ownerless = label("shop", LocalOnly, "ada");
    ownerless.restrictions.owner = None;

    // The provider's own scope and what it was given, then the result's scope and its labels'
    // sources.
    let table: [(PrivacyScope, Label, PrivacyScope, &[&str]); 8] = [
        // The caller's own data keeps its label, so the provider's need be no stricter than
        // private.
        (Public, label("notes", LocalOnly, "ada"), UserPrivate, &["shop", "notes"]),
        (TenantPrivate, label("notes", UserPrivate, "ada"), UserPrivate, &["shop", "notes"]),
        // Anybody else's counts as the provider's.
        (Public, label("notes", LocalOnly, "bob"), LocalOnly, &["shop"]),
        (Public, label("notes", TenantPrivate, "bob"), UserPrivate, &["shop"]),
        // A private provider's own data adds nothing to its label.
        (TenantPrivate, label("shop", UserPrivate, "ada"), TenantPrivate, &["shop"]),
        (TenantPrivate, label("shop", UserPrivate, "bob"), TenantPrivate, &["shop"]),
        // That does not hold for a public provider, or for data with no known owner.
        (Public, label("shop", UserPrivate, "ada"), UserPrivate, &["shop", "shop"]),
        (TenantPrivate, ownerless, LocalOnly, &["shop"]),
    ];
    for (provider_scope, deposit, scope, labelled) in table {
        let mut call = Call::new(Read, To(&[SHOP]));
        call.scope = provider_scope;
        call.deposited.push(deposit.clone());

        let verdict = call.judge();
        assert_eq!(verdict.scope, scope, "{provider_scope} {deposit:?}");
        assert_eq!(sources(&verdict.result_labels), labelled, "{provider_scope} {deposit:?}");
    }
}

#[test]
fn data_that_is_read_back_takes_the_origin_of_the_provider_that_held_it() {
    let mut deposit = fetched("mail", &[MAIL]);
    deposit.identity = Digest::sha256(b"mail account");

    for (network, expected) in [(To(&[SHOP]), fetched("mail", &[SHOP])), (Offline, deposit.clone())]
    {
        let mut call = Call::new(Read, network);
        call.deposited.push(deposit.clone());
        assert_eq!(call.judge().result_labels[1], expected, "{network:?}");
    }
}

#[test]
fn a_mutation_leaves_what_the_session_has_read_with_its_provider() {
    let table: [(OperationClass, Network, PrivacyScope, &[&str]); 5] = [
        (Read, To(&[SHOP]), UserPrivate, &[]),
        (Write, To(&[SHOP]), UserPrivate, &["notes", "shop"]),
        (Write, Offline, Public, &["notes", "shop"]),
        // What only a private connector can read back is covered by that connector's own label.
        (Write, Offline, UserPrivate, &["notes"]),
        (Write, Anywhere, UserPrivate, &["notes"]),
    ];
    for (class, network, scope, expected) in table {
        let mut call = Call::new(class, network);
        call.scope = scope;
        call.held = vec![label("notes", UserPrivate, "ada"), label("shop", UserPrivate, "ada")];
        assert_eq!(sources(&call.judge().deposits), expected, "{class} {network:?} {scope}");
    }
}

#[test]
fn what_a_remote_model_writes_is_no_longer_local_only() {
    for (model, held, deposited) in [
        (ModelLocation::Local, LocalOnly, LocalOnly),
        (ModelLocation::Remote, LocalOnly, UserPrivate),
        (ModelLocation::Remote, TenantPrivate, TenantPrivate),
    ] {
        let mut call = Call::new(Write, Offline);
        call.caller.model_location = model;
        call.held.push(label("notes", held, "ada"));
        assert_eq!(call.judge().deposits, [label("notes", deposited, "ada")], "{model} {held}");
    }
}

#[test]
fn the_providers_of_a_contract_are_its_origins_or_else_its_connector() {
    let table: [(Network, &[&str]); 3] = [
        (To(&["https://shop.example/v1", MAIL]), &[MAIL, SHOP]),
        (Offline, &["connector:shop"]),
        (Anywhere, &["connector:shop"]),
    ];
    for (network, expected) in table {
        let providers = providers_of(&Call::new(Write, network).contract);
        assert_eq!(Vec::from_iter(providers), expected, "{network:?}");
    }
}
