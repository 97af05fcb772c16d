//! Where Microsoft Entra departs from the standards.

use std::collections::BTreeSet;

use gcs_contract::Destination;

/// Stands for any tenant in the issuer of `common` and `organizations`.
const ANY_TENANT: &str = "{tenantid}";
const ERROR_PREFIX: &str = "AADSTS";
/// These are about the person, and choose no API.
const OPENID_SCOPES: [&str; 4] = ["openid", "profile", "email", "offline_access"];

const RESOURCE_ADVICE: &str =
    "Entra takes the API from the scopes; if you trust the provider with those, name them yourself";
const ADVICE: [(&str, &str); 8] = [
    ("50011", "the client is registered with another redirect address; give that one"),
    (
        "50194",
        "the client is for one tenant; name the issuer https://login.microsoftonline.com/TENANT/v2.0",
    ),
    ("65001", "somebody must first consent to these scopes, perhaps an administrator"),
    ("700016", "the tenant knows no client with this id"),
    ("7000215", "the client's secret is wrong; give its value, not its id"),
    ("7000218", "give the client's secret, or allow public client flows for it"),
    ("901002", RESOURCE_ADVICE),
    ("9010010", RESOURCE_ADVICE),
];

pub(super) fn has_token_endpoint(url: &str) -> bool {
    url.ends_with("/oauth2/v2.0/token")
}

/// Entra answers for a tenant's name, or for all tenants, with an issuer that has a tenant's id or a blank.
pub(super) fn is_tenant_issuer(path: &str) -> bool {
    path.strip_suffix("/v2.0").is_some_and(|tenant| tenant.matches('/').count() == 1)
}

/// Whether `stated` is the `expected` issuer, with any one tenant in its blank.
pub(super) fn fills_issuer(expected: &str, stated: &str) -> bool {
    let Some((before, after)) = expected.split_once(ANY_TENANT) else { return false };
    let tenant = stated.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
    tenant.is_some_and(|tenant| !tenant.contains('/'))
}

/// Whether `resource` is best left out. Entra refuses one that differs from the API that the scopes name.
///
/// That refusal is also what keeps a provider from asking for another API's token, so it is avoided only
/// if each scope was `chosen` by a person, or lies at the resource's own origin.
pub(super) fn needs_no_resource(
    token_url: &str,
    resource: &str,
    scopes: &BTreeSet<String>,
    chosen: &BTreeSet<String>,
) -> bool {
    let origin = Destination::origin_of(resource);
    let is_safe = |scope: &String| {
        chosen.contains(scope)
            || is_openid_scope(scope)
            || origin.as_ref().is_ok_and(|origin| origin.contains(scope))
    };

    let names_an_api = scopes.iter().any(|scope| !is_openid_scope(scope));
    has_token_endpoint(token_url) && names_an_api && scopes.iter().all(is_safe)
}

pub(super) fn is_openid_scope(scope: &str) -> bool {
    OPENID_SCOPES.contains(&scope)
}

/// Entra's own number in an error's `description`, with what to do about it.
pub(super) fn explain(description: &str) -> Option<String> {
    let digits = description.strip_prefix(ERROR_PREFIX)?.chars();
    let number: String = digits.take_while(char::is_ascii_digit).take(8).collect();

    Some(match ADVICE.iter().find(|(known, _)| *known == number) {
        Some((_, advice)) => format!("{ERROR_PREFIX}{number}: {advice}"),
        None => format!("{ERROR_PREFIX}{number}"),
    })
}
