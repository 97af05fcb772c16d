//! What the methods work with.

use std::sync::Arc;
use std::time::Duration;

use gcs_capability::runtime::RuntimeAsset;
use gcs_capability::{Admin, Error, ErrorKind, Intermediary, Result};
use serde::de::IgnoredAny;

use crate::foreign::callbacks::{HostParts, Listener};
use crate::parts::questions::{Asking, Channel};

const DRIFT_INTERVAL: Duration = Duration::from_secs(3600);

pub(crate) struct Library {
    pub(crate) tools: Intermediary,
    pub(crate) admin: Admin,
    /// In whose name the administering handle decides.
    pub(crate) user: String,
    pub(crate) parts: HostParts,
    pub(crate) asking: Arc<Asking>,
    #[cfg(feature = "home")]
    pub(crate) host: Option<gcs_capability::Host>,
    /// What following the home has found wrong, until `reload` gives it.
    #[cfg(feature = "home")]
    pub(super) warnings: parking_lot::Mutex<Vec<String>>,
    #[cfg(feature = "toolbox")]
    pub(super) toolbox: gcs_capability::Toolbox,
}

impl Library {
    pub(crate) fn new(
        tools: Intermediary,
        admin: Admin,
        user: String,
        parts: HostParts,
        asking: Arc<Asking>,
    ) -> Self {
        Self {
            #[cfg(feature = "home")]
            host: None,
            #[cfg(feature = "home")]
            warnings: parking_lot::Mutex::default(),
            #[cfg(feature = "toolbox")]
            toolbox: gcs_capability::Toolbox::new(tools.clone()),
            tools,
            admin,
            user,
            parts,
            asking,
        }
    }

    /// Follows a home's files, checks providers for drift, and deletes what has lapsed. It never ends.
    pub(crate) async fn keep_up(&self) {
        #[cfg(feature = "home")]
        if let Some(host) = &self.host {
            let note =
                |warning: gcs_capability::Warning| self.warnings.lock().push(warning.to_string());
            return host.follow(Some(DRIFT_INTERVAL), note).await;
        }
        self.admin.monitor(DRIFT_INTERVAL).await;
    }

    pub(super) fn channel(
        &self,
        name: &'static str,
        listener: Option<Listener>,
    ) -> Result<Channel> {
        let missing =
            || Error::new(ErrorKind::Unsupported, format!("the host has set no callback {name}"));
        Ok(self.asking.channel(name, listener.ok_or_else(missing)?))
    }

    /// Gives each of `assets` to the host's memory.
    pub(super) async fn remember(&self, assets: &[RuntimeAsset]) -> Result<()> {
        let memory = self.channel("memory", self.parts.memory)?;
        for asset in assets {
            memory.ask_for::<IgnoredAny>(asset, ErrorKind::Unavailable).await?;
        }
        Ok(())
    }
}
