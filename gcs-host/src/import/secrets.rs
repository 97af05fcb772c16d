//! Telling a secret from a setting. In doubt it is a secret.

const ENDINGS: [&str; 9] = [
    "credential",
    "credentials",
    "key",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "token",
];
const WORDS: [&str; 15] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cookies",
    "dsn",
    "keys",
    "pass",
    "pat",
    "pin",
    "pw",
    "secrets",
    "session",
    "sig",
    "signature",
];
/// Such a key only names something.
const NAMES: [&str; 3] = ["project_key", "public_key", "space_key"];

/// Whether what goes by this name is a secret.
pub(super) fn is_telling(name: &str) -> bool {
    let name = heck::ToSnakeCase::to_snake_case(name);
    let is_word = |word: &str| {
        WORDS.contains(&word)
            || ENDINGS.iter().any(|it| word.trim_end_matches(char::is_numeric).ends_with(it))
    };
    name.split('_').any(is_word) && !NAMES.iter().any(|it| name.ends_with(it))
}

/// Many addresses of databases are no URLs, and many passwords are not escaped.
fn has_login(value: &str) -> bool {
    let Some((head, tail)) = value.rsplit_once('@') else { return false };
    match head.split_once("://") {
        Some((_, "git")) => false,
        Some((_, login)) => login.split_once('/').is_none_or(|(first, _)| {
            first.split_once(':').is_some_and(|(_, it)| it.parse::<u16>().is_err())
        }),
        None => {
            !head.starts_with('@')
                && head.contains([':', '/'])
                && tail.contains([':', '/', '('])
                && !tail.starts_with("sha256:")
        }
    }
}

/// Whether it has a password in it, or a long run that no person would make up.
pub(super) fn looks_secret(value: &str) -> bool {
    let has_query =
        url::Url::parse(value).is_ok_and(|it| it.query_pairs().any(|(name, _)| is_telling(&name)));
    let is_random = |run: &str| {
        let kinds = run
            .bytes()
            .map(|it| (it.is_ascii_digit(), it.is_ascii_uppercase()))
            .collect::<Vec<_>>();
        run.len() >= 20
            && run.contains(|it: char| it.is_ascii_digit())
            && kinds.windows(2).filter(|it| it[0] != it[1]).count() >= 6
    };
    let has_pair = value
        .split([';', ' ', ',', '{'])
        .filter_map(|it| it.split_once(['=', ':']))
        .any(|(name, _)| is_telling(name));
    let is_path = std::path::Path::new(value).is_absolute();
    has_query
        || (!is_path
            && (has_login(value)
                || has_pair
                || value
                    .split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it))
                    .any(is_random)))
}

/// Guesses whether `value`, under `name`, must stay out of a configuration. In doubt it must.
pub fn looks_like_secret(name: &str, value: &str) -> bool {
    let is_plain = ["", "0", "1", "true", "false"].contains(&value)
        || (value.starts_with('/') && std::path::Path::new(value).exists());
    !is_plain && (is_telling(name) || looks_secret(value))
}
