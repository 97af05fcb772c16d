//! The `[identity]` table.

/// Whose JWTs are believed, and what their claims mean. A claim is a name, or a dotted path.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IdentitySettings {
    /// The `iss` of its tokens.
    pub issuer: String,
    /// The `aud` that they must have: usually this server's public URL.
    pub audience: String,
    /// This server's public URL, if that is not the audience.
    pub resource: Option<String>,
    /// The scopes that MCP clients are told to ask for. Many providers give no token without one.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// Where its keys are, if its metadata does not say.
    pub jwks_url: Option<String>,
    /// The claim that names the user. The default is `sub`.
    pub user_claim: Option<String>,
    /// The claim that names the tenant, which a token must then have.
    pub tenant_claim: Option<String>,
    /// The claim that lists the roles.
    pub roles_claim: Option<String>,
    /// Whether its name may resolve to a private address.
    #[serde(default)]
    pub allow_private_network: bool,
}

impl IdentitySettings {
    /// Tokens of `issuer` that are meant for `audience`.
    pub fn new(issuer: impl Into<String>, audience: impl Into<String>) -> Self {
        Self {
            issuer: issuer.into(),
            audience: audience.into(),
            resource: None,
            scopes: Vec::new(),
            jwks_url: None,
            user_claim: None,
            tenant_claim: None,
            roles_claim: None,
            allow_private_network: false,
        }
    }
}
