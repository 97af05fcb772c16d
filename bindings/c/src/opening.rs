//! From a host's settings and callbacks to an intermediary.

use std::collections::BTreeSet;
use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::Arc;

use gcs_capability::{
    Admin, Builder, Error, Intermediary, Limits, PublicKey, Result, SystemSecrets, TenantId,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::foreign::callbacks::HostParts;
use crate::message::{Failure, check_version, read};
use crate::methods::Library;
use crate::parts::questions::Asking;
use crate::parts::{HostApprover, HostSandbox, HostSecrets, HostSigner, HostStore};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    version: u32,
    home: Option<PathBuf>,
    /// In whose name the administering handle decides.
    user: Option<String>,
    #[serde(default)]
    tenant: TenantId,
    node_name: Option<String>,
    /// That of the callback `sign`.
    public_key: Option<PublicKey>,
    /// What the callback `sandbox` is, as an execution plan would name it.
    #[serde(default)]
    sandbox_platforms: BTreeSet<String>,
    limits: Option<Limits>,
    /// Where what calls replace in files is kept.
    undo_folder: Option<PathBuf>,
    /// Cedar rules.
    policy: Option<String>,
    #[serde(default = "two")]
    pub(crate) threads: NonZeroU8,
}

fn two() -> NonZeroU8 {
    NonZeroU8::MIN.saturating_add(1)
}

impl Settings {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Failure> {
        let settings: Self = read("the settings", bytes)?;
        check_version(settings.version).map(|()| settings)
    }

    fn check(&self, parts: &HostParts) -> Result<(), Failure> {
        let has_own = parts.store.is_some()
            || parts.sign.is_some()
            || self.limits.is_some()
            || self.undo_folder.is_some()
            || self.policy.is_some();

        let mistake = if self.home.is_some() && has_own {
            "a home has its own store, key, limits, undo folder and policy"
        } else if parts.sign.is_some() != self.public_key.is_some() {
            "the callback sign and the setting public_key go together"
        } else if parts.store.is_some() && parts.sign.is_none() {
            "the callback store needs sign, since its records count only under the key that signed them"
        } else if parts.sandbox.is_none() && !self.sandbox_platforms.is_empty() {
            "sandbox_platforms needs the callback sandbox"
        } else {
            return Ok(());
        };
        Err(Failure::invalid(mistake))
    }
}

/// The library, and what a host should know of it.
pub(crate) async fn open(
    settings: Settings,
    parts: HostParts,
) -> Result<(Library, Value), Failure> {
    settings.check(&parts)?;
    let asking = Asking::new(parts.withdraw);

    let (library, warnings) = match settings.home.clone() {
        Some(home) => in_home(home, settings, parts, asking).await?,
        None => {
            let user = settings.user.clone().unwrap_or_else(|| "owner".into());
            let (tools, admin) = build(&settings, &parts, &asking, &user)?;
            let admin = admin.for_tenant(&settings.tenant);
            (Library::new(tools, admin, user, parts, asking), Vec::new())
        }
    };

    let about = json!({ "public_key": library.tools.public_key(), "user": library.user, "warnings": warnings });
    Ok((library, about))
}

fn build(
    settings: &Settings,
    parts: &HostParts,
    asking: &Arc<Asking>,
    user: &str,
) -> Result<(Intermediary, Admin)> {
    let mut builder = with_parts(
        Builder::new().secrets(SystemSecrets).inherit_environment(),
        settings,
        parts,
        asking,
        user,
    );
    builder = builder.limits(settings.limits.clone().unwrap_or_default());

    if let Some(folder) = &settings.undo_folder {
        builder = builder.undo_folder(folder);
    }
    if let Some(rules) = &settings.policy {
        builder = with_policy(builder, rules)?;
    }
    if let Some((signing, key)) = parts.sign.zip(settings.public_key) {
        builder = builder.signer(HostSigner::new(signing, key)?);
    }
    if let Some(listener) = parts.store {
        let store = |name| HostStore { name, channel: asking.channel("store", listener) };
        builder = builder.store(store("main")).mark_store(store("mark"));
    }
    builder.build()
}

/// Gives `builder` the parts that go with any store.
fn with_parts(
    mut builder: Builder,
    settings: &Settings,
    parts: &HostParts,
    asking: &Arc<Asking>,
    user: &str,
) -> Builder {
    if let Some(name) = &settings.node_name {
        builder = builder.node_name(name);
    }
    if let Some(listener) = parts.approve {
        builder = builder.approver(HostApprover {
            channel: asking.channel("approve", listener),
            user: user.into(),
        });
    }
    if let Some(listener) = parts.secret {
        builder = builder.secrets(HostSecrets(asking.channel("secret", listener)));
    }
    if let Some(listener) = parts.sandbox {
        let platforms = settings.sandbox_platforms.clone();
        builder = builder
            .sandbox(HostSandbox { channel: asking.channel("sandbox", listener), platforms });
    }
    builder
}

#[cfg(feature = "home")]
async fn in_home(
    home: PathBuf,
    settings: Settings,
    parts: HostParts,
    asking: Arc<Asking>,
) -> Result<(Library, Vec<String>)> {
    if home.as_os_str().is_empty() {
        return Err(Error::invalid("home is empty"));
    }
    let user = settings.user.clone().unwrap_or_else(gcs_capability::Host::system_user);
    let builder = gcs_capability::Host::builder(home).tenant(settings.tenant.clone()).user(&user);

    let shared = Arc::clone(&asking);
    let host = builder
        .customize(move |builder| with_parts(builder, &settings, &parts, &shared, &user))
        .open()
        .await?;

    let warnings = host.warnings().iter().map(ToString::to_string).collect();
    let mut library =
        Library::new(host.tools().clone(), host.admin().clone(), host.user().into(), parts, asking);
    library.host = Some(host);
    Ok((library, warnings))
}

#[cfg(feature = "home")]
fn with_policy(builder: Builder, rules: &str) -> Result<Builder> {
    Ok(builder.policy(gcs_capability::CedarPolicy::new([("policy", rules)])?))
}

#[cfg(not(feature = "home"))]
async fn in_home(
    _: PathBuf,
    _: Settings,
    _: HostParts,
    _: Arc<Asking>,
) -> Result<(Library, Vec<String>)> {
    Err(Error::new(gcs_capability::ErrorKind::Unsupported, "a home needs the feature `home`"))
}

#[cfg(not(feature = "home"))]
fn with_policy(_: Builder, _: &str) -> Result<Builder> {
    Err(Error::new(gcs_capability::ErrorKind::Unsupported, "a policy needs the feature `home`"))
}
