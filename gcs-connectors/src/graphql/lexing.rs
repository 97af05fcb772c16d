//! Rewriting valid GraphQL that `graphql-parser` refuses or misreads. Lines keep their numbers.

use gcs_contract::{Error, Result};

/// A `schema` definition becomes this type, whose fields name the root types.
pub(super) const SCHEMA_TYPE: &str = "__SchemaDefinition";

/// After these, `schema` is somebody's name.
const BEFORE_A_NAME: [&str; 12] = [
    "type",
    "interface",
    "union",
    "enum",
    "input",
    "scalar",
    "implements",
    "on",
    "=",
    "|",
    "&",
    "@",
];

pub(super) fn normalise(text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut out, mut rest) = (String::with_capacity(text.len()), text.as_str());
    let (mut depth, mut previous) = (0_usize, "");
    while let Some(first) = rest.chars().next() {
        let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let run = |test: &dyn Fn(char) -> bool| rest.find(|it| !test(it)).unwrap_or(rest.len());
        let length = match first {
            '#' => run(&|it| it != '\n'),
            '"' => string_length(rest).ok_or_else(|| {
                Error::invalid(format!(
                    "line {}: a string never ends; perhaps the file is cut short",
                    out.matches('\n').count() + 1
                ))
            })?,
            '0'..='9' => run(&|it| is_word(it) || matches!(it, '.' | '+' | '-')),
            _ if is_word(first) => run(&is_word),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match first {
            '#' => continue,
            '"' => {
                let escape = |it: char| match it {
                    '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(it)),
                    _ => it.to_string(),
                };
                out.extend(
                    ["\"".into()]
                        .into_iter()
                        .chain(string_value(token).chars().map(escape))
                        .chain(["\" ".into()]),
                );
                out.extend(token.matches('\n'));
            }
            '0'..='9' if token.parse::<i64>().is_err() => {
                out += &token.parse::<f64>().map_or_else(
                    |_| token.into(),
                    |it| format!("{it:.17e}").replace('e', "e+").replace("+-", "-"),
                );
            }
            _ if token == "schema" && depth == 0 && !BEFORE_A_NAME.contains(&previous) => {
                out += &format!("type {SCHEMA_TYPE}")
            }
            _ => out += token,
        }
        match first {
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if !first.is_whitespace() {
            previous = token;
        }
    }
    if depth > 0 {
        return Err(Error::invalid("a bracket is never closed; perhaps the text is cut short"));
    }
    Ok(out)
}

fn string_length(text: &str) -> Option<usize> {
    if let Some(inner) = text.strip_prefix("\"\"\"") {
        return inner
            .match_indices("\"\"\"")
            .find(|(at, _)| !inner[..*at].ends_with('\\'))
            .map(|(at, _)| at + 6);
    }
    let mut is_escaped = false;
    let (at, last) = text.char_indices().skip(1).find(|(_, it)| {
        let ends = *it == '\n' || (*it == '"' && !is_escaped);
        is_escaped = !is_escaped && *it == '\\';
        ends
    })?;
    (last == '"').then_some(at + 1)
}

fn string_value(token: &str) -> String {
    if token.len() >= 6 && token.starts_with("\"\"\"") {
        let inner = token[3..token.len() - 3].replace("\\\"\"\"", "\"\"\"");
        let indent = |line: &str| line.find(|it| it != ' ' && it != '\t');
        let common = inner.lines().skip(1).filter_map(indent).min().unwrap_or(0);
        let lines = inner
            .lines()
            .enumerate()
            .map(|(at, line)| if at == 0 { line } else { line.get(common..).unwrap_or_default() });
        return lines.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned();
    }
    // Apart from `\u{…}` and bare tabs, the escapes are JSON's.
    let (mut json, mut rest) = (String::new(), token);
    while let Some((before, after)) = rest.split_once('\\') {
        json += before;
        let braced = after.strip_prefix("u{").and_then(|it| it.split_once('}'));
        match braced.and_then(|(hex, tail)| {
            Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, tail))
        }) {
            Some((character, tail)) => {
                json.extend(
                    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                );
                rest = tail;
            }
            None => {
                let escaped;
                (escaped, rest) = after.split_at(after.ceil_char_boundary(1));
                json.extend(["\\", escaped]);
            }
        }
    }
    serde_json::from_str(&(json + rest).replace('\t', "\\t"))
        .unwrap_or_else(|_| token[1..token.len() - 1].to_owned())
}

/// The parser's message on one line.
pub(super) fn syntax_error(error: impl ToString) -> Error {
    let message = error.to_string();
    let message = message.split_once("Parse error ").map_or(&*message, |(_, rest)| rest);
    Error::invalid(format!("a syntax error {}", message.trim().replace('\n', "; ")))
}
