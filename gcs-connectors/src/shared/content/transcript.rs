//! What is said in a VTT or SRT file.

use crate::shared::text;

/// What stands between a cue's start and its end.
const ARROW: &str = "-->";
const TAGS: [&str; 9] = ["b", "c", "font", "i", "lang", "rt", "ruby", "u", "v"];
/// `&amp;` comes last, so that nothing is unescaped twice.
const ENTITIES: [(&str, &str); 6] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&#39;", "'"),
    ("&quot;", "\""),
    ("&amp;", "&"),
];

/// A line for each cue, with its time and speaker; or `None` if `source` has no cue.
pub(super) fn spoken_text(source: &str) -> Option<String> {
    let source = text::with_line_feeds(source.into());
    let mut lines = source.lines().peekable();
    let mut spoken = String::new();

    while let Some((start, _)) = lines.find_map(|line| line.split_once(ARROW)) {
        // A line of spaces does not end a cue.
        let mut cue = Vec::new();
        while let Some(line) = lines.next_if(|line| !line.is_empty() && !line.contains(ARROW)) {
            cue.push(line.trim());
        }

        // If the next cue follows with no empty line, a last line of digits is its number.
        if lines.peek().is_some_and(|line| !line.is_empty()) {
            cue.pop_if(|line| line.bytes().all(|byte| byte.is_ascii_digit()));
        }

        let time = start.trim().split(['.', ',']).next().unwrap_or_default();
        let cue: Vec<_> = cue.into_iter().filter(|line| !line.is_empty()).map(plain_text).collect();
        spoken += &format!("[{time}] {}\n", cue.join(" "));
    }

    (!spoken.is_empty()).then_some(spoken)
}

/// A line of a cue without its tags, and with its speaker's name before what they say.
fn plain_text(line: &str) -> String {
    let mut pieces = line.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();

    for piece in pieces {
        // People also write a bare `<`, as in "x<3".
        let Some((tag, rest)) = piece.split_once('>').filter(|(tag, _)| is_tag(tag)) else {
            plain.extend(["<", piece]);
            continue;
        };

        if tag.starts_with('v')
            && let Some((_, speaker)) = tag.split_once(' ')
        {
            plain.extend([speaker, ": "]);
        }
        plain.push_str(rest);
    }

    for (entity, character) in ENTITIES {
        plain = plain.replace(entity, character);
    }
    plain
}

/// Whether what stands between `<` and `>` is a known tag or a time.
fn is_tag(tag: &str) -> bool {
    let name = tag.trim_start_matches('/').split([' ', '.']).next().unwrap_or_default();
    let is_time = name.contains(':') && !tag.contains(' ');
    is_time || TAGS.iter().any(|known| known.eq_ignore_ascii_case(name))
}
