//! Asking a server for its descriptors.

use std::collections::{BTreeSet, VecDeque};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Grant, Skipped};
use prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;

use super::descriptors::Files;
use super::wire;

const SERVICES: [&str; 2] =
    ["grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection"];

/// The two versions have the same messages. Exactly one field is set.
#[derive(Message)]
struct ReflectionRequest {
    #[prost(string, optional, tag = "3")]
    file_by_filename: Option<String>,
    #[prost(string, optional, tag = "4")]
    file_containing_symbol: Option<String>,
    #[prost(string, optional, tag = "7")]
    list_services: Option<String>,
}

#[derive(Message)]
struct ReflectionResponse {
    #[prost(message, optional, tag = "4")]
    files: Option<Items>,
    /// Each service is a message with its name as the first field.
    #[prost(message, optional, tag = "6")]
    services: Option<Items>,
}

#[derive(Message)]
struct Items {
    #[prost(bytes = "vec", repeated, tag = "1")]
    items: Vec<Vec<u8>>,
}

pub(super) async fn ask(grant: &Grant) -> Result<Files> {
    for service in SERVICES {
        let question =
            ReflectionRequest { list_services: Some("*".into()), ..ReflectionRequest::default() };
        if let Some(listed) = put(grant, service, &question).await?.services {
            let names = listed.items.iter().filter_map(|it| String::decode(&**it).ok());
            return gather(
                grant,
                service,
                names.filter(|name| !SERVICES.contains(&&**name)).collect(),
            )
            .await;
        }
    }
    let message = "the server does not offer reflection; supply its .proto files or a descriptor set, and its address as the base URL";
    Err(Error::new(ErrorKind::Unsupported, message))
}

async fn gather(grant: &Grant, service: &str, names: BTreeSet<String>) -> Result<Files> {
    let (mut files, mut asked, mut bytes) = (Files::default(), BTreeSet::new(), 0);
    let limit = grant.limits().max_description_bytes;
    let about = |name| ReflectionRequest {
        file_containing_symbol: Some(name),
        ..ReflectionRequest::default()
    };
    let mut pending: VecDeque<_> = names.iter().cloned().map(about).collect();
    while let Some(question) = pending.pop_front() {
        if question.file_by_filename.as_ref().is_some_and(|name| files.by_name.contains_key(name)) {
            continue;
        }
        let sent = put(grant, service, &question).await?.files.unwrap_or_default().items;
        if let Some(symbol) = question.file_containing_symbol.filter(|_| sent.is_empty()) {
            files
                .skipped
                .push(Skipped::new(symbol, "the server lists it, but does not describe it"));
        }
        bytes += sent.iter().map(Vec::len).sum::<usize>();
        if bytes > limit {
            return Err(Error::limit(
                "the server's descriptors are too large",
                "max_description_bytes",
                limit,
            ));
        }
        for file in sent {
            let mut file = FileDescriptorProto::decode(&*file)
                .map_err(|_| wire::broken("the server sent a malformed descriptor"))?;
            // A file may also define services that this server does not run.
            let package = file.package().to_owned();
            file.service.retain(|it| {
                names.contains(format!("{package}.{}", it.name()).trim_start_matches('.'))
            });
            let imports = file.dependency.iter().filter(|name| asked.insert((*name).clone()));
            pending.extend(imports.map(|name| ReflectionRequest {
                file_by_filename: Some(name.clone()),
                ..ReflectionRequest::default()
            }));
            files.offered.insert(file.name().into());
            files.by_name.insert(file.name().into(), file);
        }
    }
    Ok(files)
}

/// What the server does not know or implement is an empty answer.
async fn put(
    grant: &Grant,
    service: &str,
    question: &ReflectionRequest,
) -> Result<ReflectionResponse> {
    let (answer, _) = wire::exchange(
        grant,
        &format!("{service}/ServerReflectionInfo"),
        &question.encode_to_vec(),
    )
    .await?;
    ReflectionResponse::decode(&*answer.unwrap_or_default())
        .map_err(|_| wire::broken("the server's answer is not that of reflection"))
}
