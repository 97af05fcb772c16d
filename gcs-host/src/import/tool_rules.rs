//! The rules in which clients name tools across all their servers, such as `mcp__wiki__delete_*`.

use serde_json::Value;
use wildmatch::WildMatch;

use super::server::{items, text_of};

/// No client has longer names, and the time to compare two grows with the square of this.
const MAX_PATTERN_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Off,
    On,
    Ask,
}

pub(super) struct Rule {
    /// A pattern for the server's own names.
    pub(super) tools: String,
    pub(super) effect: Effect,
}

/// What `settings` say of the tools of `server`. A later rule goes before an earlier one.
pub(super) fn of(settings: &Value, server: &str) -> Vec<Rule> {
    let mut rules = Rules(Vec::new());
    let listed =
        |pointer: &str| settings.pointer(pointer).map_or(&[][..], items).iter().map(text_of);

    // Claude Code and Cursor.
    for (list, effect) in [("/permissions/deny", Effect::Off), ("/permissions/ask", Effect::Ask)] {
        for rule in listed(list) {
            match rule.strip_prefix("Mcp(").and_then(|rest| rest.strip_suffix(')')) {
                Some(rule) => rules.add(rule, &format!("{server}:"), effect),
                None => rules.add(&rule, &format!("{}__", claude_prefix(server)), effect),
            }
        }
    }

    // Goose; then Gemini CLI, Continue and Amp, where a name may also stand without its server's.
    listed("/user/never_allow")
        .for_each(|rule| rules.add(&rule, &format!("{server}__"), Effect::Off));
    for rule in ["/tools/exclude", "/excludeTools", "/exclude", "/amp.tools.disable"]
        .into_iter()
        .flat_map(listed)
    {
        for prefix in [String::new(), format!("{server}__"), format!("mcp__{server}__")] {
            rules.add(&rule, &prefix, Effect::Off);
        }
    }

    rules.add_opencodes(settings, server);
    rules.add_zeds(&settings["agent"], server);
    rules.0
}

pub(super) fn claude_prefix(server: &str) -> String {
    let is_kept = |sign: char| sign.is_ascii_alphanumeric() || sign == '-';
    format!("mcp__{}", server.replace(|sign| !is_kept(sign), "_"))
}

struct Rules(Vec<Rule>);

impl Rules {
    /// Adds what `pattern` asks of a tool's name, where the client puts `prefix` before that.
    fn add(&mut self, pattern: &str, prefix: &str, effect: Effect) {
        let ends = pattern.char_indices().map(|(at, _)| at).chain([pattern.len()]);
        for end in ends.take(MAX_PATTERN_BYTES) {
            let start = &pattern[..end];
            // A star may reach from the prefix into the name.
            let rest = &pattern[start.strip_suffix('*').unwrap_or(start).len()..];
            if !rest.is_empty() && WildMatch::new(start).matches(prefix) {
                self.0.push(Rule { tools: rest.into(), effect });
            }
        }
    }

    /// Those of its main agent go before the general ones.
    fn add_opencodes(&mut self, settings: &Value, server: &str) {
        let agent = &settings["agent"][settings["default_agent"].as_str().unwrap_or("build")];
        let tables =
            [&settings["tools"], &settings["permission"], &agent["tools"], &agent["permission"]];

        for (pattern, value) in tables.into_iter().flat_map(members) {
            if let Some(effect) = effect_of(value) {
                self.add(pattern, &format!("{server}_"), effect);
            }
        }
    }

    /// Tools are on or off in each profile, of which the default one counts, and may be denied in all.
    fn add_zeds(&mut self, agent: &Value, server: &str) {
        let profile = &agent["profiles"][agent["default_profile"].as_str().unwrap_or("write")];
        if profile["enable_all_context_servers"] == false {
            self.add("*", "", Effect::Off);
        }
        for (name, value) in members(&profile["context_servers"][server]["tools"]) {
            self.0.extend(effect_of(value).map(|effect| Rule { tools: name.clone(), effect }));
        }

        for (name, permission) in members(&agent["tool_permissions"]["tools"]) {
            if let Some(effect @ (Effect::Off | Effect::Ask)) = effect_of(&permission["default"]) {
                self.add(name, &format!("mcp:{server}:"), effect);
            }
        }
    }
}

fn members(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn effect_of(value: &Value) -> Option<Effect> {
    match (value.as_bool(), value.as_str()) {
        (Some(false), _) | (_, Some("deny")) => Some(Effect::Off),
        (Some(true), _) | (_, Some("allow")) => Some(Effect::On),
        (_, Some("ask" | "confirm")) => Some(Effect::Ask),
        _ => None,
    }
}
