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
    /// With the choice that a person makes, if they are asked and say yes.
    Call {
        session: usize,
        connector: usize,
        answer: Option<usize>,
    },
    /// A model asks for calls of two connectors, and a person agrees.
    RequestMandate {
        session: usize,
        connectors: [usize; 2],
    },
    /// A person lets a provider receive any private data.
    TrustProvider {
        connector: usize,
    },
    /// A session hands a fence to another, and tells it all that it knows.
    Delegate {
        from: usize,
        to: usize,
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
    let mut standing = Vec::new();

    for action in actions {
        match action {
            Action::Restart => lab = start(&store, &connectors).await,
            Action::Grant { source, destination } => {
                let flow = FlowAllowance::to(ORIGINS[destination].parse().unwrap());
                let flow = flow.only_from([name_of(source).parse().unwrap()]);
                standing.extend(consents(&lab.grant_flow(flow).await.terms));
            }
            Action::TrustProvider { connector } => {
                let (id, agent) = (name_of(connector).parse().unwrap(), Reviewer::user("agent"));
                let trusted = lab.admin.mandates().trust_provider(&id, &[], &agent).await;

                assert_eq!(trusted.is_ok(), !shapes[connector].origins.is_empty());
                standing.extend(trusted.iter().flat_map(|mandate| consents(&mandate.terms)));
            }
            Action::RequestMandate { session, connectors } => {
                let allow = connectors
                    .map(|at| json!({ "tool": format!("{ID}@{}", name_of(at)), "calls": 2 }));
                let proposal = ToolProposal::new(
                    "request_mandate",
                    json!({ "purpose": "A task", "allow": allow }),
                );
                let pending =
                    lab.send(CallRequest::new(in_session(session), proposal.clone())).await;

                let shown =
                    lab.admin.answer(&pending.approval_id.unwrap(), &Answer::allow("owner")).await;
                standing.extend(consents(&shown.unwrap().mandate.unwrap().terms));
                assert_eq!(
                    ending(&lab.send(CallRequest::new(in_session(session), proposal)).await),
                    "completed"
                );
            }
            Action::Delegate { from, to } => {
                let mut terms = MandateTerms::new("").allow(Allowance::new(Pattern::all()));
                terms.holder.session = Some(to.to_string());
                lab.tools.derive_mandate(&in_session(from), terms).await.unwrap();

                let told = model.known.get(&from).cloned().unwrap_or_default();
                model.known.entry(to).or_default().extend(told);
            }
            Action::Call { session, connector, answer } => {
                let name = name_of(connector);
                let proposal = ToolProposal::new(format!("{ID}@{name}"), json!({}));
                let request = CallRequest::new(in_session(session), proposal);
                let mut outcome = lab.send(request.clone()).await;

                let mut once = BTreeSet::new();
                if let (CallStatus::ApprovalPending, Some(index)) = (outcome.status, answer) {
                    let shown = lab.admin.approval(&outcome.approval_id.unwrap()).await.unwrap();
                    let choices = shown.choices("owner");
                    let choice = &choices[index.min(choices.len() - 1)];
                    lab.admin.answer(&shown.approval_id, &choice.answer).await.unwrap();

                    standing.extend(choice.terms.iter().flat_map(consents));
                    for flow in shown.dry_run.flows {
                        once.insert((flow.source.to_string(), flow.destination.to_string()));
                    }
                    outcome = lab.send(request).await;
                }
                if outcome.status == CallStatus::ApprovalPending {
                    continue;
                }

                assert_eq!(ending(&outcome), "completed");
                for pair in model.run(session, &name, &shapes[connector]) {
                    let stands = |consent: &Consent| {
                        consent.covers(session, &pair, shapes[connector].writes)
                    };
                    assert!(once.contains(&pair) || standing.iter().any(stands), "{pair:?}");
                }
            }
        }
    }
}

fn in_session(session: usize) -> Caller {
    agent().in_session(session.to_string())
}

/// A flow that a person has seen and allowed, in one session or in all.
struct Consent {
    session: Option<String>,
    flow: FlowAllowance,
}

impl Consent {
    fn covers(
        &self,
        session: usize,
        (source, destination): &(String, String),
        writes: bool,
    ) -> bool {
        self.session.as_ref().is_none_or(|own| *own == session.to_string())
            && self.flow.to == destination.as_str()
            && self.flow.from.as_ref().is_none_or(|sources| sources.contains(source.as_str()))
            && !(writes && self.flow.reads_only)
    }
}

fn consents(terms: &MandateTerms) -> Vec<Consent> {
    let flows = terms.flows.iter().flatten();
    assert!(flows.clone().all(|flow| flow.from.is_some() || !flow.to.is_open()), "{terms:?}");

    flows
        .map(|flow| Consent { session: terms.holder.session.clone(), flow: flow.clone() })
        .collect()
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
    let choice = prop_oneof![4 => Just(0), 3 => 1..4_usize];
    let call = (0..3_usize, 0..CONNECTORS, proptest::option::weighted(0.7, choice));
    prop_oneof![
        14 => call.prop_map(|(session, connector, answer)| Action::Call { session, connector, answer }),
        1 => (0..CONNECTORS, 0..3_usize).prop_map(|(source, destination)| Action::Grant { source, destination }),
        1 => (0..3_usize, 0..CONNECTORS, 0..CONNECTORS).prop_map(|(session, one, other)| Action::RequestMandate { session, connectors: [one, other] }),
        1 => (0..CONNECTORS).prop_map(|connector| Action::TrustProvider { connector }),
        1 => (0..3_usize, 0..3_usize).prop_map(|(from, to)| Action::Delegate { from, to }),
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
