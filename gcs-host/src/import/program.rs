//! An entry that starts a program.

use std::collections::BTreeMap;
use std::path::Path;

use gcs_contract::{Error, Result};
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde_json::Value;

use super::sandbox::propose_sandbox;
use super::server::{ImportedServer, items, pairs, text_of};
use super::values::{Scope, Setting};

/// Gives `server` the command line, environment and sandbox of `entry`.
pub(super) fn translate(
    server: &mut ImportedServer,
    scope: &Scope<'_>,
    command: &str,
    entry: &Value,
) -> Result<()> {
    let words = command_line(scope, command, entry)?;
    let own_variables = pairs(&entry["env"]);

    for (position, word) in words.iter().enumerate() {
        // A variable of the entry's own is for the program to fill in.
        let is_for_program =
            own_variables.iter().any(|(name, _)| word.contains(&format!("${{{name}}}")));
        let word = if is_for_program {
            word.clone()
        } else {
            without_secret(server, scope, &words, position)?
        };
        server.settings.command.push(word);
    }

    for (name, value) in environment(scope, entry)? {
        match scope.classify(server, &name, &value, &credential_name(&name))? {
            Setting::Plain(text) => {
                server.settings.env.insert(name, text);
            }
            Setting::Secret(location) => {
                server.settings.secret_env.insert(name, location);
            }
        }
    }

    let directory = match entry["cwd"].as_str() {
        Some(directory) => scope.folder.join(scope.require(directory, "cwd")?.text),
        None => scope.folder.to_owned(),
    };
    server.settings.directory = Some(directory.components().collect());
    server.settings.sandbox = propose_sandbox(&server.settings, &[]);
    Ok(())
}

/// The program and its arguments. Fails if it is the entry that an earlier import suggested.
fn command_line(scope: &Scope<'_>, command: &str, entry: &Value) -> Result<Vec<String>> {
    let command = scope.require(command, "command")?.text;
    let arguments: Vec<_> = items(&entry["args"]).iter().map(text_of).collect();

    // Cursor lets the arguments stand in the command.
    let words: Vec<_> = if arguments.is_empty() && !Path::new(&command).exists() {
        command.split_whitespace().map(String::from).collect()
    } else {
        [vec![command], arguments].concat()
    };

    let program = words.first().and_then(|program| Path::new(program).file_stem());
    if program.is_some_and(|stem| stem == "gcs") {
        return Err(Error::invalid("it is gcs itself"));
    }
    Ok(words)
}

/// The word at `position`, with a variable in place of its value if that is a secret.
fn without_secret(
    server: &mut ImportedServer,
    scope: &Scope<'_>,
    words: &[String],
    position: usize,
) -> Result<String> {
    let word = &words[position];
    let (option, value) = match word.split_once('=') {
        Some((option, value)) if word.starts_with('-') => (Some(option), value),
        _ => (None, word.as_str()),
    };
    let label = option.or(option_before(words, position)).unwrap_or_default();

    let variable = format!("GCS_ARGUMENT_{position}");
    let value = match scope.classify(server, label, value, &credential_name(&variable))? {
        Setting::Plain(text) => text,
        Setting::Secret(location) => {
            server.settings.secret_env.insert(variable.clone(), location);
            format!("${{{variable}}}")
        }
    };

    Ok(match option {
        Some(option) => format!("{option}={value}"),
        None => value,
    })
}

/// The option whose value the word at `position` seems to be, as in `--token abc`.
fn option_before(words: &[String], position: usize) -> Option<&str> {
    let word = &words[position];
    let before = &words[position.checked_sub(1)?];

    let takes_a_value = before.starts_with('-') && !before.contains('=');
    let is_a_value = !word.starts_with("--") && word.len() > 2;
    (takes_a_value && is_a_value).then_some(before.as_str())
}

/// The entry's variables. Its `env` overrides what it passes on, and that overrides its `envFile`.
fn environment(scope: &Scope<'_>, entry: &Value) -> Result<BTreeMap<String, String>> {
    let mut variables = env_file(scope, entry)?;

    for name in items(&entry["env_vars"]).iter().filter_map(Value::as_str) {
        if (scope.variable)(name).is_some() {
            variables.insert(name.to_owned(), format!("${{{name}}}"));
        }
    }

    variables.extend(pairs(&entry["env"]));
    Ok(variables)
}

fn env_file(scope: &Scope<'_>, entry: &Value) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    let Some(path) = entry["envFile"].as_str().and_then(|path| scope.expand(path)) else {
        return Ok(variables);
    };

    let unreadable = |why: &dyn std::fmt::Display| {
        Error::invalid(format!("cannot read its envFile {}: {why}", path.text))
    };
    let bytes = std::fs::read(scope.folder.join(&path.text)).map_err(|error| unreadable(&error))?;
    let text = decode_text(&bytes).ok_or_else(|| unreadable(&NOT_UTF_8))?;

    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some((name, value)) = line.trim_start_matches("export ").split_once('=') {
            variables.insert(name.trim().into(), value.trim().trim_matches(['"', '\'']).into());
        }
    }
    Ok(variables)
}

/// The name under which a connector knows the secret in `variable`.
fn credential_name(variable: &str) -> String {
    format!("env.{}", variable.to_ascii_lowercase())
}
