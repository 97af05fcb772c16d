//! What an operation's security requirements ask for: credentials in their places, and scopes.

use std::collections::BTreeSet;

use gcs_contract::{
    CapabilityContract, CredentialReference, Destination, Name, Permission, Placement, Result,
};
use serde_json::Value;

use super::binding::Location;
use super::parameters::Key;
use super::settings::{OpenApiSettings, credential_name};
use crate::shared::schema::Document;
use crate::shared::settings::CREDENTIAL;

/// One way to be let in: each scheme with the scopes that it needs.
type Requirement<'a> = Vec<(&'a str, BTreeSet<Permission>)>;

pub(super) struct Security<'a> {
    document: &'a Document,
    settings: &'a OpenApiSettings,
}

impl<'a> Security<'a> {
    pub(super) fn new(document: &'a Document, settings: &'a OpenApiSettings) -> Self {
        Self { document, settings }
    }

    fn schemes(&self) -> &'a Value {
        let root = self.document.root();
        root.pointer("/components/securitySchemes")
            .map_or(&root["securityDefinitions"], |all| self.document.follow(all).unwrap_or(all))
    }

    fn placement(&self, scheme: &str) -> Option<Placement> {
        let scheme = self.document.follow(self.schemes().get(scheme)?).ok()?;
        let (text, name) = (
            |field: &str| scheme[field].as_str().unwrap_or_default().to_ascii_lowercase(),
            scheme["name"].as_str(),
        );
        Some(match (&*text("type"), &*text("scheme"), &*text("in")) {
            ("apikey", _, "header") => Placement::Header(name?.to_ascii_lowercase()),
            ("apikey", _, "query") => Placement::Query(name?.into()),
            ("apikey", _, "cookie") => Placement::Cookie(name?.into()),
            ("basic", ..) | ("http", "basic", _) => Placement::Basic,
            ("oauth2" | "openidconnect", ..) | ("http", "bearer", _) => Placement::Bearer,
            _ => return None,
        })
    }

    /// The parameters that carry credentials, which a model is never asked for.
    pub(super) fn parameters(&self) -> Vec<Key> {
        let declared = self
            .schemes()
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, _)| self.placement(name));
        let configured = self.settings.credential.iter().chain(self.settings.credentials.values());
        let key = |placement| match placement {
            Placement::Header(name) => Some((Location::Header, name.to_ascii_lowercase())),
            Placement::Query(name) => Some((Location::Query, name)),
            Placement::Cookie(name) => Some((Location::Cookie, name)),
            _ => None,
        };
        declared.chain(configured.map(|it| it.placement.clone())).filter_map(key).collect()
    }

    /// The alternatives in a fixed order, or `None` if the document does not say.
    pub(super) fn requirements(&self, operation: &'a Value) -> Option<Vec<Requirement<'a>>> {
        let listed =
            operation["security"].as_array().or(self.document.root()["security"].as_array())?;
        let scopes = |listed: &Value| {
            let names = listed.as_array().into_iter().flatten().filter_map(Value::as_str);
            names.filter_map(|scope| scope.trim().replace(' ', "_").parse().ok()).collect()
        };
        let requirement = |it: &'a Value| {
            let schemes = it
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, listed)| (name.as_str(), scopes(listed)));
            schemes.collect::<BTreeSet<_>>().into_iter().collect()
        };
        Some(listed.iter().map(requirement).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// The configured credentials that go with `requirement`.
    fn credentials(
        &self,
        requirement: &Requirement<'_>,
    ) -> Result<Vec<(Name, &'a CredentialReference, Option<Placement>)>> {
        let (mut found, mut general) = (Vec::new(), self.settings.credential.as_ref());
        for (scheme, _) in requirement {
            if let Some(own) = self.settings.credentials.get(*scheme) {
                found.push((credential_name(scheme)?, own, self.placement(scheme)));
            } else if let Some(general) = general.take() {
                found.push((CREDENTIAL.parse()?, general, self.placement(scheme)));
            }
        }
        Ok(found)
    }

    /// Sets the permissions, and the credentials that go to `server`. An operation cannot draw one
    /// away from the `main` server. Returns what a reviewer should know.
    pub(super) fn apply(
        &self,
        operation: &'a Value,
        server: Option<&Destination>,
        main: Option<&Destination>,
        contract: &mut CapabilityContract,
    ) -> Result<Option<String>> {
        let declared = self.requirements(operation);
        if operation["security"].as_array().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let is_optional =
            declared.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(Vec::is_empty));
        let mut options: Vec<_> =
            declared.into_iter().flatten().filter(|it| !it.is_empty()).collect();
        if options.is_empty() {
            // Many documents define a scheme and never say where it applies.
            let names =
                self.schemes().as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            options.extend(
                names
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .map(|name| vec![(name, BTreeSet::new())]),
            );
            options.push(vec![("", BTreeSet::new())]);
        }
        let mut ranked = Vec::new();
        for requirement in options {
            let credentials = self.credentials(&requirement)?;
            let scopes: BTreeSet<_> =
                requirement.iter().flat_map(|(_, scopes)| scopes.clone()).collect();
            let misfits = credentials.iter().filter(|(_, own, wanted)| {
                let is_placed = wanted
                    .as_ref()
                    .is_some_and(|it| own.placement == Placement::Declared || own.placement == *it);
                !is_placed || !(own.scopes.is_empty() || scopes.is_subset(&own.scopes))
            });
            let only_reads =
                scopes.iter().all(|scope| scope.as_str().to_ascii_lowercase().contains("read"));
            let rank = (
                requirement.len() - credentials.len(),
                misfits.count(),
                only_reads != contract.is_read(),
                scopes.len(),
            );
            ranked.push((rank, requirement, credentials, scopes));
        }
        let Some((_, requirement, credentials, scopes)) = ranked.into_iter().min_by_key(|it| it.0)
        else {
            return Ok(None);
        };
        if !scopes.is_empty() {
            contract.permissions = scopes;
        }
        for (name, reference, placement) in credentials {
            let audience = reference.audience.as_ref().or(main);
            if let Some(server) =
                server.filter(|server| audience.is_none_or(|it| it.covers(server)))
            {
                let placement = placement.filter(|_| reference.placement == Placement::Declared);
                contract.use_credential_at(name, server.clone(), placement);
            }
        }
        let schemes: Vec<_> = requirement.iter().map(|(name, _)| *name).collect();
        let missing = if contract.execution.credential_uses.is_empty() {
            ", and none is configured"
        } else {
            ""
        };
        Ok((!is_optional)
            .then(|| format!("it needs a credential for {}{missing}", schemes.join(" and "))))
    }
}
