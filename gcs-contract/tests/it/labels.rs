use gcs_contract::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn restrictions() -> impl Strategy<Value = Restrictions> {
    let scopes = prop::sample::select(vec![
        PrivacyScope::LocalOnly,
        PrivacyScope::UserPrivate,
        PrivacyScope::TenantPrivate,
        PrivacyScope::Shared,
        PrivacyScope::Public,
    ]);
    let training =
        prop::sample::select(vec![Training::Prohibited, Training::TenantOnly, Training::Allowed]);
    (scopes, "[ab]", training, any::<Option<u64>>()).prop_map(
        |(scope, owner, training, retention_ms)| {
            let mut restrictions = Restrictions::of_scope(scope, &owner);
            (restrictions.training, restrictions.retention_ms) = (training, retention_ms);
            restrictions
        },
    )
}

fn is_as_strict(one: &Restrictions, other: &Restrictions) -> bool {
    one.privacy_scope <= other.privacy_scope
        && one.replication <= other.replication
        && one.inference <= other.inference
        && one.training <= other.training
        && one.export <= other.export
        && one.owner.is_some() >= other.owner.is_some()
        && one.retention_ms.unwrap_or(u64::MAX) <= other.retention_ms.unwrap_or(u64::MAX)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn joining_never_loosens(all in prop::collection::vec(("[xy]", restrictions()), 1..8)) {
        let mut labels = SessionLabels::default();
        for (at, (source, added)) in all.iter().enumerate() {
            let joined = added.join(&all[0].1);
            prop_assert!(is_as_strict(&joined, added) && joined == all[0].1.join(added));
            labels.add(Label::new(source.parse().unwrap(), Digest::sha256(b""), added.clone()));
            for (_, earlier) in all[..=at].iter().filter(|(_, it)| it.privacy_scope.is_private()) {
                prop_assert!(is_as_strict(&labels.restrictions().unwrap(), earlier));
            }
        }
    }
}
