//! From a service's methods to proposed contracts.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Error, OperationClass, Result,
};
use gcs_intermediary::{ContractProposal, Discovery, Limits, Skipped};
use prost::Message;
use prost_reflect::MethodDescriptor;
use prost_reflect::prost_types::method_options::IdempotencyLevel;
use serde_json::json;

use super::codec::{Binding, Codec, Hints, StreamBound};
use super::descriptors::{self, Files};
use super::settings::GrpcSettings;
use super::types::{self, Comments};
use crate::shared::classify::{Signals, classify, takes_only_numbers};
use crate::shared::room::Room;
use crate::shared::{api, naming};

pub(super) fn translate(
    mut files: Files,
    record: &ConnectorRecord,
    settings: &GrpcSettings,
    limits: &Limits,
) -> Result<Discovery> {
    let pool = files.link();
    let is_linked = |name: &String| pool.get_file_by_name(name).is_some();
    if !files.skipped.is_empty() && !files.offered.iter().any(is_linked) {
        let causes: Vec<_> = files
            .skipped
            .iter()
            .take(3)
            .map(|it| format!("{}: {}", it.source, it.reason))
            .collect();
        return Err(Error::invalid(format!(
            "the description is not usable: {}",
            causes.join("; ")
        )));
    }
    let services = pool.services().filter(|it| files.offered.contains(it.parent_file().name()));
    let methods: Vec<_> = services.flat_map(|it| it.methods().collect::<Vec<_>>()).collect();
    let names = |it: &MethodDescriptor| {
        (naming::dotted(&format!("{}/{}", it.parent_service().name(), it.name())), source(it))
    };
    let (mut discovery, comments) = (Discovery::default(), Comments::of(&pool));
    discovery.skipped = files.skipped;
    let room = Room::new(limits);
    for (method, id) in api::select(methods, names, |_| true, record, limits)? {
        let outcome = id.and_then(|id| propose(&method, id, &comments, record, settings));
        room.keep(&outcome)?;
        match outcome {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(source(&method), error)),
        }
    }
    Ok(discovery)
}

fn source(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().full_name(), method.name())
}

fn propose(
    method: &MethodDescriptor,
    id: CapabilityId,
    comments: &Comments,
    record: &ConnectorRecord,
    settings: &GrpcSettings,
) -> Result<ContractProposal> {
    if method.is_client_streaming() {
        return Err(Error::invalid("it takes a stream of requests, which one plan cannot state"));
    } else if !source(method).bytes().all(|it| it.is_ascii_alphanumeric() || b"_./".contains(&it)) {
        return Err(Error::invalid("its name is malformed"));
    }
    let mut contract = CapabilityContract::new(record, id, OperationClass::Write);
    let (comment, input) = (
        comments.at(&method.parent_file(), method.path()),
        types::input(&method.input(), comments),
    );
    let options = method.method_descriptor_proto().options.clone().unwrap_or_default();
    let has_no_effects = options.idempotency_level() == IdempotencyLevel::NoSideEffects;
    let service = method.parent_service();
    let signals = Signals {
        declared: has_no_effects
            .then(|| (OperationClass::Read, "it declares no side effects".into())),
        name: method.name(),
        subject: service.name(),
        // By Go's convention a comment starts with the name of what it describes.
        description: comment.strip_prefix(&format!("{} ", method.name())).unwrap_or(comment),
        arguments: input.schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect(),
        takes_only_numbers: takes_only_numbers(&input.schema),
    };
    let evidence = classify(signals, &mut contract);
    contract.source.name = source(method);
    contract.description = if comment.is_empty() { source(method) } else { comment.into() };
    contract.input_schema = input.schema;
    if options.deprecated() {
        contract.policy_tags.insert("deprecated_by_provider".parse()?);
    }
    let hints = Hints {
        response: descriptors::plain_name(&method.output()).into(),
        descriptors: STANDARD
            .encode(descriptors::needed_by([method.input(), method.output()])?.encode_to_vec()),
    };
    let request = descriptors::plain_name(&method.input()).into();
    let mut binding = Binding {
        request,
        is_wrapped: input.is_wrapped,
        fields: input.fields,
        stream: None,
        hints,
    };
    contract.declared_as(&json!([
        source(method),
        contract.description,
        contract.input_schema,
        binding,
        contract.policy_tags,
        has_no_effects
    ]))?;
    binding.stream = method.is_server_streaming().then(|| StreamBound {
        max_messages: settings.max_stream_messages.unwrap_or(100),
        max_ms: settings.max_stream_ms.unwrap_or(5000),
    });
    contract.binding = json!(Codec::new(binding)?.binding);
    api::use_endpoint(&mut contract, record, settings.timeout_ms);
    Ok(ContractProposal::new(contract, evidence))
}
