//! What a program is given for each of its credentials: the secret, or a placeholder for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Name, Program, Result};
use secrecy::{ExposeSecret, SecretString};

use crate::handles::loan::Loan;
#[cfg(target_os = "linux")]
use crate::sandbox::proxy::BoundSecret;
use crate::sanitize::is_secret;

#[derive(Default)]
pub(super) struct ProgramSecrets {
    /// What each variable holds.
    pub(super) values: BTreeMap<String, SecretString>,
    /// The secrets for which the proxy stands in.
    #[cfg(target_os = "linux")]
    pub(super) bound: Vec<BoundSecret>,
}

impl ProgramSecrets {
    pub(super) async fn of(program: &Program, loan: &Arc<Loan>) -> Result<Self> {
        let mut secrets = Self::default();
        for (variable, name) in &program.credentials {
            let mut value = fetch(loan, variable, name).await?;
            if program.secret_hosts.contains_key(variable) {
                value = secrets.bind(variable, &value, program, loan)?;
            }
            secrets.values.insert(variable.clone(), value);
        }
        Ok(secrets)
    }

    /// Returns the placeholder.
    #[cfg(target_os = "linux")]
    fn bind(
        &mut self,
        variable: &str,
        current: &SecretString,
        program: &Program,
        loan: &Arc<Loan>,
    ) -> Result<SecretString> {
        let (Some(name), Some(hosts)) =
            (program.credentials.get(variable), program.secret_hosts.get(variable))
        else {
            return Err(cannot_bind());
        };

        let parts = Arc::new((Arc::clone(loan), variable.to_owned(), name.clone()));
        let fetching = Box::new(move || -> futures::future::BoxFuture<'static, _> {
            let parts = Arc::clone(&parts);
            Box::pin(async move {
                let (loan, variable, name) = &*parts;
                fetch(loan, variable, name).await
            })
        });

        let bound = BoundSecret::new(current.expose_secret(), hosts.clone(), fetching)?;
        let placeholder = bound.placeholder.clone();
        self.bound.push(bound);
        Ok(placeholder.into())
    }

    #[cfg(not(target_os = "linux"))]
    fn bind(
        &mut self,
        _: &str,
        _: &SecretString,
        _: &Program,
        _: &Arc<Loan>,
    ) -> Result<SecretString> {
        Err(cannot_bind())
    }
}

async fn fetch(loan: &Loan, variable: &str, name: &Name) -> Result<SecretString> {
    loan.check_open()?;
    let (_, secret) = loan.credential(name, None, None).await?;
    if is_secret(variable, secret.expose_secret()) {
        loan.note_secret(secret.expose_secret());
    }
    Ok(secret)
}

pub(super) fn cannot_bind() -> Error {
    let message =
        "only the built-in sandbox can keep a secret from its program (sandbox.secret_hosts)";
    Error::new(ErrorKind::SandboxUnavailable, message)
}
