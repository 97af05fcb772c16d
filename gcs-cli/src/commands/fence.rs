//! `serve --mandate`.

use std::path::Path;
use std::sync::Arc;

use gcs_capability::policy::is_held_by;
use gcs_capability::{
    AuthRequest, Authenticator, Caller, Clock, Host, MandateFile, MandateId, Result, SystemClock,
    async_trait,
};

use crate::failure::{Failure, Outcome};
use crate::format::mandate::spent;
use crate::terminal::Ui;

/// The fence with the terms in `file`. A server that starts again gets the one that it had.
///
/// `only_caller` is who calls, unless tokens say so. It is never signed here: whoever can edit the file could otherwise give themselves consent.
pub(super) async fn set_up(
    host: &Host,
    ui: &Ui,
    file: &Path,
    only_caller: Option<&Caller>,
) -> Outcome<MandateId> {
    let terms = MandateFile::load(file)?.terms(None, SystemClock.now_ms());
    let mandates = host.admin().mandates();
    mandates.check(&terms).await.map_err(|error| error.context(file.display()))?;
    if only_caller.is_some_and(|caller| !is_held_by(&terms.holder, caller)) {
        let why = format!("is for {}, so it would deny all of this server's calls", terms.holder);
        return Err(Failure::usage(format!("{} {why}", file.display())));
    }

    let fence = mandates.fence(terms, &host.reviewer()).await?;
    let id = fence.mandate_id;

    let spent = spent(&mandates.get(&id).await?);
    let spent = if spent.is_empty() { spent } else { format!(" It has spent {spent}.") };
    ui.note(&format!("Calls outside the mandate {id} are denied.{spent}"));

    let all = mandates.list().await?;
    let is_signed = all.iter().any(|other| {
        other.mandate.is_consent() && other.mandate.terms.purpose == fence.terms.purpose
    });
    if !is_signed {
        ui.note(&format!(
            "Changes inside it still ask, until `gcs mandate create {}` signs it.",
            file.display()
        ));
    }
    Ok(id)
}

/// Puts every caller that `inner` accepts inside the fence, if there is one.
pub(super) struct Fencing {
    pub(super) inner: Arc<dyn Authenticator>,
    pub(super) fence: Option<MandateId>,
}

#[async_trait]
impl Authenticator for Fencing {
    async fn authenticate(&self, request: AuthRequest<'_>) -> Result<Option<Caller>> {
        let caller = self.inner.authenticate(request).await?;

        Ok(match &self.fence {
            Some(fence) => caller.map(|caller| caller.under(fence.clone())),
            None => caller,
        })
    }

    async fn why_refused(&self, request: AuthRequest<'_>) -> Option<String> {
        self.inner.why_refused(request).await
    }
}
