//! Between JSON and one method's messages.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{CapabilityContract, Digest, Error, ErrorKind, Result};
use parking_lot::RwLock;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shared::api::invalid_arguments;
use crate::shared::settings::binding_of;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Binding {
    pub(super) request: String,
    /// Whether the request has a JSON form of its own, and so is the one argument `value`.
    pub(super) is_wrapped: bool,
    /// The message, name, number and type of each field that a request can have. A reviewer reads
    /// these, and drift is judged by them.
    pub(super) fields: BTreeSet<(String, String, u32, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stream: Option<StreamBound>,
    pub(super) hints: Hints,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StreamBound {
    pub(super) max_messages: usize,
    pub(super) max_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hints {
    pub(super) response: String,
    /// A descriptor set with the types of the request and the response, in Base64.
    pub(super) descriptors: String,
}

#[derive(Debug)]
pub(super) struct Codec {
    pub(super) binding: Binding,
    request: MessageDescriptor,
    response: MessageDescriptor,
}

/// The codecs that calls have needed, by their contract's hash.
#[derive(Debug, Default)]
pub(super) struct Codecs(RwLock<HashMap<Digest, Arc<Codec>>>);

impl Codecs {
    pub(super) fn of(&self, contract: &CapabilityContract) -> Result<Arc<Codec>> {
        if let Some(known) = self.0.read().get(&contract.contract_hash) {
            return Ok(Arc::clone(known));
        }
        let codec = Arc::new(Codec::new(binding_of(contract)?)?);
        self.0.write().insert(contract.contract_hash, Arc::clone(&codec));
        Ok(codec)
    }
}

impl Codec {
    pub(super) fn new(binding: Binding) -> Result<Self> {
        let malformed = |why: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Integrity, format!("its message types are unusable: {why}"))
        };
        let bytes =
            STANDARD.decode(&binding.hints.descriptors).map_err(|error| malformed(&error))?;
        let pool = DescriptorPool::decode(&*bytes).map_err(|error| malformed(&error))?;
        let find = |name: &str| pool.get_message_by_name(name).ok_or_else(|| malformed(&name));
        Ok(Self {
            request: find(&binding.request)?,
            response: find(&binding.hints.response)?,
            binding,
        })
    }

    /// The request's bytes, and what they say.
    pub(super) fn encode(&self, arguments: &Value) -> Result<(Vec<u8>, Value)> {
        let value = if self.binding.is_wrapped { &arguments["value"] } else { arguments };
        let message =
            DynamicMessage::deserialize(self.request.clone(), value).map_err(|error| {
                invalid_arguments(format!("the arguments are no {}: {error}", self.binding.request))
            })?;
        let mut bytes = Vec::new();
        encode_in_order(&message, &mut bytes);
        Ok((bytes, to_json(&message, true).map_err(|error| invalid_arguments(error.to_string()))?))
    }

    pub(super) fn decode(&self, bytes: &[u8]) -> Result<Value> {
        let unreadable =
            || super::wire::broken(&format!("the answer is no {}", self.binding.hints.response));
        let message =
            DynamicMessage::decode(self.response.clone(), bytes).map_err(|_| unreadable())?;
        to_json(&message, false).map_err(|_| unreadable())
    }
}

fn to_json(message: &DynamicMessage, skip_defaults: bool) -> serde_json::Result<Value> {
    let options =
        SerializeOptions::new().use_proto_field_name(true).skip_default_fields(skip_defaults);
    message.serialize_with_options(serde_json::value::Serializer, &options)
}

/// The library writes a map's entries in random order, and the same arguments must give the same plan.
fn encode_in_order(message: &DynamicMessage, out: &mut Vec<u8>) {
    use prost::encoding::{WireType, encode_key, encode_varint};
    use prost_reflect::{ReflectMessage, Value as Field};

    for (field, value) in message.fields() {
        let mut nested = |inner: &DynamicMessage| {
            let mut bytes = Vec::new();
            encode_in_order(inner, &mut bytes);
            encode_key(field.number(), WireType::LengthDelimited, out);
            encode_varint(bytes.len() as u64, out);
            out.extend(bytes);
        };
        match (value, field.kind().as_message().filter(|_| !field.is_group())) {
            (Field::Message(inner), Some(_)) => nested(inner),
            (Field::List(items), Some(_)) => {
                items.iter().filter_map(Field::as_message).for_each(nested)
            }
            (Field::Map(entries), Some(entry_type)) => {
                for (key, value) in entries.iter().collect::<std::collections::BTreeMap<_, _>>() {
                    let mut entry = DynamicMessage::new(entry_type.clone());
                    entry.set_field_by_number(1, key.clone().into());
                    entry.set_field_by_number(2, value.clone());
                    nested(&entry);
                }
            }
            _ => {
                let mut alone = DynamicMessage::new(message.descriptor());
                alone.set_field(&field, value.clone());
                out.extend(alone.encode_to_vec());
            }
        }
    }
}
