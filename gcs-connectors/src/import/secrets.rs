//! Telling a secret from a setting. In doubt it is a secret.

const TELLING_WORDS: [&str; 12] = [
    "auth",
    "bearer",
    "cookie",
    "credential",
    "dsn",
    "key",
    "pass",
    "pwd",
    "secret",
    "session",
    "signature",
    "token",
];

/// Whether what goes by this name is a secret.
pub(super) fn is_telling(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    TELLING_WORDS.iter().any(|it| name.contains(it))
        || name.split(['_', '-']).any(|it| ["pat", "pw", "pin", "sig"].contains(&it))
}

/// Whether it has a password in it, or a long run that no person would make up.
pub(super) fn looks_secret(value: &str) -> bool {
    let has_login = url::Url::parse(value).is_ok_and(|it| {
        it.password().is_some() || it.query_pairs().any(|(name, _)| is_telling(&name))
    });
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
    has_login
        || (!is_path
            && (has_pair
                || value
                    .split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it))
                    .any(is_random)))
}

/// Whether `value`, under `name`, must stay out of the configuration.
pub(super) fn is_secret(name: &str, value: &str) -> bool {
    let is_plain = ["", "0", "1", "true", "false"].contains(&value)
        || (value.starts_with('/') && std::path::Path::new(value).exists());
    let is_count = name.to_ascii_lowercase().ends_with("tokens")
        && value.bytes().all(|it| it.is_ascii_digit());
    !is_plain && !is_count && (is_telling(name) || looks_secret(value))
}
