//! Translators, request building and settings import. Nothing here sends anything.

use std::path::Path;
use std::sync::LazyLock;

use gcs_capability::contract::{canonical, sample_arguments};
use gcs_capability::{
    Admin, BridgeConnector, BridgeSettings, Builder, CallRequest, Caller, CapabilityContract,
    ClientSettings, Connector, Digest, ErrorKind, GraphQlConnector, GraphQlSettings, GrpcConnector,
    GrpcSettings, Intermediary, McpConnector, McpSettings, OpenApiConnector, OpenApiSettings,
    Pattern, ProcessConnector, ProcessSettings, Reviewer, ToolIntermediary, ToolProposal, json,
    sanitize_text,
};
use serde_json::Value;

use crate::block_on;

const BASE: &str = "https://api.invalid/v1";

fn translate<C: Connector>(bytes: &[u8], name: &str, make: impl Fn(String) -> C) {
    translate_within("https://api.invalid/", bytes, name, |source| Some(make(source)));
}

/// Whatever is proposed is sealed and clean, is the same a second time, and plans only within `base`.
/// Returns the hashes of what the contracts take and send.
fn translate_within<C: Connector>(
    base: &str,
    bytes: &[u8],
    name: &str,
    make: impl Fn(String) -> Option<C>,
) -> Vec<Digest> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let Some(connector) = make(path.display().to_string()).map(std::sync::Arc::new) else {
        return Vec::new();
    };
    let (tools, admin) = Builder::new().build().unwrap();

    block_on(async {
        if let Err(error) = admin.add_connector(connector.clone()).await {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            return Vec::new();
        }
        let entries = admin.proposed(&Pattern::all()).await.unwrap();
        assert_eq!(admin.add_connector(connector).await.unwrap().unchanged, entries.len());
        admin.approve(&entries, &Reviewer::admin("owner")).await.unwrap();
        for contract in entries.iter().map(|it| &it.contract).take(4) {
            CapabilityContract::from_json(&canonical::to_vec(&**contract).unwrap()).unwrap();
            assert_eq!(sanitize_text(&contract.description).0, contract.description);
            plan(
                &tools,
                &contract.route().to_string(),
                sample_arguments(&contract.input_schema, true),
                base,
            )
            .await;
        }
        admin.shut_down().await;
        entries
            .iter()
            .map(|entry| {
                Digest::sha256_of(&(&entry.contract.input_schema, &entry.contract.binding)).unwrap()
            })
            .collect()
    })
}

async fn plan(tools: &Intermediary, name: &str, arguments: Value, prefix: &str) {
    let outcome = tools
        .call(CallRequest::new(Caller::new("agent"), ToolProposal::new(name, arguments)).dry_run())
        .await;
    assert!(
        outcome.error.as_ref().is_none_or(|it| it.kind() != ErrorKind::Internal),
        "{:?}",
        outcome.error
    );
    for request in outcome.dry_run.iter().flat_map(|it| it.plan.requests()) {
        assert!(
            request.url.starts_with(prefix) && !request.url.contains(['#', ' ', '\n']),
            "{}",
            request.url
        );
        assert!(request.headers.iter().all(|(_, value)| !value.contains(['\r', '\n'])));
    }
}

pub(crate) fn api(source: String) -> OpenApiConnector {
    let mut settings = OpenApiSettings::new(source);
    settings.base_url = Some(BASE.into());
    OpenApiConnector::new("api", settings).unwrap()
}

/// An OpenAPI description.
pub fn openapi(bytes: &[u8]) {
    translate(bytes, "api.yaml", api);
}

fn graphql_api(source: String) -> GraphQlConnector {
    let mut settings = GraphQlSettings::new(source);
    settings.base_url = Some(BASE.into());
    GraphQlConnector::new("api", settings).unwrap()
}

/// A GraphQL schema.
pub fn graphql(bytes: &[u8]) {
    translate(bytes, "api.graphql", graphql_api);
}

/// A GraphQL schema is rewritten before it is parsed. That must not make its line ends or a comment matter.
pub fn graphql_patching(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    if text.contains(['\r', '\0', '\u{feff}']) || text.trim_start().starts_with(['{', '[']) {
        return;
    }

    let contracts = |text: &str| {
        translate_within(BASE, text.as_bytes(), "api.graphql", |source| Some(graphql_api(source)))
    };
    let rewritten = format!("# schema {{ \"\r\n{}\r\n# \"\"\"", text.replace('\n', "\r\n"));
    assert_eq!(contracts(text), contracts(&rewritten));
}

/// A manifest of commands, or of a bridge. Nothing is run.
pub fn manifest(bytes: &[u8]) {
    translate_within("", bytes, "commands.toml", |source| {
        ProcessConnector::new("api", ProcessSettings::new(source)).ok()
    });
    translate_within("http", bytes, "bridge.toml", |source| {
        let mut settings = BridgeSettings::default();
        settings.manifest = Some(source.into());
        BridgeConnector::new("api", settings).ok()
    });
}

/// A `.proto` file.
pub fn grpc(bytes: &[u8]) {
    translate(bytes, "api.proto", |source| {
        let mut settings = GrpcSettings::new(source);
        settings.base_url = Some("https://api.invalid".into());
        GrpcConnector::new("api", settings).unwrap()
    });
}

/// An MCP server's list of tools.
pub fn mcp(bytes: &[u8]) {
    translate(bytes, "tools.json", |source| {
        let mut settings = McpSettings::default();
        settings.listing = Some(source);
        McpConnector::new("api", settings).unwrap()
    });
}

static SHOP: LazyLock<Intermediary> = LazyLock::new(|| approved_shop().0);

pub(crate) fn approved_shop() -> (Intermediary, Admin) {
    let (tools, admin) = Builder::new().build().unwrap();
    block_on(async {
        admin
            .add_connector(api(
                concat!(env!("CARGO_MANIFEST_DIR"), "/seeds/openapi/shop.yaml").into()
            ))
            .await
            .unwrap();
        admin
            .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
            .await
            .unwrap();
    });
    (tools, admin)
}

/// No arguments lead a request out of its operation's path, or break a header.
pub fn request(bytes: &[u8]) {
    if let Ok(arguments) = json::parse(bytes, 128) {
        block_on(plan(
            LazyLock::force(&SHOP),
            "api.put_item",
            arguments,
            "https://api.invalid/v1/items/",
        ));
    }
}

/// A value under a name that says it is a secret stays out of the settings, and names do not collide.
pub fn import(bytes: &[u8]) {
    let Ok(found) = ClientSettings::parse(bytes, Path::new("/nonexistent"), &|_| None) else {
        return;
    };
    for (at, server) in found.servers.iter().enumerate() {
        assert!(found.servers[..at].iter().all(|other| other.name != server.name));
        let mut plain = server.settings.env.iter().chain(&server.settings.headers);
        assert!(plain.all(|(name, value)| !name.ends_with("PASSWORD")
            || value.len() < 6
            || Path::new(value).exists()));
    }
}
