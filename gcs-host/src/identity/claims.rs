//! What an identity provider's claims say of a person.

use gcs_contract::{Caller, Error, ErrorKind, Result};
use serde_json::Value;

use super::settings::IdentitySettings;

/// The caller that verified `claims` stand for. Fails if they lack the user or the tenant.
pub(crate) fn caller_in(claims: &Value, settings: &IdentitySettings) -> Result<Caller> {
    let refused =
        |why: String| Error::new(ErrorKind::Unauthorized, format!("the identity provider {why}"));
    let text_of = |name: &str| {
        let text = claim(claims, name).as_str().filter(|text| !text.is_empty());
        text.ok_or_else(|| refused(format!("gave no claim {name}")))
    };

    let user_claim = settings.user_claim.as_deref().unwrap_or("sub");
    let mut caller = Caller::new(text_of(user_claim)?);

    // Some providers let people type any address.
    let is_unverified = claims["email_verified"] == false || claims["email_verified"] == "false";
    if user_claim == "email" && is_unverified {
        return Err(refused("has not verified this address".into()));
    }

    if let Some(name) = &settings.tenant_claim {
        caller.tenant = text_of(name)?.parse()?;
    }
    match settings.roles_claim.as_deref().map(|name| claim(claims, name)) {
        Some(Value::Array(roles)) => {
            caller.roles = roles.iter().filter_map(Value::as_str).map(Into::into).collect();
        }
        Some(Value::String(roles)) => {
            caller.roles = roles.split_whitespace().map(Into::into).collect()
        }
        _ => {}
    }
    Ok(caller)
}

/// The claim of this name, which may hold dots as a URL does; or else the one at this dotted path.
pub(crate) fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |inner, part| &inner[part]))
}
