//! Telling what is secret in a credential from what only names an account or a server.
//!
//! Redacting a user's own address would damage every mail and file that has it.

/// The last words of the names of variables and headers that say who or where, and prove nothing.
const IDENTIFYING: [&str; 12] = [
    "ADDRESS", "DIR", "DOMAIN", "EMAIL", "HOST", "HOSTNAME", "LOGIN", "MAIL", "PORT", "REGION",
    "USER", "USERNAME",
];
/// What services have in place of a password when the user name is the key.
const PLACEHOLDERS: [&str; 3] = ["api_token", "x-oauth-basic", "x-oauth-token"];
const MIN_PART_BYTES: usize = 8;
const MIN_MIXED_BYTES: usize = 6;
const MIN_GENERATED_BYTES: usize = 16;

/// Whether `value`, which is sent as the variable or header `name`, must be redacted.
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default();
    if let Ok(url) = url::Url::parse(value)
        && url.has_host()
    {
        // A key can be anywhere in an address, so only one with nothing like a key in it is spared.
        let has_key = url.path().split('/').any(|step| step.len() >= MIN_GENERATED_BYTES);
        let is_address = IDENTIFYING.contains(&last_word) || ["URI", "URL"].contains(&last_word);
        return !is_address || has_key || url.query().is_some() || url.authority().contains('@');
    }

    let is_mail_address = value.contains('@') && !value.contains([':', ' ']);
    let is_plain_name = is_mail_address || !(value.contains(':') || looks_generated(value));
    !(IDENTIFYING.contains(&last_word) && is_plain_name)
}

/// The parts of `secret` that are worth stealing alone, since a provider may echo only those.
pub(super) fn parts_of(secret: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    if let Some((_, rest)) = secret.split_once("://") {
        let authority = rest.split('/').next().unwrap_or_default();
        parts.extend(authority.rsplit_once('@').into_iter().flat_map(|(login, _)| of_login(login)));
        parts.extend(rest.split(['/', '?', '&', '=']).skip(1).filter(|part| looks_generated(part)));
    } else if let Some((scheme, token)) = secret.split_once(' ')
        && scheme.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
        && !token.contains(' ')
    {
        parts.push(token);
        parts.extend(of_login(token));
    } else if secret.contains(':') {
        parts.extend(of_login(secret));
    } else {
        parts.extend(secret.split([' ', ';']).filter(|word| looks_generated(word)));
    }

    parts.retain(|part| part.len() < secret.len() && is_distinctive(part));
    parts
}

/// Of `user:password`, the password; or the user, if that is the key and the password stands for nothing.
fn of_login(login: &str) -> Vec<&str> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let is_placeholder = PLACEHOLDERS.contains(&password);
    if is_placeholder || password.len() <= 1 {
        return if user.contains('@') { Vec::new() } else { vec![user] };
    }
    if !is_distinctive(password) && looks_generated(user) {
        return vec![user];
    }
    vec![password]
}

/// Whether it would hardly occur in innocent text, as a short word or number would.
fn is_distinctive(part: &str) -> bool {
    let letters = part.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_mixed = (1..part.len()).contains(&letters);
    part.len() >= MIN_PART_BYTES || (part.len() >= MIN_MIXED_BYTES && is_mixed)
}

fn looks_generated(text: &str) -> bool {
    text.len() >= MIN_GENERATED_BYTES
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && !text.contains('@')
        && text.split('.').any(|piece| piece.len() >= MIN_GENERATED_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_that_prove_something_are_secret() {
        for (secret, parts) in [
            ("dana@example.com:correct-horse", vec!["correct-horse"]),
            ("dana@example.com/token:a1b2c3d4e5", vec!["a1b2c3d4e5"]),
            ("administrator:pass:with:colons", vec!["pass:with:colons"]),
            ("AC0123456789abcdef0123:9f8e7d6c5b4a", vec!["9f8e7d6c5b4a"]),
            ("administrator:hunter2", vec!["hunter2"]),
            ("admin:admin", vec![]),
            ("sk_test_abcdefgh:", vec!["sk_test_abcdefgh"]),
            ("0123456789abcdef:X", vec!["0123456789abcdef"]),
            ("0123456789abcdef:x-oauth-basic", vec!["0123456789abcdef"]),
            ("Zoho-oauthtoken 1000.abcdef", vec!["1000.abcdef", "1000.abcdef"]),
            (
                "postgres://reporting:hunter2hunter2@db.example.com/warehouse",
                vec!["hunter2hunter2"],
            ),
            ("remember everything afterwards", vec![]),
        ] {
            assert_eq!(parts_of(secret), parts, "{secret}");
        }
    }

    #[test]
    fn a_name_or_an_address_is_no_secret_unless_it_could_hold_a_key() {
        for (name, value, expected) in [
            ("JIRA_EMAIL", "dana@example.com", false),
            ("X-Auth-Email", "dana1990.smith.jones@example.com", false),
            ("DB_USER", "reporting", false),
            ("JIRA_URL", "https://example.com/wiki", false),
            ("DB_USER", "reporting:hunter2", true),
            ("API_USER", "0123456789abcdef0123", true),
            ("HOOK_URL", "https://example.com/hooks/abcdefghijklmnopqrst", true),
            ("DATABASE_URL", "postgres://app:hunter2@example.com/shop", true),
            ("API_URL", "https://example.com/?key=abc", true),
            ("MAIL_PASSWORD", "dana@example.com", true),
            ("TOKEN", "abc", true),
        ] {
            assert_eq!(is_secret(name, value), expected, "{name}={value}");
        }
    }
}
