//! Finding the servers in a client's settings file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, Result};
use gcs_intermediary::Skipped;
use serde_json::{Value, json};

use super::dialect::{Dialect, Habits};
use super::server::{ImportedServer, items};
use super::switches::{self, Switches};
use super::values::Scope;
use super::{document, entry, oauth, program, project, remote};

const MAX_NAME_BYTES: usize = 40;

/// Of all who list `mcpServers`, only Gemini CLI has these in an entry.
const OF_GEMINI: [&str; 4] = ["httpUrl", "includeTools", "excludeTools", "trust"];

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
    dialect: Dialect,
    habits: Habits,
}

/// One list of servers in the file. Claude Code has one for each project.
struct ServerList<'a> {
    dialect: Dialect,
    entries: Vec<(&'a str, &'a Value)>,
    project: PathBuf,
}

impl ClientSettings {
    /// Reads the file, and never changes it. `variable` gives the values of variables that name paths.
    ///
    /// It blocks. Fails if the file is unreadable, malformed, or lists no servers.
    pub fn read(path: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let bytes = document::bytes_of(path)?;
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let project = project::around(&absolute);

        let beside = switches::read_beside(&absolute)?;
        let is_named_as_geminis = absolute.ends_with("settings.json");
        let mut found = document::parse(&bytes)
            .and_then(|root| Self::find(&root, &beside, is_named_as_geminis, &project, variable))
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
        Self::find(&document::parse(bytes)?, &[], false, folder, variable)
    }

    fn find(
        root: &Value,
        beside: &[Value],
        is_named_as_geminis: bool,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let lists = server_lists(root, folder, is_named_as_geminis);
        let Some(&ServerList { dialect, .. }) = lists.first() else {
            return Err(Error::invalid(
                "it has no mcpServers, servers, mcp_servers, context_servers or extensions",
            ));
        };

        let habits = Habits {
            prefixes_variables: dialect == Dialect::VsCode || root.to_string().contains("${env:"),
            is_within_mcp: root["mcp"]["servers"].is_object(),
            longest_timeout: None,
        };
        let mut found = Self { servers: Vec::new(), skipped: Vec::new(), dialect, habits };
        let variable = |name: &str| match name.strip_prefix("input:") {
            Some(id) => default_input(root, id),
            None => variable(name),
        };

        let mut seen = Vec::new();
        for ServerList { dialect, entries, project } in &lists {
            let of_project = &root["projects"][project.to_str().unwrap_or_default()];
            let switches = Switches::new([root, of_project].into_iter().chain(beside));

            for &(source, entry) in entries {
                if switches.is_off(source) || entry["disabled"] == true || entry["enabled"] == false
                {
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

                match found.translate(source, entry, *dialect, project, &variable) {
                    Ok(mut server) => {
                        switches.apply(source, &mut server);
                        found.add(server, entry);
                    }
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
        self.dialect.entry_for_gcs(command, environment, &passed, &self.habits)
    }

    fn add(&mut self, server: ImportedServer, entry: &Value) {
        if server.settings.disabled_tools.contains("*") {
            return self.skipped.push(Skipped::new(&server.source, "it is switched off"));
        }

        // The client must wait for `gcs` as long as it did for any of its servers.
        let timeout_ms = server.settings.timeout_ms;
        if self.servers.iter().all(|other| other.settings.timeout_ms < timeout_ms) {
            let written =
                ["timeout", "tool_timeout_sec"].into_iter().find_map(|name| entry.get(name));
            self.habits.longest_timeout = written.cloned();
        }
        self.servers.push(server);
    }

    fn translate(
        &self,
        source: &str,
        written: &Value,
        dialect: Dialect,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<ImportedServer> {
        let mut server = ImportedServer::new(source, self.free_name(source)?);
        server.original = json!({ dialect.list_name(): { source: written } }).to_string().into();

        let project = project::meant_by(written, folder, variable)?;
        let note = |project: &PathBuf| format!("its project is taken to be {}", project.display());
        server.notes.extend(project.as_ref().map(note));
        let scope = &Scope { folder: project.as_deref().unwrap_or(folder), variable };

        let is_set = |name: &str| variable(name).is_some();
        let entry = entry::in_common_form(&mut server, written, dialect, &is_set);
        entry::take_shared(&mut server, &entry, dialect)?;

        if let Some(command) = entry["command"].as_str() {
            program::translate(&mut server, scope, command, &entry)?;
        } else if let Some(url) = entry["url"].as_str() {
            remote::translate(&mut server, scope, url, &entry)?;
            oauth::translate(&mut server, scope, &entry);
        } else if matches!(dialect, Dialect::Zed | Dialect::Goose) {
            return Err(Error::invalid("the client runs it itself, so it has to stay there"));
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

/// The lists at the top of the file and under `mcp`, which belong to `folder`, and each project's.
fn server_lists<'a>(
    root: &'a Value,
    folder: &Path,
    is_named_as_geminis: bool,
) -> Vec<ServerList<'a>> {
    let mut holders = vec![(root, folder.to_owned()), (&root["mcp"], folder.to_owned())];
    if let Some(projects) = root["projects"].as_object() {
        holders.extend(projects.iter().map(|(path, project)| (project, PathBuf::from(path))));
    }

    let mut lists = Vec::new();
    for (holder, project) in holders {
        for mut dialect in Dialect::ALL {
            let Some(entries) = dialect.entries_in(holder) else { continue };

            let has_word_of_gemini =
                |(_, entry): &(&str, &Value)| OF_GEMINI.iter().any(|name| !entry[name].is_null());
            if dialect == Dialect::Common
                && (is_named_as_geminis || entries.iter().any(has_word_of_gemini))
            {
                dialect = Dialect::Gemini;
            }
            lists.push(ServerList { dialect, entries, project: project.clone() });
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
