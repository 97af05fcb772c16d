//! Hashing, records and the sanitizer.

use std::sync::LazyLock;

use gcs_capability::audit::LogVerifier;
use gcs_capability::contract::canonical::to_vec;
use gcs_capability::{
    Builder, CallRequest, Caller, CapabilityContract, PublicKey, ToolIntermediary, ToolProposal,
    json, sanitize_html, sanitize_text,
};

/// Canonical JSON parses, and is its own canonical form.
pub fn canonical(bytes: &[u8]) {
    if let Ok(value) = json::parse(bytes, 128) {
        let once = to_vec(&value).unwrap();
        assert_eq!(to_vec(&json::parse(&once, 128).unwrap()).unwrap(), once);
    }
}

/// A contract that parses can be sealed and read back, and its hash covers its description.
pub fn contract(bytes: &[u8]) {
    let _ = CapabilityContract::from_json(bytes);
    let Ok(mut contract) = gcs_capability::serde_json::from_slice::<CapabilityContract>(bytes)
    else {
        return;
    };
    contract.seal().unwrap();
    assert_eq!(
        CapabilityContract::from_json(&to_vec(&contract).unwrap()).unwrap().compute_hash().unwrap(),
        contract.contract_hash
    );
    contract.description.push('.');
    assert!(CapabilityContract::from_json(&to_vec(&contract).unwrap()).is_err());
}

/// Sanitizing leaves no escape, and doing it again changes nothing.
pub fn sanitizer(bytes: &[u8]) {
    for sanitize in [sanitize_text, sanitize_html] {
        let (once, _) = sanitize(&String::from_utf8_lossy(bytes));
        assert!(!once.contains('\x1b'));
        assert_eq!(sanitize(&once).0, once);
    }
}

static EXPORT: LazyLock<(PublicKey, Vec<u8>)> = LazyLock::new(|| {
    crate::block_on(async {
        let ((tools, admin), mut export) = (Builder::new().build().unwrap(), Vec::new());
        for _ in 0..3 {
            let _ = tools
                .call(CallRequest::new(Caller::new("agent"), ToolProposal::new("a.b", ().into())))
                .await;
        }
        admin.audit().export(&mut export).await.unwrap();
        (tools.public_key(), export)
    })
});

/// No input verifies, and an export that it edits verifies only if its records are what they were.
pub fn log(bytes: &[u8]) {
    let (key, export) = &*EXPORT;
    let verifies = |text: &[u8]| {
        let mut verifier = LogVerifier::new([*key]);
        text.split(|byte| *byte == b'\n').for_each(|line| verifier.push_line(line));
        verifier.finish_export().is_ok()
    };
    assert!(!verifies(bytes));
    let mut edited = export.clone();
    for [high, low, length, byte] in bytes.as_chunks().0.iter().copied().take(4) {
        let at = usize::from(u16::from_be_bytes([high, low])) % (edited.len() + 1);
        let end = edited.len().min(at + usize::from(length & 0x7f).pow(2) / 8);
        edited.splice(at..end, (length > 0x7f).then_some(byte));
    }
    let records = |text: &[u8]| {
        // What an editor puts around a line is no part of its record.
        let lines = text.split(|byte| *byte == b'\n');
        let bare =
            lines.map(|line| line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii());
        let parsed = bare.filter_map(|line| json::parse(line, 128).ok());
        parsed.map(|line| line["record"].clone()).collect::<Vec<_>>()
    };
    assert!(!verifies(&edited) || records(&edited) == records(export));
}
