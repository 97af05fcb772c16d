//! The rule for private data, checked against a model that follows the data itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gcs_contract::*;
use gcs_intermediary::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::fixtures::*;

const CONNECTORS: usize = 5;
const ORIGINS: [&str; 3] = ["https://a.test", "https://b.test", "http://127.0.0.1:9"];

/// An origin, and the credential that is used there.
type Account = (usize, Option<u8>);

#[derive(Clone, Debug)]
struct Shape {
    /// Indices into `ORIGINS`. With none, its data is on this machine.
    origins: BTreeSet<usize>,
    reaches_anywhere: bool,
    credential: Option<u8>,
    writes: bool,
}

#[derive(Clone, Debug)]
enum Action {
    /// With what a person answers, if they are asked and say yes.
    Call {
        session: usize,
        connector: usize,
        answer: Option<Lasting>,
    },
    Grant {
        source: usize,
        destination: usize,
    },
    Restart,
}

impl Shape {
    fn destinations(&self, name: &str) -> Vec<String> {
        if self.reaches_anywhere {
            return vec![format!("connector:{name}")];
        }
        self.origins.iter().map(|origin| ORIGINS[*origin].into()).collect()
    }

    /// The one account that it talks to, if there is just one.
    fn account(&self) -> Option<Account> {
        let is_one = self.origins.len() == 1 && !self.reaches_anywhere;
        Some((*self.origins.first().filter(|_| is_one)?, self.credential))
    }

    fn is_private(&self) -> bool {
        let is_on_this_machine = self.origins.is_empty() || self.origins.contains(&2);
        self.credential.is_some() || self.reaches_anywhere || is_on_this_machine
    }

    fn connector(&self, name: &str) -> Scripted {
        let class = if self.writes { OperationClass::Write } else { OperationClass::Read };
        Scripted::new(class).named(name).with(|Scripted { record, contract, .. }| {
            for origin in &self.origins {
                let destination = Destination::parse(ORIGINS[*origin]).unwrap();
                record.authority.destinations.push(destination.clone());
                contract.use_destination(destination.clone());
                if let Some(key) = self.credential {
                    let name: Name = "token".parse().unwrap();
                    let reference = CredentialReference::bearer_env(format!("KEY_{key}"));
                    record.authority.credentials.insert(name.clone(), reference);
                    contract.use_credential(name, destination);
                }
            }
            if self.reaches_anywhere {
                record.authority.unconfined = true;
                contract.use_network(NetworkAccess::Unrestricted);
            } else if self.credential.is_none() {
                contract.mark_anonymous();
            }
        })
    }
}

/// Where each source's data really is, if every call sends all that its session knows.
#[derive(Default)]
struct Model {
    /// By session: a source, and the account from which the session had its data.
    known: BTreeMap<usize, BTreeSet<(String, Option<Account>)>>,
    /// By destination: the sources whose data was written there.
    written: BTreeMap<String, BTreeSet<String>>,
}

impl Model {
    /// Returns where a call that ran took whose data, other than back to the account that gave it.
    fn run(&mut self, session: usize, name: &str, shape: &Shape) -> BTreeSet<(String, String)> {
        let (known, mut taken) = (self.known.entry(session).or_default(), BTreeSet::new());
        for destination in shape.destinations(name) {
            for (source, account) in known.iter() {
                if shape.writes || account.is_none() || *account != shape.account() {
                    taken.insert((source.clone(), destination.clone()));
                }
            }
        }
        for destination in shape.destinations(name) {
            let there = self.written.entry(destination).or_default();
            there.extend(known.iter().filter(|_| shape.writes).map(|(source, _)| source.clone()));
            known.extend(there.iter().map(|source| (source.clone(), shape.account())));
        }
        known.extend(shape.is_private().then(|| (name.to_owned(), shape.account())));
        taken
    }
}

fn name_of(connector: usize) -> String {
    format!("c{connector}")
}

async fn start(store: &Arc<MemoryStore>, connectors: &[Scripted]) -> Lab {
    let lab = Lab::new(node(store).danger_without_builtin_detector());
    for connector in connectors {
        lab.admin.add_connector(connector.clone()).await.unwrap();
    }
    lab.approve_all().await;
    lab
}

async fn play(shapes: Vec<Shape>, actions: Vec<Action>) {
    let connectors: Vec<_> =
        shapes.iter().enumerate().map(|(at, shape)| shape.connector(&name_of(at))).collect();
    let store = Arc::new(MemoryStore::new());
    let mut lab = start(&store, &connectors).await;
    let mut model = Model::default();
    // A session, or all of them; a source and a destination.
    let mut standing = BTreeSet::<(Option<usize>, (String, String))>::new();

    for action in actions {
        match action {
            Action::Restart => lab = start(&store, &connectors).await,
            Action::Grant { source, destination } => {
                let mut terms = GrantTerms::default();
                terms.source = Some(name_of(source).parse().unwrap());
                terms.destination = Some(ORIGINS[destination].parse().unwrap());
                lab.admin.grants().give(&[], terms, &owner()).await.unwrap();
                standing.insert((None, (name_of(source), ORIGINS[destination].into())));
            }
            Action::Call { session, connector, answer } => {
                let name = name_of(connector);
                let proposal = ToolProposal::new(format!("{ID}@{name}"), json!({}));
                let request = CallRequest::new(agent().in_session(session.to_string()), proposal);
                let mut outcome = lab.send(request.clone()).await;

                let mut once = BTreeSet::new();
                if let (CallStatus::ApprovalPending, Some(lasts)) = (outcome.status, answer) {
                    let id = outcome.approval_id.unwrap();
                    let yes = Answer::allow("owner").lasting(lasts);
                    let shown = lab.admin.answer(&id, &yes).await.unwrap();
                    let asked_in = shown.caller.session.unwrap().parse().ok();
                    for flow in shown.dry_run.flows {
                        let pair = (flow.source.to_string(), flow.destination.to_string());
                        match lasts {
                            Lasting::Always => standing.insert((None, pair.clone())),
                            Lasting::Session => standing.insert((asked_in, pair.clone())),
                            _ => false,
                        };
                        once.insert(pair);
                    }
                    outcome = lab.send(request).await;
                }
                if outcome.status == CallStatus::ApprovalPending {
                    continue;
                }

                assert_eq!(ending(&outcome), "completed");
                for pair in model.run(session, &name, &shapes[connector]) {
                    let stands = |within| standing.contains(&(within, pair.clone()));
                    assert!(
                        once.contains(&pair) || stands(None) || stands(Some(session)),
                        "{pair:?}"
                    );
                }
            }
        }
    }
}

fn shape() -> impl Strategy<Value = Shape> {
    let origins =
        prop_oneof![1 => vec(0..3_usize, 0), 4 => vec(0..3_usize, 1), 1 => vec(0..3_usize, 2)];
    let credential = proptest::option::of(0..2_u8);
    (origins, proptest::bool::weighted(0.1), credential, any::<bool>()).prop_map(
        |(origins, reaches_anywhere, credential, writes)| Shape {
            origins: origins.into_iter().filter(|_| !reaches_anywhere).collect(),
            reaches_anywhere,
            credential,
            writes,
        },
    )
}

fn action() -> impl Strategy<Value = Action> {
    let lasts = prop_oneof![4 => Just(Lasting::Once), 1 => Just(Lasting::Session), 1 => Just(Lasting::Always)];
    let call = (0..3_usize, 0..CONNECTORS, proptest::option::weighted(0.7, lasts));
    prop_oneof![
        14 => call.prop_map(|(session, connector, answer)| Action::Call { session, connector, answer }),
        1 => (0..CONNECTORS, 0..3_usize).prop_map(|(source, destination)| Action::Grant { source, destination }),
        1 => Just(Action::Restart),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_reaches_a_destination_that_a_person_has_not_allowed_for_its_source(
        shapes in vec(shape(), CONNECTORS),
        actions in vec(action(), 10..30),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(play(shapes, actions));
    }
}
