//! Stands in for the proxy in a build without the `http` feature, where there never is one.

use std::collections::BTreeSet;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use gcs_contract::{Destination, Result};
use tokio_util::sync::DropGuard;

use super::rules::Rules;
use crate::net::NetworkSettings;
use crate::sandbox::refusals::Refusals;

pub(crate) struct Purpose;

pub(crate) enum Proxy {}

impl Proxy {
    pub(crate) fn new(
        _: Rules,
        _: &NetworkSettings,
        _: Arc<Refusals>,
    ) -> Result<Option<Arc<Self>>> {
        Ok(None)
    }

    pub(crate) fn hosts(&self) -> BTreeSet<Destination> {
        match *self {}
    }

    pub(crate) fn authority_pem(&self) -> Option<&str> {
        match *self {}
    }

    pub(crate) fn purpose_of(&self, _: SocketAddr) -> Option<Purpose> {
        Some(Purpose)
    }

    pub(crate) fn note_refused(&self, _: SocketAddr) {}

    pub(crate) fn expect(&self, _: u16, _: Purpose) {}

    pub(crate) fn forget(&self, _: u16) {}

    pub(crate) fn serve(&self, _: TcpListener) -> DropGuard {
        match *self {}
    }
}
