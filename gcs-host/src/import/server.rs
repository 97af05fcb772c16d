//! From one entry of a client's settings to a connector.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gcs_contract::{
    ConnectorId, CredentialReference, Error, Name, Placement, Result, SecretLocation,
};
use serde_json::Value;

use super::ImportedServer;
use super::secrets::{is_telling, looks_like_secret, looks_secret};
use gcs_connectors::McpSettings;

/// The reference servers that need no network. Any other is given it.
const OFFLINE: [&str; 7] =
    ["everything", "filesystem", "git", "memory", "sequential-thinking", "sqlite", "time"];
const SCRIPTS: [&str; 7] = ["cjs", "jar", "js", "mjs", "py", "sh", "ts"];

struct Translation<'a> {
    server: ImportedServer,
    folder: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<String>,
}

pub(super) fn translate(
    source: &str,
    name: ConnectorId,
    entry: &Value,
    folder: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<ImportedServer> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err(Error::invalid("it is switched off"));
    }
    let server = ImportedServer {
        source: source.into(),
        name,
        settings: McpSettings::default(),
        secrets: BTreeMap::new(),
        variables: BTreeSet::new(),
        notes: Vec::new(),
        enabled_tools: names(&entry["enabled_tools"]),
        disabled_tools: names(&entry["disabled_tools"])
            .or(names(&entry["disabledTools"]))
            .unwrap_or_default(),
    };
    let mut translation = Translation { server, folder, variable };
    match (entry["command"].as_str(), entry["url"].as_str().or(entry["serverUrl"].as_str())) {
        (Some(command), _) => translation.program(command, entry)?,
        (None, Some(url)) => translation.remote(url, entry)?,
        (None, None) => return Err(Error::invalid("it has neither a command nor a URL")),
    }
    Ok(translation.server)
}

fn names(list: &Value) -> Option<BTreeSet<String>> {
    list.as_array().map(|all| all.iter().map(text_of).collect())
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn pairs(table: &Value) -> impl Iterator<Item = (&str, String)> {
    table
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, it)| !it.is_null())
        .map(|(name, it)| (&**name, text_of(it)))
}

/// The variable that `value` is, and nothing else.
fn sole_variable(value: &str) -> Option<&str> {
    let name = value.strip_prefix("${")?.strip_suffix('}')?;
    let name = name.strip_prefix("env:").unwrap_or(name);
    let is_place = ["HOME", "PATH", "userHome", "workspaceFolder"].contains(&name);
    Some(name).filter(|it| {
        !is_place
            && !it.is_empty()
            && it.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

impl Translation<'_> {
    /// With its variables filled in, and whether one of them may be a secret; or `None` if one has no value.
    fn expand(&self, text: &str) -> Option<(String, bool)> {
        let home = || (self.variable)("HOME").or_else(|| (self.variable)("USERPROFILE"));
        let text = text
            .strip_prefix("~/")
            .map_or_else(|| text.to_owned(), |rest| format!("${{userHome}}/{rest}"));
        let mut pieces = text.split("${");
        let (mut whole, mut has_secret) = (pieces.next()?.to_owned(), false);
        for piece in pieces {
            let Some((inner, rest)) = piece.split_once('}') else {
                whole += &format!("${{{piece}");
                continue;
            };
            let (name, default) = inner
                .split_once(":-")
                .map_or((inner, None), |(name, it)| (name, Some(it.to_owned())));
            let name = name.strip_prefix("env:").unwrap_or(name);
            let value = match name {
                "workspaceFolder" | "workspaceRoot" => self.folder.to_str()?.into(),
                "userHome" => home()?,
                "pathSeparator" | "/" => std::path::MAIN_SEPARATOR.into(),
                _ => (self.variable)(name)
                    .or(default)
                    .inspect(|value| has_secret |= looks_like_secret(name, value))?,
            };
            whole += &(value + rest);
        }
        Some((whole, has_secret))
    }

    /// The plain value; or, for a secret, where it will be. `credential` is its name in the connector.
    fn settle(
        &mut self,
        label: &str,
        value: &str,
        credential: &str,
    ) -> Result<Result<String, SecretLocation>> {
        let expanded = self.expand(value);
        let is_place = expanded
            .as_ref()
            .is_some_and(|(text, _)| Path::new(text).is_absolute() && Path::new(text).exists());
        if let Some(variable) = sole_variable(value).filter(|_| !is_place) {
            self.server.variables.insert(variable.into());
            return Ok(Err(SecretLocation::Env(variable.into())));
        }
        Ok(match expanded {
            Some((text, false)) if !looks_like_secret(label, &text) => Ok(text),
            secret => {
                self.server.notes.push(match &secret {
                    Some(_) => format!("{credential} was taken for a secret"),
                    None if value.starts_with("${") && value.ends_with('}') => format!("{credential} must still be given"),
                    None => format!("{credential} must still be given, as a whole, with the text around its variable"),
                });
                self.server
                    .secrets
                    .insert(credential.parse()?, secret.map(|(text, _)| text.into()));
                Err(SecretLocation::Broker)
            }
        })
    }

    fn program(&mut self, command: &str, entry: &Value) -> Result<()> {
        let unknown = |what: &str| {
            Error::invalid(format!("its {what} uses a variable that has no value here"))
        };
        let command = self.expand(command).ok_or_else(|| unknown("command"))?.0;
        let given: Vec<_> = entry["args"].as_array().into_iter().flatten().map(text_of).collect();
        // Cursor lets the arguments stand in the command.
        let is_line = given.is_empty() && !Path::new(&command).exists();
        let words: Vec<_> = if is_line {
            command.split_whitespace().map(String::from).collect()
        } else {
            [vec![command], given].concat()
        };
        if words.first().is_some_and(|it| Path::new(it).file_stem().is_some_and(|it| it == "gcs")) {
            return Err(Error::invalid("it is gcs itself"));
        }
        for (at, word) in words.iter().enumerate() {
            // A variable of the entry's own is for the program to fill in.
            if pairs(&entry["env"]).any(|(name, _)| word.contains(&format!("${{{name}}}"))) {
                self.server.settings.command.push(word.clone());
                continue;
            }
            let (option, value) = word
                .split_once('=')
                .filter(|_| word.starts_with('-'))
                .map_or(("", &**word), |it| it);
            let before = at.checked_sub(1).map(|it| &*words[it]).filter(|it| {
                it.starts_with('-')
                    && !it.contains('=')
                    && !word.starts_with("--")
                    && word.len() > 2
            });
            let label = Some(option).filter(|it| !it.is_empty()).or(before).unwrap_or_default();
            let variable = format!("GCS_ARGUMENT_{at}");
            let value = match self.settle(
                label,
                value,
                &format!("env.{}", variable.to_ascii_lowercase()),
            )? {
                Ok(plain) => plain,
                Err(location) => {
                    self.server.settings.secret_env.insert(variable.clone(), location);
                    format!("${{{variable}}}")
                }
            };
            self.server.settings.command.push(if option.is_empty() {
                value
            } else {
                format!("{option}={value}")
            });
        }
        let passed = entry["env_vars"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .filter(|name| (self.variable)(name).is_some())
            .map(|name| (name, format!("${{{name}}}")));
        let from_file = self.env_file(entry)?;
        let all = from_file
            .iter()
            .map(|(name, value)| (&**name, value.clone()))
            .chain(passed)
            .chain(pairs(&entry["env"]));
        for (name, value) in all.collect::<BTreeMap<_, _>>() {
            match self.settle(name, &value, &format!("env.{}", name.to_ascii_lowercase()))? {
                Ok(plain) => drop(self.server.settings.env.insert(name.into(), plain)),
                Err(location) => {
                    drop(self.server.settings.secret_env.insert(name.into(), location))
                }
            }
        }
        let directory = entry["cwd"]
            .as_str()
            .map(|it| self.expand(it).ok_or_else(|| unknown("cwd")))
            .transpose()?;
        self.propose_sandbox(&self.folder.join(directory.map(|it| it.0).unwrap_or_default()));
        Ok(())
    }

    fn env_file(&self, entry: &Value) -> Result<Vec<(String, String)>> {
        let Some((path, _)) = entry["envFile"].as_str().and_then(|it| self.expand(it)) else {
            return Ok(Vec::new());
        };
        let bytes = std::fs::read(self.folder.join(&path))
            .map_err(|error| Error::invalid(format!("cannot read its envFile {path}: {error}")))?;
        let text = gcs_connectors::decode_text(&bytes).unwrap_or_default();
        let lines = text
            .lines()
            .map(str::trim)
            .filter(|it| !it.starts_with('#'))
            .filter_map(|it| it.trim_start_matches("export ").split_once('='));
        Ok(lines
            .map(|(name, value)| {
                (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())
            })
            .collect())
    }

    /// It may change what its arguments name, and what variables name as its data; and read what others name.
    fn propose_sandbox(&mut self, directory: &Path) {
        let McpSettings { command, env, sandbox, directory: start, .. } = &mut self.server.settings;
        let is_offline = |word: &String| {
            let name = word
                .rsplit(['/', '\\'])
                .next()
                .and_then(|it| it.split(['@', '=']).next())
                .unwrap_or_default()
                .replace('_', "-");
            name.trim_start_matches("mcp-")
                .strip_prefix("server-")
                .is_some_and(|it| OFFLINE.contains(&it))
        };
        (sandbox.network, *start) =
            (!command.iter().any(is_offline), Some(directory.components().collect()));
        let place = |text: &str| {
            Some(directory.join(text).components().collect::<PathBuf>())
                .filter(|_| !text.is_empty() && !text.contains("://"))
        };
        let is_script = |path: &Path| {
            path.extension().is_some_and(|it| SCRIPTS.iter().any(|script| it == *script))
        };
        let named = command.iter().skip(1).filter_map(|word| place(word.rsplit('=').next()?));
        let mut write: BTreeSet<_> = named.filter(|it| it.exists() && !is_script(it)).collect();
        for (name, path) in env
            .iter()
            .filter(|(name, it)| {
                !["HOME", "PATH"].contains(&name.as_str()) && Path::new(it).is_absolute()
            })
            .filter_map(|(name, it)| Some((name, place(it)?)))
        {
            let is_data = ["CACHE", "DATA", "DB", "LOG", "MEMORY", "OUTPUT", "STORAGE", "VAULT"]
                .iter()
                .any(|it| name.contains(it));
            match (path.exists(), is_data && !is_telling(name)) {
                (true, true) => write.extend([path]),
                (true, false) => sandbox.read.push(path),
                (false, true) => {
                    write.extend(path.parent().filter(|it| it.is_dir()).map(Path::to_owned))
                }
                (false, false) => {}
            }
        }
        sandbox.write = write.into_iter().collect();
        if command.iter().any(|it| it.contains("server-memory"))
            && !env.contains_key("MEMORY_FILE_PATH")
        {
            self.server.notes.push("it cannot save beside its program; give it MEMORY_FILE_PATH in a folder that it may write".into());
        }
    }

    fn remote(&mut self, url: &str, entry: &Value) -> Result<()> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let expanded = self
            .expand(address)
            .ok_or_else(|| Error::invalid("its URL uses a variable that has no value here"))?;
        let mut address =
            url::Url::parse(&expanded.0).map_err(|_| Error::invalid("its URL is malformed"))?;
        if expanded.1 || address.password().is_some() || address.path().split('/').any(looks_secret)
        {
            return Err(Error::invalid(
                "its URL holds a secret that is no header or query parameter",
            ));
        }
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if let Some(plain) = self.place(&name, &value, Placement::Query(name.to_string()))? {
                address.query_pairs_mut().append_pair(&name, &plain);
            }
        }
        let from_variables = pairs(&entry["env_http_headers"])
            .map(|(name, variable)| (name, format!("${{{variable}}}")));
        let bearer = entry["bearer_token_env_var"]
            .as_str()
            .map(|it| ("Authorization", format!("Bearer ${{{it}}}")));
        for (name, value) in pairs(&entry["headers"])
            .chain(pairs(&entry["http_headers"]))
            .chain(from_variables)
            .chain(bearer)
        {
            let plain = match value
                .strip_prefix("Bearer ")
                .filter(|_| name.eq_ignore_ascii_case("authorization"))
            {
                Some(token) => self
                    .place(name, token.trim(), Placement::Bearer)?
                    .map(|it| format!("Bearer {it}")),
                None => self.place(name, &value, Placement::Header(name.into()))?,
            };
            self.server.settings.headers.extend(plain.map(|it| (name.into(), it)));
        }
        self.server.settings.url = Some(address.into());
        Ok(())
    }

    /// The value if it is plain; and otherwise it becomes a credential.
    fn place(&mut self, label: &str, value: &str, placement: Placement) -> Result<Option<String>> {
        let name: Name = format!(
            "sent.{}",
            label.to_ascii_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_")
        )
        .parse()?;
        let settled = self.settle(label, value, name.as_str())?;
        Ok(settled
            .map_err(|location| {
                self.server
                    .settings
                    .credentials
                    .insert(name, CredentialReference::new(location, placement))
            })
            .ok())
    }
}
