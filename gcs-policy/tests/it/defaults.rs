use gcs_contract::*;
use gcs_policy::*;
use serde_json::Value;

fn decide(
    class: OperationClass,
    state: ReviewState,
    default: PrivacyScope,
    caller: &Caller,
) -> Decision {
    let connector = ConnectorRecord::new("shop".parse().unwrap(), "native".parse().unwrap());
    let mut contract = CapabilityContract::new(&connector, "shop.act".parse().unwrap(), class);
    contract.privacy.default_scope = default;
    let plan = Plan::exact([]);
    let mut request = PolicyRequest::new(caller, &contract, &Value::Null, &plan);
    request.review_state = state;
    futures::executor::block_on(DefaultPolicy.decide(&request)).unwrap()
}

#[test]
fn approved_reads_run_mutations_ask_and_the_rest_is_denied() {
    use {OperationClass as Class, ReviewState as State};
    let effect =
        |class, state| decide(class, state, PrivacyScope::Public, &Caller::new("agent")).effect;
    assert_eq!(effect(Class::Read, State::Approved), Effect::Allow);
    for class in [Class::Write, Class::Delete, Class::Execute] {
        assert_eq!(effect(class, State::Approved), Effect::Ask);
    }
    for state in [State::Proposed, State::Rejected, State::Revoked] {
        assert_eq!([effect(Class::Read, state), effect(Class::Write, state)], [Effect::Deny; 2]);
    }
}

#[test]
fn only_data_that_is_public_to_both_contract_and_caller_may_be_memorized() {
    use PrivacyScope::{LocalOnly, Public, UserPrivate};
    let caller = Caller::new("agent");
    let allowed = |default, caller: &Caller| {
        let decision = decide(OperationClass::Read, ReviewState::Approved, default, caller);
        (decision.may_memorize, decision.may_train)
    };
    assert_eq!(allowed(Public, &caller), (true, false));
    assert_eq!(allowed(LocalOnly, &caller), (false, false));
    assert_eq!(allowed(UserPrivate, &caller.clone().in_scope(Public)), (false, false));
    assert_eq!(allowed(Public, &caller.in_scope(UserPrivate)), (false, false));
}
