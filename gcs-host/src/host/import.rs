//! Making a connector of a server from an MCP client's settings.

use std::path::PathBuf;

use gcs_connectors::{McpConnector, SandboxSettings};
use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{CredentialTerms, NewCredential, SecretKeeping};
use serde::{Deserialize, Serialize};

use super::connectors::{Added, HostConnectors};
use super::credentials::HostCredentials;
use super::origins;
use crate::config::ConnectorConfig;
use crate::import::ImportedServer;

/// What a person allows an imported server. The default allows nothing unsafe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Runs its program unconfined, with all the rights of the host's user.
    pub no_sandbox: bool,
    /// Lets it take a secret as an argument, which every user of this machine can read.
    pub secrets_in_arguments: bool,
    /// Keeps its secrets [unencrypted in the home](HostCredentials::keeping_in_home), and not in the keychain.
    pub secrets_in_home: bool,
}

/// What became of a server that was imported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// Whether its contracts are proposed.
    pub added: Added,
    /// Why it was not discovered, if it takes a secret from a variable that is not set here.
    pub missing_variable: Option<Error>,
}

impl HostConnectors {
    /// Readies `server` for [`import`](Self::import), and returns the folders that it may not have
    /// because they hold the home. Call it first to tell a person of those, or before asking them
    /// for the server's secrets.
    ///
    /// Fails if any tenant has a connector of its name.
    pub async fn prepare_import(&self, server: &mut ImportedServer) -> Result<Vec<PathBuf>> {
        self.check_free(&server.name).await?;
        Ok(self.withhold_home(&mut server.settings.sandbox))
    }

    /// Takes the folders that hold the home out of `sandbox`, and returns them. No program may have
    /// those.
    pub fn withhold_home(&self, sandbox: &mut SandboxSettings) -> Vec<PathBuf> {
        let home = self.state.home.path();
        let holds_home =
            |path: &mut PathBuf| path.canonicalize().is_ok_and(|real| home.starts_with(real));

        let mut withheld: Vec<_> = sandbox.read.extract_if(.., holds_home).collect();
        withheld.extend(sandbox.write.extract_if(.., holds_home));
        withheld
    }

    /// Adds `server` as a connector, and gives the broker those of its secrets that are known.
    /// Afterwards its settings are the ones that were saved.
    ///
    /// Fails as [`add`](Self::add) does, if a secret cannot be kept, or if the server needs more than
    /// `options` allow. Nothing of it is then left, not even a secret.
    ///
    /// ```
    /// use gcs_host::{ClientSettings, Host, ImportOptions};
    ///
    /// async fn import_all(host: &Host, file: &std::path::Path) -> gcs_contract::Result<()> {
    ///     let mut found = ClientSettings::read(file, &|name| std::env::var(name).ok())?;
    ///     for server in &mut found.servers {
    ///         host.connectors().import(server, &ImportOptions::default()).await?;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub async fn import(
        &self,
        server: &mut ImportedServer,
        options: &ImportOptions,
    ) -> Result<Imported> {
        let _lock = self.lock().await?;
        self.prepare_import(server).await?;
        apply_options(server, options)?;

        let imported = match self.add_with_secrets(server, options).await {
            Ok(imported) => imported,
            Err(error) => {
                // There may be nothing to remove yet, and the first failure is the one to report.
                let _ = self
                    .state
                    .admin
                    .connectors()
                    .remove(&server.name, &self.state.reviewer())
                    .await;
                self.state.admin.connectors().detach(&server.name).await;
                return Err(error);
            }
        };

        if let Err(error) = origins::keep(&self.state.home, server, &self.keeping(options)).await {
            server
                .notes
                .push(format!("its entry could not be kept for undoing the import: {error}"));
        }
        Ok(imported)
    }

    async fn add_with_secrets(
        &self,
        server: &ImportedServer,
        options: &ImportOptions,
    ) -> Result<Imported> {
        let ImportedServer { name, settings, .. } = server;
        let admin = &self.state.admin;

        // The broker takes a secret only for a connector that is in use.
        admin.attach_connector(McpConnector::new(name.as_str(), settings.clone())?).await?;
        for (credential, secret) in &server.secrets {
            let Some(secret) = secret else { continue };

            let mut new = NewCredential::new(name.clone(), CredentialTerms::default());
            new.name = Some(credential.clone());
            new.keeping = self.keeping(options);
            admin.credentials().set_secret(&new, secret.clone(), &self.state.reviewer()).await?;
        }

        let config = ConnectorConfig::new("mcp", settings)?;
        match self.discover_and_save(name, config.clone()).await {
            Ok(added) => Ok(Imported { added, missing_variable: None }),
            // The client may well have the variable that this process lacks.
            Err(error) if error.kind() == ErrorKind::Credential && !server.variables.is_empty() => {
                self.save(name, config).await?;
                Ok(Imported { added: Added::AuthorizationNeeded, missing_variable: Some(error) })
            }
            Err(error) => Err(error),
        }
    }

    fn keeping(&self, options: &ImportOptions) -> SecretKeeping {
        if options.secrets_in_home {
            HostCredentials::new(self.state.clone()).keeping_in_home()
        } else {
            SecretKeeping::Keychain
        }
    }
}

/// Fails if `server` needs what `options` do not allow.
fn apply_options(server: &mut ImportedServer, options: &ImportOptions) -> Result<()> {
    let settings = &mut server.settings;

    if settings.needs_secret_in_arguments() && !settings.secrets_in_arguments {
        if !options.secrets_in_arguments {
            return Err(Error::invalid(
                "it takes a secret as an argument, which every user of this machine could read; \
                 to import it all the same, set secrets_in_arguments",
            ));
        }
        settings.secrets_in_arguments = true;
    }

    if options.no_sandbox && !settings.command.is_empty() {
        settings.no_sandbox = true;
        settings.sandbox = SandboxSettings::default();
    }
    Ok(())
}
