//! Telling a secret from a setting. In doubt it is a secret.

use std::path::Path;

/// A word that ends in one of these, as `apikey` does, names a secret.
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
/// These name a secret only as whole words: `pat` does, and `compat` does not.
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
/// These end in `key`, but only identify something.
const IDENTIFIERS: [&str; 3] = ["project_key", "public_key", "space_key"];

/// Guesses whether `value`, under `name`, must stay out of a configuration. In doubt it must.
///
/// ```
/// use gcs_host::looks_like_secret;
///
/// assert!(looks_like_secret("GITHUB_TOKEN", "abc"));
/// assert!(looks_like_secret("DATABASE", "postgres://ada:hunter2@db/shop"));
/// assert!(!looks_like_secret("LOG_LEVEL", "debug"));
/// ```
pub fn looks_like_secret(name: &str, value: &str) -> bool {
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    let is_file = value.starts_with('/') && Path::new(value).exists();

    !is_switch && !is_file && (is_secret_name(name) || is_secret_value(value))
}

/// Whether what goes by this name is a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    let name = heck::ToSnakeCase::to_snake_case(name);
    if IDENTIFIERS.iter().any(|identifier| name.ends_with(identifier)) {
        return false;
    }

    name.split('_').any(|word| {
        let stem = word.trim_end_matches(char::is_numeric);
        WORDS.contains(&word) || ENDINGS.iter().any(|ending| stem.ends_with(ending))
    })
}

/// Whether `value` has a password in it, or a long run that no person would make up.
pub(super) fn is_secret_value(value: &str) -> bool {
    if has_secret_query(value) {
        return true;
    }
    if Path::new(value).is_absolute() {
        return false;
    }

    let mut runs =
        value.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
    has_login(value) || has_secret_pair(value) || runs.any(is_random)
}

fn has_secret_query(value: &str) -> bool {
    url::Url::parse(value).is_ok_and(|url| url.query_pairs().any(|(name, _)| is_secret_name(&name)))
}

/// As in `Server=db;Password=x` or `{"token":"x"}`.
fn has_secret_pair(value: &str) -> bool {
    value
        .split([';', ' ', ',', '{'])
        .filter_map(|pair| pair.split_once(['=', ':']))
        .any(|(name, _)| is_secret_name(name))
}

/// Whether a login comes before an `@`. Many addresses of databases are no URLs, and many passwords
/// are not escaped, so this parses no URL.
fn has_login(value: &str) -> bool {
    let Some((head, tail)) = value.rsplit_once('@') else { return false };

    let Some((_, login)) = head.split_once("://") else {
        // `user:password@tcp(host)/db` has one; `@scope/package@1` and `image:tag@sha256:…` have none.
        return !head.starts_with('@')
            && head.contains([':', '/'])
            && tail.contains([':', '/', '('])
            && !tail.starts_with("sha256:");
    };

    match login.split_once('/') {
        // The `@` is in a path, unless what looks like a port is the start of a password.
        Some((authority, _)) => {
            authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
        }
        None => login != "git",
    }
}

/// Whether `run` is long, and often changes between digits, capitals and other letters.
fn is_random(run: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = run.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();

    run.len() >= 20 && run.bytes().any(|byte| byte.is_ascii_digit()) && changes >= 6
}
