//! The folders in which connectors keep what they could work out again, such as a search index.

use std::fs::DirBuilder;
use std::io;
use std::path::PathBuf;

use gcs_contract::{ConnectorId, Error, ErrorKind, Result, TenantId};

use super::permit::Permit;
use super::services::HandleServices;

impl Permit {
    /// A folder for what this connector could work out again from the data that it is lent. It blocks.
    ///
    /// Only this user of the system can read it, and it is deleted with the connector. `None` if the
    /// host [has set none](crate::Builder::cache_folder). Fails if it cannot be made.
    pub fn cache_folder(&self) -> Result<Option<PathBuf>> {
        self.loan.check_open()?;
        let lender = &self.loan.lender;
        let Some(folder) = lender.services.cache_of(&lender.tenant, &lender.record.connector_id)
        else {
            return Ok(None);
        };

        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).map_err(|error| failed("made", &error))?;
        Ok(Some(folder))
    }
}

impl HandleServices {
    /// Deletes all that a connector has cached. It blocks.
    pub(crate) fn clear_cache(&self, tenant: &TenantId, connector: &ConnectorId) -> Result<()> {
        match self.cache_of(tenant, connector).map(std::fs::remove_dir_all) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => {
                Err(failed("deleted", &error))
            }
            _ => Ok(()),
        }
    }

    fn cache_of(&self, tenant: &TenantId, connector: &ConnectorId) -> Option<PathBuf> {
        Some(self.cache_folder.as_ref()?.join(tenant.as_str()).join(connector.as_str()))
    }
}

fn failed(what: &str, error: &io::Error) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format!("the connector's cache folder cannot be {what}: {error}"),
    )
}
