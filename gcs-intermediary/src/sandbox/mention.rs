//! Finding a path or a host in what a program or its caller says.

/// Whether `text` has `name`, and not only as the start or the end of a longer one.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    let is_whole = |(at, _): (usize, &str)| {
        let before = text[..at].chars().next_back();
        let after = text[at + name.len()..].trim_start_matches('.').chars().next();
        !before.is_some_and(is_part_of_name)
            && !after.is_some_and(|letter| letter == '/' || is_part_of_name(letter))
    };
    !name.is_empty() && text.match_indices(name).any(is_whole)
}

pub(super) fn is_part_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '.' | '-' | '_' | '@' | '+' | '~')
}
