//! Filling in the variables of a client's settings, and taking the secrets out.

use std::path::Path;

use gcs_contract::{Error, Result, SecretLocation};

use super::secrets::looks_like_secret;
use super::server::ImportedServer;

/// The variables that name a place, and so are never a secret.
const PLACES: [&str; 5] =
    ["HOME", "PATH", "userHome", "workspaceFolder", "workspaceFolderBasename"];

/// What `${NAME}` means in one entry.
pub(super) struct Scope<'a> {
    /// The folder of the project that the entry belongs to.
    pub(super) folder: &'a Path,
    pub(super) variable: &'a dyn Fn(&str) -> Option<String>,
}

/// A text with its variables filled in.
pub(super) struct Expanded {
    pub(super) text: String,
    /// Whether the value of one of them may be a secret.
    pub(super) has_secret: bool,
}

/// What becomes of a value in a connector's settings.
pub(super) enum Setting {
    /// It is written there as this text.
    Plain(String),
    /// Only where it is kept is written there.
    Secret(SecretLocation),
}

impl Scope<'_> {
    /// Fills in `~/`, `${NAME}`, `${env:NAME}` and `${NAME:-default}`. `None` if one has no value.
    pub(super) fn expand(&self, text: &str) -> Option<Expanded> {
        let text = match text.strip_prefix("~/") {
            Some(rest) => format!("${{userHome}}/{rest}"),
            None => text.to_owned(),
        };

        let mut pieces = text.split("${");
        let mut whole = Expanded { text: pieces.next()?.to_owned(), has_secret: false };
        for piece in pieces {
            let Some((reference, rest)) = piece.split_once('}') else {
                // Without a closing brace it is no variable.
                whole.text += "${";
                whole.text += piece;
                continue;
            };

            let value = self.look_up(reference)?;
            whole.has_secret |= value.has_secret;
            whole.text += &value.text;
            whole.text += rest;
        }
        Some(whole)
    }

    /// Like [`expand`](Self::expand), for the `part` of an entry without which it cannot be used.
    pub(super) fn require(&self, text: &str, part: &str) -> Result<Expanded> {
        self.expand(text).ok_or_else(|| {
            Error::invalid(format!("its {part} uses a variable that has no value here"))
        })
    }

    /// Decides whether `value`, which the entry has under `label`, is a secret. If so, `server` is
    /// told of its variable, or gets it as the credential named `credential`.
    pub(super) fn classify(
        &self,
        server: &mut ImportedServer,
        label: &str,
        value: &str,
        credential: &str,
    ) -> Result<Setting> {
        let expanded = self.expand(value);

        let names_a_place = expanded.as_ref().is_some_and(|expanded| {
            let path = Path::new(&expanded.text);
            path.is_absolute() && path.exists()
        });
        if let Some(variable) = sole_variable(value).filter(|_| !names_a_place) {
            server.variables.insert(variable.into());
            return Ok(Setting::Secret(SecretLocation::Env(variable.into())));
        }

        let secret = match expanded {
            Some(Expanded { text, has_secret: false }) if !looks_like_secret(label, &text) => {
                return Ok(Setting::Plain(text));
            }
            expanded => expanded.map(|expanded| expanded.text),
        };

        let is_one_variable = value.starts_with("${") && value.ends_with('}');
        let note = match &secret {
            Some(_) => "was taken for a secret",
            None if is_one_variable => "must still be given",
            None => "must still be given, as a whole, with the text around its variable",
        };
        server.notes.push(format!("{credential} {note}"));
        server.secrets.insert(credential.parse()?, secret.map(Into::into));
        Ok(Setting::Secret(SecretLocation::Broker))
    }

    /// The value of what stands between `${` and `}`.
    fn look_up(&self, reference: &str) -> Option<Expanded> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (reference, None),
        };

        let text = match name.strip_prefix("env:").unwrap_or(name) {
            "workspaceFolder" | "workspaceRoot" => self.folder.to_str()?.into(),
            "workspaceFolderBasename" => self.folder.file_name()?.to_str()?.into(),
            "userHome" => (self.variable)("HOME").or_else(|| (self.variable)("USERPROFILE"))?,
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR.into(),
            name => {
                let text = (self.variable)(name).or(default)?;
                return Some(Expanded { has_secret: looks_like_secret(name, &text), text });
            }
        };
        Some(Expanded { text, has_secret: false })
    }
}

/// The environment variable that `value` consists of, unless it names a place.
pub(super) fn sole_variable(value: &str) -> Option<&str> {
    let reference = value.strip_prefix("${")?.strip_suffix('}')?;
    let name = reference.strip_prefix("env:").unwrap_or(reference);

    let is_name =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && !PLACES.contains(&name)).then_some(name)
}
