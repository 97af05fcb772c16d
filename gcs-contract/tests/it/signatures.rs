use gcs_contract::*;
use serde_json::{Value, json};

fn claims() -> AttestationClaims {
    AttestationClaims::new(
        CallSubject::new("r".into(), "t".into(), Caller::new("agent")),
        Digest::sha256(b"policy"),
    )
}

#[test]
fn a_signature_verifies_in_its_own_domain_only() {
    let signer = Ed25519Signer::generate().unwrap();
    let sealed = Sealed::sign(SigningDomain::Review, &json!({ "a": 1 }), &signer).unwrap();
    let read = Sealed::from_line(sealed.to_line().as_bytes()).unwrap();
    assert!(read.is_signed_by(SigningDomain::Review, &[signer.public_key()]));
    assert!(!read.is_signed_by(SigningDomain::Attestation, &[signer.public_key()]));
    assert!(
        !read.is_signed_by(
            SigningDomain::Review,
            &[Ed25519Signer::generate().unwrap().public_key()]
        )
    );
}

#[test]
fn a_stored_record_is_verified_as_stored_and_not_as_reparsed() {
    let signer = Ed25519Signer::generate().unwrap();
    let line = Sealed::sign(SigningDomain::Review, &json!({ "a": 1 }), &signer).unwrap().to_line();
    let respaced = Sealed::from_line(line.replace("\"a\":1", "\"a\": 1").as_bytes()).unwrap();
    assert!(!respaced.is_signed_by(SigningDomain::Review, &[signer.public_key()]));
}

#[test]
fn an_attestation_survives_json_and_fails_with_any_change() {
    let signer = Ed25519Signer::generate().unwrap();
    let sent = json!(ToolAttestation::sign(claims(), &signer).unwrap());
    let verifies = |value: Value| {
        serde_json::from_value::<ToolAttestation>(value)
            .unwrap()
            .verify(&signer.public_key())
            .is_ok()
    };
    assert!(verifies(sent.clone()));
    for (field, value) in
        [("safe_to_memorize", json!(true)), ("request_id", json!("x")), ("added", json!(1))]
    {
        let mut changed = sent.clone();
        changed[field] = value;
        assert!(!verifies(changed), "{field}");
    }
}

#[test]
fn an_attestation_with_a_field_from_a_newer_release_still_verifies() {
    let signer = Ed25519Signer::generate().unwrap();
    let mut newer = json!(claims());
    newer["added_later"] = json!([1]);
    newer["intermediary_signature"] =
        json!(Sealed::sign(SigningDomain::Attestation, &newer, &signer).unwrap().signature());
    let read: ToolAttestation = serde_json::from_value(newer.clone()).unwrap();
    read.verify(&signer.public_key()).unwrap();
    assert_eq!(json!(read), newer);
}

#[test]
fn a_signer_does_not_show_its_key() {
    let signer = Ed25519Signer::from_seed(&Box::new([0xab; 32]).into());
    let shown = format!("{signer:?} {:?}", signer.seed());
    assert!(!shown.contains("abab") && !shown.contains("171"), "{shown}");
}
