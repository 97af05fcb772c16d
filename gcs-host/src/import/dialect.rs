//! How clients differ in where they list servers, how they write variables, and what their entries look like.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

pub(crate) const CODEX_LIST: &str = "mcp_servers";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    /// Claude's, which Cursor, Windsurf, Cline and many more have taken up.
    Common,
    Gemini,
    VsCode,
    Codex,
    Zed,
    Goose,
    /// Crush has a list of the same name.
    OpenCode,
    Amp,
    Continue,
}

/// What one file does that the entry for `gcs` must do too.
#[derive(Debug)]
pub(super) struct Habits {
    /// Whether it writes a variable as `${env:NAME}`.
    pub(super) prefixes_variables: bool,
    /// Whether its list is under `mcp`, as in VS Code's general settings.
    pub(super) is_within_mcp: bool,
    /// As it is written, in the client's own unit.
    pub(super) longest_timeout: Option<Value>,
}

impl Dialect {
    pub(super) const ALL: [Self; 8] = [
        Self::Common,
        Self::VsCode,
        Self::Codex,
        Self::Zed,
        Self::Goose,
        Self::OpenCode,
        Self::Amp,
        Self::Continue,
    ];

    /// The member under which the client lists its servers.
    pub(super) fn list_name(self) -> &'static str {
        match self {
            Self::Common | Self::Gemini | Self::Continue => "mcpServers",
            Self::VsCode => "servers",
            Self::Codex => CODEX_LIST,
            Self::Zed => "context_servers",
            Self::Goose => "extensions",
            Self::OpenCode => "mcp",
            Self::Amp => "amp.mcpServers",
        }
    }

    /// The entries by name, if `holder` has this client's list.
    pub(super) fn entries_in(self, holder: &Value) -> Option<Vec<(&str, &Value)>> {
        let list = &holder[self.list_name()];
        if self == Self::Continue {
            let entries = list.as_array()?.iter();
            let name_of = |entry| Value::as_str(entry).unwrap_or("server");
            return Some(entries.map(|entry| (name_of(&entry["name"]), entry)).collect());
        }

        // Other clients have something else under these two names.
        let entries = list.as_object()?.iter().map(|(name, entry)| (name.as_str(), entry));
        let is_shared_name = matches!(self, Self::OpenCode | Self::Goose);
        let is_entry =
            |(_, entry): (&str, &Value)| entry["type"].is_string() || entry["command"].is_array();
        if is_shared_name && !entries.clone().any(is_entry) {
            return None;
        }
        Some(entries.collect())
    }

    /// `text` with each variable as `${NAME}`. `is_set` tells a variable from a text with a `$` in it.
    pub(super) fn with_braces(self, text: &str, is_set: &dyn Fn(&str) -> bool) -> String {
        match self {
            Self::OpenCode => {
                let text = text.replace("{env:", "${").replace("{file:", "${file:");
                brace_bare_variables(&text, is_set)
            }
            Self::Gemini => brace_bare_variables(text, is_set),
            Self::Continue => text.replace("${{ secrets.", "${").replace(" }}", "}"),
            _ => text.to_owned(),
        }
    }

    /// One entry `gcs` that runs `command` with `environment`, and passes on the variables `passed`.
    pub(super) fn entry_for_gcs(
        self,
        command: &[String],
        environment: &BTreeMap<String, String>,
        passed: &BTreeSet<&String>,
        habits: &Habits,
    ) -> String {
        let program = json!(command.first());
        let arguments = json!(command.get(1..));

        let mut with_passed = json!(environment);
        for name in passed {
            with_passed[*name] = match self {
                Self::OpenCode => format!("{{env:{name}}}"),
                Self::Continue => format!("${{{{ secrets.{name} }}}}"),
                _ if habits.prefixes_variables => format!("${{env:{name}}}"),
                _ => format!("${{{name}}}"),
            }
            .into();
        }

        // JSON's strings and lists are also TOML and YAML.
        let timeout_after = |start: &str| {
            habits.longest_timeout.as_ref().map(|timeout| format!("{start}{timeout}\n"))
        };
        let mut entry = match self {
            Self::Codex => {
                let mut text =
                    format!("[mcp_servers.gcs]\ncommand = {program}\nargs = {arguments}\n");
                text.extend(timeout_after("tool_timeout_sec = "));
                text += &format!("env_vars = {}\n\n[mcp_servers.gcs.env]\n", json!(passed));
                for (name, value) in environment {
                    text += &format!("{name} = {}\n", json!(value));
                }
                return text;
            }
            Self::Goose => {
                let (environment, passed) = (json!(environment), json!(passed));
                return format!(
                    "extensions:\n  gcs:\n    name: gcs\n    type: stdio\n    enabled: true\n    cmd: {program}\n    \
                     args: {arguments}\n    envs: {environment}\n    env_keys: {passed}\n{}",
                    timeout_after("    timeout: ").unwrap_or_default()
                );
            }
            Self::Continue => {
                return format!(
                    "mcpServers:\n  - name: gcs\n    command: {program}\n    args: {arguments}\n    env: {with_passed}\n"
                );
            }
            Self::OpenCode => {
                json!({ "type": "local", "command": command, "environment": with_passed })
            }
            _ => json!({ "command": program, "args": arguments, "env": with_passed }),
        };
        if let Some(timeout) = &habits.longest_timeout {
            entry["timeout"] = timeout.clone();
        }

        let list = json!({ self.list_name(): { "gcs": entry } });
        format!("{:#}", if habits.is_within_mcp { json!({ "mcp": list }) } else { list })
    }
}

/// `$NAME` is a variable if it is set, or is a word by itself.
fn brace_bare_variables(text: &str, is_set: &dyn Fn(&str) -> bool) -> String {
    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();

    for piece in pieces {
        let end = piece.find(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_');
        let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));

        let stands_alone = rest.is_empty() && (braced.is_empty() || braced.ends_with([' ', '=']));
        if !name.is_empty() && (stands_alone || is_set(name)) {
            braced += &format!("${{{name}}}{rest}");
        } else {
            braced += &format!("${piece}");
        }
    }
    braced
}
