//! How an MCP connector is configured, and the authority that follows from that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gcs_contract::{
    ConnectorRecord, CredentialReference, Destination, Error, Pattern, Program, ProviderId, Result,
    SecretLocation, TrustClass,
};
use serde::{Deserialize, Serialize};

use crate::shared::sandbox::{SandboxSettings, give_secrets};
use crate::shared::settings::{self, CREDENTIAL, is_default};

/// The name by which contracts refer to the program.
pub(super) const SERVER: &str = "server";

/// The settings of an [`McpConnector`](crate::McpConnector): one of `command`, `url` and `listing`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct McpSettings {
    /// A program that speaks MCP on its standard input and output, with its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// If the command is `npx` or `uvx`, the version of its package, in place of any that it names.
    #[serde(skip_serializing_if = "is_default")]
    pub package_version: Option<String>,
    /// The folder in which the program starts.
    #[serde(skip_serializing_if = "is_default")]
    pub directory: Option<PathBuf>,
    /// Variables for the program. Secrets belong in `secret_env`.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// Variables for the program whose values are secrets, and where each is kept.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_env: BTreeMap<String, SecretLocation>,
    /// Whether `${NAME}` in the command stands for one of those, for a program that takes its secret in
    /// no other way. Every user of this machine can then read it in the list of processes.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets_in_arguments: bool,
    /// What its sandbox allows besides the default.
    #[serde(skip_serializing_if = "is_default")]
    pub sandbox: SandboxSettings,
    /// Runs the program unconfined, with all the rights of the host's user.
    #[serde(skip_serializing_if = "is_default")]
    pub no_sandbox: bool,
    /// An endpoint of Streamable HTTP, or of the HTTP+SSE transport of 2024.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// Whether `url` speaks HTTP+SSE, and so may take its messages at any path of its origin. A URL that
    /// ends in `/sse` may do so anyway.
    #[serde(skip_serializing_if = "is_default")]
    pub sse: bool,
    /// The credential that is sent to `url`.
    #[serde(skip_serializing_if = "is_default")]
    pub credential: Option<CredentialReference>,
    /// Further ones, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub credentials: BTreeMap<gcs_contract::Name, CredentialReference>,
    /// Further headers for `url`, none of them secret.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// Whether unencrypted HTTP may leave this machine.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_plain_http: bool,
    /// Whether host names may resolve to private addresses.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_private_network: bool,
    /// The file or URL of a saved `tools/list` result, which can be inspected but not called.
    #[serde(skip_serializing_if = "is_default")]
    pub listing: Option<String>,
    /// Whether all users share one instance or session, and so whatever it remembers.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: bool,
    /// Whether models see the server's own names, without the provider in front.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_names: bool,
    /// The provider, with which capability ids begin. It defaults to the connector's name.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
    /// If not empty, only the capabilities that match one of these patterns are proposed.
    #[serde(skip_serializing_if = "is_default")]
    pub include: Vec<Pattern>,
    /// If given, only the tools with these names of the server's own are proposed.
    #[serde(skip_serializing_if = "is_default")]
    pub enabled_tools: Option<BTreeSet<String>>,
    /// The tools with these names of the server's own are never proposed. A `*` stands for any characters.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_tools: BTreeSet<String>,
    /// How far the provider is trusted.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: TrustClass,
    /// The `execution.timeout_ms` of its contracts. The default is 30 seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<u64>,
}

impl McpSettings {
    /// The server that `command` starts, in the sandbox.
    pub fn command(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The server at `url`.
    pub fn url(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Whether an import took a secret out of the arguments. The program cannot know the variable
    /// that stands for it, as it may know one of its own, and so cannot fill it in itself.
    pub fn needs_secret_in_arguments(&self) -> bool {
        self.command.iter().any(|word| word.contains("${GCS_ARGUMENT_"))
    }

    /// Whether the tool of this name is switched off.
    pub fn disables(&self, tool: &str) -> bool {
        let fits = |pattern: &String| wildmatch::WildMatch::new(pattern).matches(tool);
        self.disabled_tools.iter().any(fits)
            || self.enabled_tools.as_ref().is_some_and(|enabled| !enabled.iter().any(fits))
    }

    pub(super) fn suggests_sse(&self) -> bool {
        let url = self.url.as_deref().unwrap_or_default();
        let path = url.split(['?', '#']).next().unwrap_or(url);
        self.sse || path.trim_end_matches('/').ends_with("/sse")
    }

    pub(super) fn record(&self, name: &str) -> Result<ConnectorRecord> {
        let mut record = settings::record(name, "mcp", self.provider.as_ref(), self.trust)?;
        record.per_user = !self.shared;
        let authority = &mut record.authority;
        authority.include.clone_from(&self.include);
        authority.plain_http = self.allow_plain_http;
        let for_program = self.no_sandbox
            || !is_default(&self.sandbox)
            || self.package_version.is_some()
            || !self.env.is_empty()
            || !self.secret_env.is_empty();
        match (&self.command[..], &self.url, &self.listing) {
            ([_, ..], None, None)
                if self.credential.is_some()
                    || !self.credentials.is_empty()
                    || !self.headers.is_empty() =>
            {
                return Err(Error::invalid(
                    "a command takes its secrets as variables, through secret_env",
                ));
            }
            ([_, ..], None, None) => {
                let mut program = Program::new(self.command.clone());
                program.package_version.clone_from(&self.package_version);
                program.directory.clone_from(&self.directory);
                program.environment.clone_from(&self.env);
                program.sandboxed = !self.no_sandbox;
                program.secrets_in_arguments = self.secrets_in_arguments;
                if !self.secrets_in_arguments && self.needs_secret_in_arguments() {
                    return Err(Error::invalid(
                        "its command has a secret in its arguments, where every user of this machine \
                         could read it; have the program take it from its environment, or set \
                         secrets_in_arguments",
                    ));
                }
                give_secrets(&self.secret_env, &mut program, authority)?;
                self.sandbox.apply(&mut program, true, authority)?;
                self.sandbox.apply_hosts(&mut program, self.allow_private_network)?;
                authority.programs.insert(SERVER.parse()?, program);
            }
            ([], Some(_), None) if for_program => {
                return Err(Error::invalid(
                    "env, secret_env, package_version, sandbox and no_sandbox apply to a command, not to a URL",
                ));
            }
            ([], Some(url), None) => {
                let endpoint = Destination::parse(url.split(['?', '#']).next().unwrap_or(url))?;
                authority
                    .destinations
                    .push(settings::with_private_network(endpoint, self.allow_private_network));
                if self.suggests_sse() {
                    let url =
                        url::Url::parse(url).map_err(|error| Error::invalid(error.to_string()))?;
                    let origin = Destination::parse(&url.origin().ascii_serialization())?;
                    authority
                        .destinations
                        .push(settings::with_private_network(origin, self.allow_private_network));
                }
                authority.sessions = true;
                authority.credentials.clone_from(&self.credentials);
                if let Some(credential) = &self.credential {
                    authority.credentials.insert(CREDENTIAL.parse()?, credential.clone());
                }
            }
            ([], None, Some(source)) => {
                let source = settings::document(source, self.allow_private_network)?;
                authority.documents.insert(SERVER.parse()?, source);
            }
            _ => return Err(Error::invalid("name the server once: by a command or by a URL")),
        }
        Ok(record)
    }
}
