//! From a command's template and a call's arguments to its argv.

use std::collections::BTreeMap;
use std::ops::Range;

use gcs_contract::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::shared::manifest::Arguments;

/// Programs that run an argument as code.
const INTERPRETERS: &str =
    "ash awk bash csh dash fish ksh lua node perl php powershell pwsh python ruby sh tcsh zsh";
/// Programs that run another.
const WRAPPERS: &str = "busybox doas env nice nohup stdbuf sudo time timeout uv xargs";
/// The interpreters' options whose value is not yet the script.
const VALUED_OPTIONS: &str =
    "+O +o --import --init-file --loader --rcfile --require -F -I -O -W -X -o -r -v";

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
        let code = words_of_code(&all);
        for (at, word) in all.iter().enumerate() {
            for name in names_in(word)? {
                if !arguments.contains_key(&name) {
                    return Err(Error::invalid(format!(
                        "argv uses {{{name}}}, which is no argument; write {{{{ for a brace"
                    )));
                } else if code.contains(&at) {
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
        let mut has_options = true;
        for word in &self.words {
            has_options &= !matches!(word, Word::One(it) if it == "--");
            let filled = word
                .all()
                .iter()
                .map(|it| self.fill_word(it, arguments, has_options))
                .collect::<Result<Vec<_>>>()?;
            if filled.iter().all(|words| !words.is_empty()) {
                argv.extend(filled.concat());
            }
        }
        Ok(argv)
    }

    /// No word if an argument is missing, and one for each item of a list.
    fn fill_word(
        &self,
        word: &str,
        arguments: &Map<String, Value>,
        has_options: bool,
    ) -> Result<Vec<String>> {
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
            } else if has_options
                && values.iter().any(String::is_empty)
                && word.starts_with('-')
                && !word.contains('=')
            {
                return refuse("cannot be empty, or the option would take the next word");
            } else if (has_options || !value.is_number())
                && !self.flags.contains_key(&name)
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

/// The places of the words that an interpreter reads: its options, and its script or code.
fn words_of_code(argv: &[&String]) -> Range<usize> {
    let is_one_of = |names: &str, word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        names.split(' ').any(|it| it == name)
    };
    let is_wrapped = argv.first().is_some_and(|first| is_one_of(WRAPPERS, first));
    let mut programs = argv.iter().take(if is_wrapped { argv.len() } else { 1 });
    let Some(start) = programs.position(|word| is_one_of(INTERPRETERS, word)) else { return 0..0 };
    let mut at = start + 1;
    while let Some(option) = argv.get(at).filter(|word| word.starts_with(['-', '+'])) {
        // After `-e` and its code, there may be more of both.
        let is_cluster_with_value = !option.starts_with("--") && option.ends_with('o');
        let has_more = option.ends_with(['e', 'E']) || **option == "--eval";
        let has_more =
            has_more && argv.get(at + 2).is_some_and(|next| next.starts_with('-') && *next != "--");
        let has_value =
            is_cluster_with_value || has_more || VALUED_OPTIONS.split(' ').any(|it| it == *option);
        at += 1 + usize::from(has_value && argv.get(at + 1).is_some_and(|it| !it.starts_with('-')));
    }
    start..at + 1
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
