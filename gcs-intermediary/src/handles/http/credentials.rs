//! Finding a request's credentials, and attaching them.

use gcs_contract::{
    CredentialReference, Destination, Error, ErrorKind, HttpRequest, Name, Placement, Result,
};
use secrecy::{ExposeSecret, SecretString};

use super::Http;
use crate::net::{PreparedRequest, placement_of};
use crate::sanitize::is_secret;

/// One of a request's credentials. A request's are kept in the order of their names.
pub(super) struct Resolved<'a> {
    pub(super) reference: &'a CredentialReference,
    pub(super) secret: SecretString,
}

impl Http {
    pub(super) fn prepare(
        &self,
        request: &HttpRequest,
        to: &Destination,
        credentials: &[Resolved<'_>],
    ) -> Result<PreparedRequest> {
        let authority = &self.loan.lender.record.authority;
        let contract = self.loan.contract();
        let mut prepared = PreparedRequest::check(request, to, authority, contract)?;

        for (name, credential) in request.credentials.iter().zip(credentials) {
            let secret = credential.secret.expose_secret();
            let placement =
                placement_of(name, authority, contract).unwrap_or(&credential.reference.placement);
            prepared = prepared.with_secret(placement, secret)?;

            // A header such as an API's version is configured like a secret, and is none.
            let header =
                if let Placement::Header(header) = placement { header.as_str() } else { "" };
            if is_secret(header, secret) {
                self.loan.note_secret(secret);
            }
            if let Placement::Password(user) = placement {
                self.loan.note_secret(&format!("{user}:{secret}"));
            }
        }

        if let Some(span) = self.loan.call().and_then(|call| call.span.as_ref()) {
            prepared.set_trace(span.context());
        }
        prepared.set_body(request);
        Ok(prepared)
    }

    /// The request's credentials. Those that were `refused` are replaced where that is possible.
    pub(super) async fn resolve_all(
        &self,
        request: &HttpRequest,
        refused: &[Resolved<'_>],
    ) -> Result<Vec<Resolved<'_>>> {
        let mut resolved = Vec::with_capacity(request.credentials.len());
        for (index, name) in request.credentials.iter().enumerate() {
            if !self.is_audience(name, &request.url) {
                let message = format!("the credential {name} is not meant for this address");
                return Err(Error::new(ErrorKind::Credential, message));
            }

            let refused = refused.get(index).map(|credential| &credential.secret);
            let (reference, secret) =
                self.loan.credential(name, Some(&request.url), refused).await?;
            resolved.push(Resolved { reference, secret });
        }
        Ok(resolved)
    }

    /// Whether `url` may be shown the credential `name`.
    pub(super) fn is_audience(&self, name: &Name, url: &str) -> bool {
        if let Some(contract) = self.loan.contract() {
            let mut uses = contract.execution.credential_uses.iter();
            return uses.any(|used| used.name == *name && used.audience.contains(url));
        }

        let Some(reference) = self.loan.lender.record.authority.credentials.get(name) else {
            return false;
        };
        reference.audience.as_ref().is_none_or(|audience| audience.contains(url))
    }
}
