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
/// Each is looked for in every result. An RSA key of 8,192 bits has fewer.
const MAX_LINES: usize = 128;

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
    if secret.starts_with('{') {
        parts.extend(of_document(secret));
    } else if secret.contains('\n') || secret.contains("\\n") {
        parts.extend(lines_of(secret));
    } else if let Some((_, rest)) = secret.split_once("://") {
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

/// Of a JSON document such as a service account's, the members whose names say that they are secret.
fn of_document(json: &str) -> Vec<&str> {
    let is_secret_name = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["key", "secret", "token", "password"].iter().any(|ending| name.ends_with(ending))
    };

    let pieces: Vec<_> = json.split('"').collect();
    let members =
        pieces.windows(3).filter(|member| member[1].trim() == ":" && is_secret_name(member[0]));
    members.flat_map(|member| [member[2]].into_iter().chain(lines_of(member[2]))).collect()
}

/// The lines of a key, which may be cut apart or printed with their ends escaped.
fn lines_of(secret: &str) -> impl Iterator<Item = &str> {
    let lines = secret.lines().flat_map(|line| line.split("\\n"));
    // A line may also be a setting, such as `token = …`.
    let words = lines.flat_map(|line| line.split([' ', '\t', '"', '\'']));
    let is_key = |word: &&str| {
        let is_base64 =
            word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        (looks_generated(word) && !word.contains("://"))
            || (is_base64 && word.len() >= MIN_GENERATED_BYTES)
    };
    words.filter(is_key).take(MAX_LINES)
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
            (
                "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\r\nabcdefgh+ijklmnop/q=\n-----END KEY-----",
                vec!["MIIEvQIBADANBgkqhkiG", "abcdefgh+ijklmnop/q="],
            ),
            (
                "{\"project_id\": \"shop-0123456789012\",\n \"token_uri\": \"https://example.com\", \"client_secret\": \"plainwords\"}",
                vec!["plainwords"],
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
