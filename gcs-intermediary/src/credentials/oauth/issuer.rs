//! Whether an authorization server is the one that was asked.

use gcs_contract::{Destination, Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::entra;

/// Who must have sent the answer that a browser brings back.
#[derive(Serialize, Deserialize)]
pub(super) struct ExpectedIssuer {
    pub(super) issuer: Option<String>,
    /// Whether that server names itself in its answers.
    pub(super) is_stated: bool,
}

impl ExpectedIssuer {
    /// The answer must come from the server that was asked, or its code would go to the wrong one.
    pub(super) fn check(&self, stated: Option<&str>) -> Result<()> {
        match (stated, &self.issuer) {
            (Some(stated), Some(own)) if stated != own && !entra::fills_issuer(own, stated) => {
                Err(mistrusted("the answer came from another issuer"))
            }
            (None, _) if self.is_stated => Err(mistrusted("the answer does not name its issuer")),
            _ => Ok(()),
        }
    }
}

/// Whether `metadata`, which was fetched for the issuer `asked`, is that issuer's.
///
/// It should name that very issuer. Atlassian names its origin, and Entra another name of the tenant. That
/// can mislead nobody as long as the sign-in does not leave the origin.
pub(super) fn is_described_by(asked: &str, metadata: &Value) -> bool {
    let stated = metadata["issuer"].as_str().unwrap_or_default().trim_end_matches('/');
    let asked = asked.trim_end_matches('/');
    if stated == asked {
        return true;
    }

    let Ok(origin) = Destination::origin_of(asked) else { return false };
    let paths = asked.strip_prefix(origin.as_str()).zip(stated.strip_prefix(origin.as_str()));
    let is_other_name = paths.is_some_and(|(asked, stated)| {
        stated.is_empty() || (entra::is_tenant_issuer(asked) && entra::is_tenant_issuer(stated))
    });

    let stays = |name: &&str| metadata[*name].as_str().is_none_or(|url| origin.contains(url));
    let endpoints = [
        "authorization_endpoint",
        "device_authorization_endpoint",
        "token_endpoint",
        "revocation_endpoint",
    ];
    is_other_name && endpoints.iter().all(stays)
}

/// Whether one issuer's host lies below the other's, as when a provider repeats its real issuer's metadata.
pub(super) fn are_related(one: &str, other: &str) -> bool {
    let domain_of = |url| Some(Url::parse(url).ok()?.domain()?.to_owned());
    let Some((one, other)) = domain_of(one).zip(domain_of(other)) else { return false };
    one.ends_with(&format!(".{other}")) || other.ends_with(&format!(".{one}"))
}

pub(super) fn mistrusted(why: &str) -> Error {
    Error::new(ErrorKind::OutOfBounds, format!("the sign-in was stopped, because {why}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_name_of_the_same_server_is_taken_and_another_server_is_not() {
        for (asked, stated, token_endpoint, is_taken) in [
            ("https://a.test/site", "https://a.test", "https://a.test/token", true),
            (
                "https://a.test/common/v2.0",
                "https://a.test/{tenantid}/v2.0",
                "https://a.test/t",
                true,
            ),
            ("https://a.test/shop.test/v2.0", "https://a.test/1234/v2.0", "https://a.test/t", true),
            ("https://a.test/site", "https://a.test", "https://b.test/token", false),
            ("https://a.test/one", "https://a.test/two", "https://a.test/token", false),
            ("https://a.test", "https://a.test.b.test", "https://a.test/token", false),
        ] {
            let metadata = json!({ "issuer": stated, "token_endpoint": token_endpoint });
            assert_eq!(is_described_by(asked, &metadata), is_taken, "{asked} {stated}");
        }

        assert!(are_related("https://mcp.a.test", "https://cf.mcp.a.test"));
        assert!(are_related("https://mcp.a.test/", "https://a.test"));
        assert!(!are_related("https://mcp.a.test", "https://evilmcp.a.test"));
    }
}
