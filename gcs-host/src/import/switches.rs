//! Servers and tools that a client switches off outside their own entries, also in the files beside its own.

use std::path::Path;

use gcs_contract::Result;
use serde_json::Value;

use super::document;
use super::server::{ImportedServer, items, text_of};
use super::tool_rules::{self, Effect};

/// What holds for the servers of one list.
pub(super) struct Switches<'a> {
    /// The file's own settings, its project's, and those of the files beside it.
    settings: Vec<&'a Value>,
}

/// The files in which the client whose file is at `path` keeps its switches. It blocks.
///
/// Fails if one is malformed, since a tool that it switches off would then be on.
pub(super) fn read_beside(path: &Path) -> Result<Vec<Value>> {
    let names: &[&str] = match path.file_name().and_then(|name| name.to_str()) {
        Some(".mcp.json" | ".claude.json") => {
            &[".claude/settings.json", ".claude/settings.local.json"]
        }
        Some("settings.json") => &["mcp-server-enablement.json"],
        Some("mcp.json") => &["cli.json", "cli-config.json"],
        Some("config.yaml") => &["permission.yaml", "permissions.yaml"],
        _ => &[],
    };

    let paths = names.iter().map(|name| path.with_file_name(name)).filter(|path| path.is_file());
    let read = |path: std::path::PathBuf| {
        document::parse(&document::bytes_of(&path)?).map_err(|error| error.context(path.display()))
    };
    paths.map(read).collect()
}

impl<'a> Switches<'a> {
    pub(super) fn new(settings: impl IntoIterator<Item = &'a Value>) -> Self {
        Self { settings: settings.into_iter().collect() }
    }

    pub(super) fn is_off(&self, server: &str) -> bool {
        let lists = [
            "/disabledMcpServers",
            "/disabledMcpjsonServers",
            "/mcp/excluded",
            "/excludeMCPServers",
        ];
        let is_listed = lists.iter().any(|list| self.texts_at(list).any(|name| name == server));

        let is_left_out = |list: &&str| {
            let allowed: Vec<_> = self.texts_at(list).collect();
            !allowed.is_empty() && !allowed.iter().any(|name| name == server)
        };
        let is_disabled = |settings: &&Value| settings[server.to_lowercase()]["enabled"] == false;

        is_listed
            || ["/mcp/allowed", "/allowMCPServers"].iter().any(is_left_out)
            || self.settings.iter().any(is_disabled)
            || self
                .texts_at("/permissions/deny")
                .any(|rule| rule == tool_rules::claude_prefix(server))
    }

    /// Switches off the tools of `server` that the client has off.
    pub(super) fn apply(&self, name: &str, server: &mut ImportedServer) {
        let settings = &mut server.settings;
        let mut has_exceptions = false;

        for rule in self.settings.iter().flat_map(|settings| tool_rules::of(settings, name)) {
            match rule.effect {
                Effect::Off => drop(settings.disabled_tools.insert(rule.tools)),
                Effect::On if settings.disabled_tools.remove(&rule.tools) => {}
                // These are exceptions from "all are off".
                Effect::On if has_exceptions || settings.disabled_tools.remove("*") => {
                    has_exceptions = true;
                    settings.enabled_tools.get_or_insert_default().insert(rule.tools);
                }
                Effect::On if settings.disables(&rule.tools) => {
                    server.notes.push(format!("the exception for {:.60} was dropped, so that stays off", rule.tools));
                }
                Effect::On => {}
                Effect::Ask => server.notes.push(format!(
                    "the rule to ask before {:.60} was dropped: correct its approval to \"required\"",
                    rule.tools
                )),
            }
        }
    }

    fn texts_at(&self, pointer: &str) -> impl Iterator<Item = String> {
        let lists = self.settings.iter().filter_map(move |settings| settings.pointer(pointer));
        lists.flat_map(items).map(text_of)
    }
}
