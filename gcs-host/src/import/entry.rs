//! One server's entry in any client's words, brought into one form. What has no place in it is named.

use std::collections::BTreeSet;

use gcs_contract::{Error, Result};
use gcs_intermediary::Limits;
use serde_json::{Map, Value, json};

use super::dialect::Dialect;
use super::server::{ImportedServer, items, text_of};

/// Each setting that is taken over, with its other names.
const KEPT: [(&str, &[&str]); 18] = [
    ("command", &["cmd"]),
    ("args", &[]),
    ("cwd", &[]),
    ("env", &["envs", "environment"]),
    ("env_vars", &[]),
    ("env_keys", &[]),
    ("envFile", &[]),
    ("url", &["httpUrl", "serverUrl", "uri"]),
    ("type", &["transport", "transportType"]),
    ("headers", &["http_headers"]),
    ("env_http_headers", &[]),
    ("bearer_token_env_var", &[]),
    ("oauth", &["auth"]),
    ("scopes", &[]),
    ("oauth_resource", &[]),
    ("timeout", &["tool_timeout_sec"]),
    ("enabled_tools", &["includeTools", "available_tools", "enabledTools", "tools"]),
    ("disabled_tools", &["excludeTools", "disabledTools"]),
];

/// These only label an entry, or were heeded before it got here.
const WITHOUT_EFFECT: [&str; 9] = [
    "name",
    "display_name",
    "description",
    "source",
    "bundled",
    "gallery",
    "version",
    "enabled",
    "disabled",
];

const ASKS_HERE: &str = "what runs unasked is decided here by `gcs approve` and `gcs grant`";
const STARTS_WITHIN: &str = "a server has limits.discovery_timeout_ms to start";
const REASONS: [(&str, &str); 7] = [
    ("tools", ASKS_HERE),
    ("autoApprove", ASKS_HERE),
    ("alwaysAllow", ASKS_HERE),
    ("trust", ASKS_HERE),
    ("startup_timeout_sec", STARTS_WITHIN),
    ("startup_timeout_ms", STARTS_WITHIN),
    ("headersHelper", "give the header as a credential whose secret comes from a command"),
];

/// Only Cline and its kin have these, and they count a timeout in seconds.
const OF_CLINE: [&str; 3] = ["autoApprove", "alwaysAllow", "transportType"];

/// `entry` with the first of each setting's names, and its variables as `${NAME}`. `server` gets a note of
/// each setting that is dropped.
pub(super) fn in_common_form(
    server: &mut ImportedServer,
    entry: &Value,
    dialect: Dialect,
    is_set: &dyn Fn(&str) -> bool,
) -> Value {
    let mut common = Value::Object(Map::new());

    for (name, value) in entry.as_object().into_iter().flatten() {
        let kept = KEPT.iter().find(|(own, others)| own == name || others.contains(&name.as_str()));
        match kept {
            // Codex has a table of this name, which says for each tool whether to ask.
            Some(_) if name == "tools" && value.is_object() => note_dropped(server, name),
            Some((own, _)) if !value.is_null() => {
                common[*own] = with_braces(value, dialect, is_set)
            }
            None if !WITHOUT_EFFECT.contains(&name.as_str()) && !is_unset(value) => {
                note_dropped(server, name);
            }
            _ => {}
        }
    }

    match common["command"].take() {
        // Zed once had all of a program in here.
        Value::Object(mut program) => {
            common["command"] = program.remove("path").unwrap_or_default();
            program.into_iter().for_each(|(name, value)| common[name] = value);
        }
        Value::Array(words) => {
            common["command"] = json!(words.first());
            common["args"] = json!(words.get(1..));
        }
        command => common["command"] = command,
    }

    // Goose keeps these secrets itself, and passes them on as variables.
    for name in items(&common["env_keys"].take()).iter().map(text_of) {
        if let Value::Object(_) | Value::Null = common["env"] {
            common["env"][&name] = format!("${{{name}}}").into();
        }
    }

    common["timeout"] = json!(timeout_ms(entry, &common["timeout"], dialect));
    common
}

/// Gives `server` the settings that programs and URLs share. Fails if its tools are not listed by name.
pub(super) fn take_shared(
    server: &mut ImportedServer,
    entry: &Value,
    dialect: Dialect,
) -> Result<()> {
    server.settings.timeout_ms = entry["timeout"].as_u64().filter(|timeout_ms| *timeout_ms > 0);
    if server.settings.timeout_ms > Some(Limits::default().call_timeout_ms) {
        server.notes.push("its timeout holds only as far as limits.call_timeout_ms, which is 10 minutes by default".into());
    }
    server.settings.disabled_tools = tool_names(&entry["disabled_tools"])?.unwrap_or_default();

    // For Goose an empty list means all.
    let enabled = tool_names(&entry["enabled_tools"])?;
    let means_all = |names: &BTreeSet<String>| {
        names.contains("*") || (names.is_empty() && dialect == Dialect::Goose)
    };
    server.settings.enabled_tools = enabled.filter(|names| !means_all(names));
    Ok(())
}

pub(super) fn note_dropped(server: &mut ImportedServer, name: &str) {
    let reason = REASONS.iter().find(|(known, _)| *known == name);
    let reason = reason.map(|(_, reason)| format!(": {reason}")).unwrap_or_default();
    server.notes.push(format!("its setting {name:.60} was dropped{reason}"));
}

fn tool_names(list: &Value) -> Result<Option<BTreeSet<String>>> {
    // Gemini CLI lets a tool's arguments follow its name.
    let name_in = |text: &str| text.split('(').next().unwrap_or(text).trim().to_owned();
    match list {
        Value::Null => Ok(None),
        Value::String(name) => Ok(Some([name_in(name)].into())),
        Value::Array(names) => Ok(Some(names.iter().map(|name| name_in(&text_of(name))).collect())),
        _ => Err(Error::invalid("it switches tools on or off in a way that is not understood")),
    }
}

fn timeout_ms(entry: &Value, timeout: &Value, dialect: Dialect) -> Option<u64> {
    let number = timeout.as_f64().or_else(|| timeout.as_str()?.parse().ok())?;

    // Clients of one dialect differ in the unit, but nobody gives a call less than a second.
    let is_in_seconds = number < 1000.0
        || matches!(dialect, Dialect::Codex | Dialect::Goose)
        || (number <= 3600.0 && OF_CLINE.iter().any(|name| !entry[name].is_null()));
    Some(if is_in_seconds { number * 1000.0 } else { number } as u64)
}

fn with_braces(value: &Value, dialect: Dialect, is_set: &dyn Fn(&str) -> bool) -> Value {
    let braced = |inner| with_braces(inner, dialect, is_set);
    match value {
        Value::String(text) => dialect.with_braces(text, is_set).into(),
        Value::Array(list) => list.iter().map(braced).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, inner)| (name.clone(), braced(inner))).collect()
        }
        plain => plain.clone(),
    }
}

fn is_unset(value: &Value) -> bool {
    [Value::Null, json!(false), json!([]), json!({}), json!("")].contains(value)
}
