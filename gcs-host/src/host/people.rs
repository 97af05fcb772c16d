//! The people who use a host: knowing callers by their tokens, and removing a user.

use std::sync::Arc;

use gcs_contract::{ErrorKind, Result};
use gcs_intermediary::{Authenticator, RemovedUser};

use super::handle::Host;

impl Host {
    /// The people who sign in, if `gcs.toml` has `[team]`.
    #[cfg(feature = "team")]
    pub fn team(&self) -> Option<crate::team::Team> {
        let secrets = self.state.services.team.clone()?;
        Some(crate::team::Team::new(self.admin().clone(), secrets))
    }

    /// Accepts this home's own tokens, and those of the provider under `[identity]` if there is one.
    ///
    /// Fails if that one's issuer is no URL.
    pub fn authenticator(&self) -> Result<Arc<dyn Authenticator>> {
        #[cfg(feature = "jwt")]
        if let Some(identity) = self.config().identity.clone() {
            let authenticator = crate::identity::JwtAuthenticator::new(self.admin(), identity)?;

            #[cfg(feature = "team")]
            let authenticator = match &self.state.services.team {
                Some(team) => authenticator.keeping(team.subject_tokens()),
                None => authenticator,
            };
            return Ok(Arc::new(authenticator.or(self.tools().clone())));
        }
        Ok(Arc::new(self.tools().clone()))
    }

    /// [Removes a user](gcs_intermediary::Admin::remove_user), and signs them out of a team's console.
    ///
    /// The tokens that an identity provider has given them so far are refused from now on. Fails if the
    /// store does, or with `NotFound` if nothing has exactly that name.
    pub async fn remove_user(&self, user: &str) -> Result<RemovedUser> {
        // First, so that they can make no new call meanwhile.
        #[cfg(feature = "jwt")]
        if self.config().identity.is_some() {
            crate::identity::refuse_tokens_so_far(self.admin(), user).await?;
        }
        let was_signed_in = self.sign_out(user).await?;

        match self.admin().remove_user(user, &self.reviewer()).await {
            Err(error) if was_signed_in && error.kind() == ErrorKind::NotFound => {
                Ok(RemovedUser::default())
            }
            removed => removed,
        }
    }

    /// Whether they were signed in.
    #[cfg_attr(not(feature = "team"), expect(unused_variables, reason = "nobody signs in"))]
    async fn sign_out(&self, user: &str) -> Result<bool> {
        #[cfg(feature = "team")]
        if let Some(team) = self.team() {
            return team.sign_out_everywhere(self.admin().tenant(), user).await;
        }
        Ok(false)
    }
}
