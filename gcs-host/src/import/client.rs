//! Finding the servers in a client's settings file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use gcs_intermediary::Skipped;
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde_json::{Map, Value, json};

use super::server::{ImportedServer, items};
use super::values::Scope;
use super::{program, remote};
use crate::toml::syntax_error;

/// Claude Code keeps much else in the same file.
const MAX_BYTES: u64 = 64 << 20;
const MAX_NAME_BYTES: usize = 40;

const VS_CODE_LIST: &str = "servers";
pub(crate) const CODEX_LIST: &str = "mcp_servers";
/// The members under which clients list their servers.
const LISTS: [&str; 3] = ["mcpServers", VS_CODE_LIST, CODEX_LIST];

/// The servers in an MCP client's settings file.
///
/// ```
/// let file = br#"{ "mcpServers": { "Time": { "command": "uvx", "args": ["mcp-server-time"] } } }"#;
/// let found = gcs_host::ClientSettings::parse(file, ".".as_ref(), &|_| None)?;
///
/// assert_eq!(found.servers[0].name.as_str(), "time");
/// assert!(!found.servers[0].settings.sandbox.network);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct ClientSettings {
    /// The servers that can be connectors.
    pub servers: Vec<ImportedServer>,
    /// The servers that cannot, or are switched off.
    pub skipped: Vec<Skipped>,
    /// The member under which the client lists servers.
    list_name: &'static str,
    /// Whether it writes a variable as `${env:NAME}`.
    prefixes_variables: bool,
}

/// One list of servers in the file. Claude Code has one for each project.
struct ServerList<'a> {
    name: &'static str,
    entries: &'a Map<String, Value>,
    project: PathBuf,
}

impl ClientSettings {
    /// Reads the file, and never changes it. `variable` gives the values of variables that name paths.
    ///
    /// It blocks. Fails if the file is unreadable, malformed, or lists no servers.
    pub fn read(path: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let unreadable = |error| {
            Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display()))
        };

        let absolute = std::path::absolute(path).map_err(unreadable)?;
        let mut project = absolute.parent().unwrap_or(&absolute).to_owned();
        if [".vscode", ".cursor", ".codex"].iter().any(|name| project.ends_with(name)) {
            project.pop();
        }

        let mut bytes = Vec::new();
        let file = std::fs::File::open(path).map_err(unreadable)?;
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;

        let mut found = Self::parse(&bytes, &project, variable)
            .map_err(|error| error.context(path.display()))?;
        for server in &mut found.servers {
            server.file = Some(absolute.canonicalize().unwrap_or_else(|_| absolute.clone()));
        }
        Ok(found)
    }

    /// Reads the content of a file that belongs to the project in `folder`. It fails as
    /// [`read`](Self::read) does.
    pub fn parse(
        bytes: &[u8],
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let root = parse_document(bytes)?;
        let lists = server_lists(&root, folder);
        let Some(ServerList { name: list_name, .. }) = lists.first() else {
            return Err(Error::invalid("it has no mcpServers, servers or mcp_servers"));
        };

        let mut found = Self {
            servers: Vec::new(),
            skipped: Vec::new(),
            list_name,
            prefixes_variables: *list_name == VS_CODE_LIST || root.to_string().contains("${env:"),
        };
        let variable = |name: &str| match name.strip_prefix("input:") {
            Some(id) => default_input(&root, id),
            None => variable(name),
        };

        let mut seen = Vec::new();
        for ServerList { entries, project, .. } in &lists {
            for (source, entry) in *entries {
                if is_disabled_in_project(&root, project, source) {
                    found.skipped.push(Skipped::new(source, "it is switched off"));
                    continue;
                }

                // The same entry in two projects is one server, unless it has a relative path.
                let has_relative_path = entry.to_string().contains("\".");
                let identity = (source, entry, has_relative_path.then_some(project));
                if seen.contains(&identity) {
                    continue;
                }
                seen.push(identity);

                match found.translate(
                    source,
                    entry,
                    &Scope { folder: project, variable: &variable },
                ) {
                    Ok(server) => found.servers.push(server),
                    Err(error) => found.skipped.push(Skipped::new(source, error)),
                }
            }
        }
        Ok(found)
    }

    /// The text, in this client's own form, of one entry `gcs` that runs `command` with `environment`.
    /// It passes on the variables that the servers take secrets from.
    pub fn replacement(
        &self,
        command: &[String],
        environment: &BTreeMap<String, String>,
    ) -> String {
        let passed: BTreeSet<_> =
            self.servers.iter().flat_map(|server| &server.variables).collect();
        let program = json!(command.first());
        let arguments = json!(command.get(1..));

        // JSON's strings and lists are also TOML.
        if self.list_name == CODEX_LIST {
            let mut text = format!("[mcp_servers.gcs]\ncommand = {program}\nargs = {arguments}\n");
            text += &format!("env_vars = {}\n\n[mcp_servers.gcs.env]\n", json!(passed));
            for (name, value) in environment {
                text += &format!("{name} = {}\n", json!(value));
            }
            return text;
        }

        let mut entry = json!({ "command": program, "args": arguments, "env": environment });
        let prefix = if self.prefixes_variables { "env:" } else { "" };
        for name in passed {
            entry["env"][name] = format!("${{{prefix}{name}}}").into();
        }
        format!("{:#}", json!({ self.list_name: { "gcs": entry } }))
    }

    fn translate(&self, source: &str, entry: &Value, scope: &Scope<'_>) -> Result<ImportedServer> {
        let mut server = ImportedServer::new(source, self.free_name(source)?, entry);
        server.original = json!({ self.list_name: { source: entry } }).to_string().into();
        if entry["disabled"] == true || entry["enabled"] == false {
            return Err(Error::invalid("it is switched off"));
        }

        if let Some(command) = entry["command"].as_str() {
            program::translate(&mut server, scope, command, entry)?;
        } else if let Some(url) = entry["url"].as_str().or(entry["serverUrl"].as_str()) {
            remote::translate(&mut server, scope, url, entry)?;
        } else {
            return Err(Error::invalid("it has neither a command nor a URL"));
        }
        Ok(server)
    }

    /// A connector name like `source` that no server has yet: `my_server`, then `my_server_2`.
    fn free_name(&self, source: &str) -> Result<ConnectorId> {
        let words: Vec<_> = source
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut stem =
            if words.is_empty() { "server".into() } else { words.join("_").to_ascii_lowercase() };
        stem.truncate(MAX_NAME_BYTES);

        let mut name = stem.clone();
        let mut number = 1;
        while self.servers.iter().any(|server| server.name.as_str() == name) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name.parse()
    }
}

/// Reads JSON, with or without comments, or TOML. No error quotes the text, which may hold a secret.
fn parse_document(bytes: &[u8]) -> Result<Value> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid("it is larger than 64 MiB"));
    }
    let text = decode_text(bytes).ok_or_else(|| Error::invalid(NOT_UTF_8))?;

    // A file that was converted twice has two carriage returns before each line feed.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");

    if text.trim_start().starts_with(['{', '/']) {
        let options = jsonc_parser::ParseOptions::default();
        return jsonc_parser::parse_to_serde_value(&text, &options).map_err(|error| {
            Error::invalid(format!("line {} is not JSON: {}", error.line_display(), error.kind()))
        });
    }
    toml_edit::de::from_str(&text)
        .map_err(|error| syntax_error(&text, error.span(), error.message()))
}

/// The lists at the top of the file and under `mcp`, which belong to `folder`, and each project's.
fn server_lists<'a>(root: &'a Value, folder: &Path) -> Vec<ServerList<'a>> {
    let mut holders = vec![(root, folder.to_owned()), (&root["mcp"], folder.to_owned())];
    if let Some(projects) = root["projects"].as_object() {
        holders.extend(projects.iter().map(|(path, project)| (project, PathBuf::from(path))));
    }

    let mut lists = Vec::new();
    for (holder, project) in holders {
        for name in LISTS {
            if let Some(entries) = holder[name].as_object() {
                lists.push(ServerList { name, entries, project: project.clone() });
            }
        }
    }
    lists
}

/// The default of one of VS Code's `inputs`, unless that is a password.
fn default_input(root: &Value, id: &str) -> Option<String> {
    let inputs = items(&root["inputs"]);
    let input = inputs.iter().find(|input| input["id"] == id && input["password"] != true)?;
    input["default"].as_str().map(Into::into)
}

fn is_disabled_in_project(root: &Value, project: &Path, source: &str) -> bool {
    let Some(project) = project.to_str() else { return false };
    items(&root["projects"][project]["disabledMcpServers"]).iter().any(|name| name == source)
}
