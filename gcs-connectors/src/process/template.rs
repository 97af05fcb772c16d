//! From a command's template and a call's arguments to its argv.

use std::collections::BTreeMap;

use gcs_contract::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::manifest::Arguments;

/// Programs that run an argument as code, and the options after which they do.
const INTERPRETERS: &str =
    "ash bash csh dash fish ksh lua node perl php powershell pwsh python ruby sh tcsh zsh";
const CODE_OPTIONS: [&str; 5] = ["--eval", "--print", "-Command", "-p", "-r"];

/// `{name}` in a word stands for an argument, and `{{` and `}}` for braces.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Word {
    One(String),
    /// Words that are left out together, such as an option and its value.
    Group(Vec<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    words: Vec<Word>,
    /// For a boolean argument, the option that it stands for when it is true.
    flags: BTreeMap<String, String>,
}

enum Piece {
    Text(String),
    Argument(String),
}

impl Word {
    fn all(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Group(words) => words,
        }
    }
}

impl Template {
    pub(super) fn new(words: Vec<Word>, arguments: &Arguments) -> Result<Self> {
        let flags = arguments
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.get("flag")?.as_str()?.to_owned())));
        let template = Self { words, flags: flags.collect() };
        let all: Vec<_> = template.words.iter().flat_map(Word::all).collect();
        let is_interpreter = |word: &&String| {
            let name = word
                .rsplit('/')
                .next()
                .unwrap_or(word)
                .trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
            INTERPRETERS.split(' ').any(|it| it == name)
        };
        for (at, word) in all.iter().enumerate() {
            for name in names_in(word)? {
                // The word after a shell's options is its script, or its code.
                let options = all[..at].iter().rev().take_while(|it| it.starts_with('-'));
                let takes_code =
                    |it: &&String| CODE_OPTIONS.contains(&it.as_str()) || it.ends_with(['c', 'e']);
                let before = at.checked_sub(options.clone().count() + 1).map(|at| all[at]);
                if !arguments.contains_key(&name) {
                    return Err(Error::invalid(format!(
                        "argv uses {{{name}}}, which is no argument; write {{{{ for a brace"
                    )));
                } else if before.iter().any(is_interpreter)
                    && (options.clone().next().is_none() || options.clone().any(takes_code))
                {
                    return Err(Error::invalid(format!(
                        "{{{name}}} would be run as code; pass it to a script as an argument"
                    )));
                }
            }
        }
        if template.fixed_start().is_empty() {
            return Err(Error::invalid("argv must start with a fixed executable"));
        }
        Ok(template)
    }

    /// The words before the first that depends on an argument.
    pub(super) fn fixed_start(&self) -> Vec<String> {
        let is_fixed = |word: &&Word| {
            word.all().iter().all(|it| names_in(it).is_ok_and(|names| names.is_empty()))
        };
        self.words
            .iter()
            .take_while(is_fixed)
            .flat_map(Word::all)
            .map(|word| word.replace("{{", "{").replace("}}", "}"))
            .collect()
    }

    pub(super) fn fill(&self, arguments: &Map<String, Value>) -> Result<Vec<String>> {
        let mut argv = Vec::new();
        for word in &self.words {
            let filled = word
                .all()
                .iter()
                .map(|it| self.fill_word(it, arguments))
                .collect::<Result<Vec<_>>>()?;
            if filled.iter().all(|words| !words.is_empty()) {
                argv.extend(filled.concat());
            }
        }
        Ok(argv)
    }

    /// No word if an argument is missing, and one for each item of a list.
    fn fill_word(&self, word: &str, arguments: &Map<String, Value>) -> Result<Vec<String>> {
        let mut words = vec![String::new()];
        for piece in pieces(word)? {
            let (name, value) = match piece {
                Piece::Text(text) => {
                    words.iter_mut().for_each(|word| word.push_str(&text));
                    continue;
                }
                Piece::Argument(name) => {
                    (name.clone(), arguments.get(&name).unwrap_or(&Value::Null))
                }
            };
            let refuse =
                |why: &str| Err(Error::new(ErrorKind::InvalidArguments, format!("{name} {why}")));
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
            let values: Vec<String> = match (value, self.flags.get(&name)) {
                (_, Some(flag)) => Vec::from_iter((value == true).then(|| flag.clone())),
                (Value::Null, _) => Vec::new(),
                (Value::Array(_), _) if words.len() > 1 => {
                    return refuse("is a second list in one word");
                }
                (Value::Array(items), _) => items.iter().map(text).collect(),
                _ => vec![text(value)],
            };
            // Only once the template has named the option, as `--name=` or `-n` do, is a hyphen harmless.
            let is_open = |start: &String| start.bytes().all(|it| it == b'-');
            let is_option = |start: &String, value: &String| {
                is_open(start)
                    && (!start.is_empty()
                        || value.starts_with('-')
                        || value.is_empty() && word.contains("}-"))
            };
            if values.iter().any(|value| value.contains('\0')) {
                return refuse("cannot hold a zero byte");
            } else if !self.flags.contains_key(&name)
                && words.iter().any(|start| values.iter().any(|value| is_option(start, value)))
            {
                return refuse("would be taken for an option; it cannot start with a hyphen");
            }
            words = words
                .iter()
                .flat_map(|start| values.iter().map(move |value| format!("{start}{value}")))
                .collect();
        }
        Ok(words)
    }
}

fn names_in(word: &str) -> Result<Vec<String>> {
    Ok(pieces(word)?
        .into_iter()
        .filter_map(|piece| if let Piece::Argument(name) = piece { Some(name) } else { None })
        .collect())
}

fn pieces(mut word: &str) -> Result<Vec<Piece>> {
    let mut found = Vec::new();
    while let Some((before, after)) = word.split_once('{') {
        found.push(Piece::Text(before.replace("}}", "}")));
        let piece;
        (piece, word) = match (after.strip_prefix('{'), after.split_once('}')) {
            (Some(rest), _) => (Piece::Text("{".into()), rest),
            (None, Some((name, rest))) => (Piece::Argument(name.into()), rest),
            (None, None) => {
                return Err(Error::invalid("a { in argv is never closed; write {{ for a brace"));
            }
        };
        found.push(piece);
    }
    found.push(Piece::Text(word.replace("}}", "}")));
    Ok(found)
}
