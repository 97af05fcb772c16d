//! Reading the MCP settings of Claude Desktop, Claude Code, Cursor, VS Code and Codex.

mod secrets;
mod server;

pub use secrets::looks_like_secret;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, ErrorKind, Name, Result};
use gcs_intermediary::Skipped;
use secrecy::SecretString;
use serde_json::{Map, Value, json};

use crate::toml::syntax_error;
use gcs_connectors::{McpSettings, decode_text};

/// Claude Code keeps much else in the same file.
const MAX_BYTES: u64 = 64 << 20;

/// The servers in an MCP client's settings file.
#[derive(Debug)]
#[non_exhaustive]
pub struct ClientSettings {
    /// Those that can be connectors.
    pub servers: Vec<ImportedServer>,
    /// Those that cannot, or are switched off.
    pub skipped: Vec<Skipped>,
    /// The member under which the client lists servers.
    list: &'static str,
    /// Whether it writes a variable as `${env:NAME}`.
    is_prefixed: bool,
}

/// One server, as a connector with a proposed sandbox.
#[derive(Debug)]
#[non_exhaustive]
pub struct ImportedServer {
    /// Its name in the file.
    pub source: String,
    /// A connector name like that.
    pub name: ConnectorId,
    /// Its settings, which hold no secret.
    pub settings: McpSettings,
    /// The credentials that the broker must be given, each with its secret if the file had it.
    pub secrets: BTreeMap<Name, Option<SecretString>>,
    /// The environment variables that it takes secrets from.
    pub variables: BTreeSet<String>,
    /// What a person should know of it.
    pub notes: Vec<String>,
    enabled_tools: Option<BTreeSet<String>>,
    disabled_tools: BTreeSet<String>,
}

impl ImportedServer {
    /// Whether the file switches the tool of this name off.
    pub fn disables(&self, tool: &str) -> bool {
        self.disabled_tools.contains(tool)
            || self.enabled_tools.as_ref().is_some_and(|it| !it.contains(tool))
    }

    /// Whether it switches any off.
    pub fn disables_tools(&self) -> bool {
        !self.disabled_tools.is_empty() || self.enabled_tools.is_some()
    }
}

impl ClientSettings {
    /// Reads the file, and never changes it. `variable` gives the values of variables that name paths.
    ///
    /// It blocks. Fails if the file is unreadable, malformed, or lists no servers.
    pub fn read(path: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let unreadable = |error| {
            Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display()))
        };
        let (mut bytes, whole) = (Vec::new(), std::path::absolute(path).map_err(unreadable)?);
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        let mut folder = whole.parent().unwrap_or(&whole).to_owned();
        if [".vscode", ".cursor", ".codex"].iter().any(|name| folder.ends_with(name)) {
            folder.pop();
        }
        Self::parse(&bytes, &folder, variable).map_err(|error| error.context(path.display()))
    }

    /// Likewise for the content of a file that belongs to the project in `folder`.
    pub fn parse(
        bytes: &[u8],
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::invalid("it is larger than 64 MiB"));
        }
        let text = decode_text(bytes).ok_or_else(|| Error::invalid("it is not text"))?;
        let root =
            document(&text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))?;
        let mut lists: Vec<(&'static str, &Map<String, Value>, PathBuf)> = Vec::new();
        let projects = root["projects"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(path, it)| (it, PathBuf::from(path)));
        for (holder, folder) in
            [&root, &root["mcp"]].map(|it| (it, folder.to_owned())).into_iter().chain(projects)
        {
            lists.extend(
                ["mcpServers", "servers", "mcp_servers"]
                    .into_iter()
                    .filter_map(|name| Some((name, holder[name].as_object()?, folder.clone()))),
            );
        }
        let list = lists
            .first()
            .ok_or_else(|| Error::invalid("it has no mcpServers, servers or mcp_servers"))?
            .0;
        let variable = &|name: &str| match name.strip_prefix("input:") {
            Some(id) => root["inputs"]
                .as_array()?
                .iter()
                .find(|it| it["id"] == id && it["password"] != true)?["default"]
                .as_str()
                .map(Into::into),
            None => variable(name),
        };
        let is_prefixed = list == "servers" || root.to_string().contains("${env:");
        let (mut found, mut seen) =
            (Self { servers: Vec::new(), skipped: Vec::new(), list, is_prefixed }, Vec::new());
        for (source, entry, folder) in lists
            .iter()
            .flat_map(|(_, all, folder)| all.iter().map(move |(name, it)| (name, it, folder)))
        {
            let is_off = folder
                .to_str()
                .and_then(|it| root["projects"][it]["disabledMcpServers"].as_array())
                .is_some_and(|off| off.contains(&json!(source)));
            // The same entry in two projects is one server, unless it has a relative path.
            let identity = (source, entry, entry.to_string().contains("\".").then_some(folder));
            if is_off {
                found.skipped.push(Skipped::new(source, "it is switched off"));
            } else if !seen.contains(&identity) {
                seen.push(identity);
                match found
                    .free_name(source)
                    .and_then(|name| server::translate(source, name, entry, folder, variable))
                {
                    Ok(server) => found.servers.push(server),
                    Err(error) => found.skipped.push(Skipped::new(source, error)),
                }
            }
        }
        Ok(found)
    }

    fn free_name(&self, source: &str) -> Result<ConnectorId> {
        let words: Vec<_> = source
            .split(|it: char| !it.is_ascii_alphanumeric())
            .filter(|it| !it.is_empty())
            .collect();
        let stem = Some(words.join("_").to_ascii_lowercase())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| "server".into());
        let stem = &stem[..stem.len().min(40)];
        let mut names = (1..).map(|n| if n == 1 { stem.to_owned() } else { format!("{stem}_{n}") });
        names
            .find(|name| self.servers.iter().all(|it| it.name.as_str() != name))
            .unwrap_or_default()
            .parse()
    }

    /// The text, in this client's own form, of one entry `gcs` that runs `command` with `environment`.
    /// It passes on the variables that the servers take secrets from.
    pub fn replacement(
        &self,
        command: &[String],
        environment: &BTreeMap<String, String>,
    ) -> String {
        let passed: BTreeSet<_> = self.servers.iter().flat_map(|it| &it.variables).collect();
        let mut entry =
            json!({ "command": command.first(), "args": command.get(1..), "env": environment });
        if self.list == "mcp_servers" {
            let pairs =
                environment.iter().map(|(name, value)| format!("{name} = {}\n", json!(value)));
            let (command, args, pairs) =
                (&entry["command"], &entry["args"], pairs.collect::<String>());
            return format!(
                "[mcp_servers.gcs]\ncommand = {command}\nargs = {args}\nenv_vars = {}\n\n[mcp_servers.gcs.env]\n{pairs}",
                json!(passed)
            );
        }
        for name in passed {
            entry["env"][name] =
                format!("${{{}{name}}}", if self.is_prefixed { "env:" } else { "" }).into();
        }
        format!("{:#}", json!({ self.list: { "gcs": entry } }))
    }
}

/// No error quotes the text, which may hold a secret.
fn document(text: &str) -> Result<Value> {
    if text.trim_start().starts_with(['{', '/']) {
        let parsed =
            jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default());
        return parsed.map_err(|error| {
            Error::invalid(format!("line {} is not JSON: {}", error.line_display(), error.kind()))
        });
    }
    toml_edit::de::from_str(text)
        .map_err(|error: toml_edit::de::Error| syntax_error(text, error.span(), error.message()))
}
