//! Taking a program's connections, each of which the sandbox has announced.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Destination, Result};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::forward::Forwarder;
use super::names::Names;
use super::rules::{Host, Rules};
use super::{ADDRESS, PORT};
use crate::net::NetworkSettings;
use crate::sandbox::refusals::Refusals;

const NAME_SERVER_PORT: u16 = 53;

/// Further connections wait until one ends.
const MAX_CONNECTIONS: usize = 256;

/// What a program's connection was meant for.
#[derive(Clone, Debug)]
pub(crate) enum Purpose {
    /// The proxy itself, which its requests tell where to go.
    Proxy,
    NameServer,
    Host(Host),
}

pub(crate) struct Proxy {
    forwarder: Arc<Forwarder>,
    names: Names,
    /// The connections that the sandbox has announced, by the port that they come from.
    expected: Mutex<HashMap<u16, Purpose>>,
    runtime: Handle,
}

impl Proxy {
    /// `None` where there is no runtime to serve it. Fails if it needs a certificate authority and cannot make one.
    pub(crate) fn new(
        rules: Rules,
        network: &NetworkSettings,
        refusals: Arc<Refusals>,
    ) -> Result<Option<Arc<Self>>> {
        let Ok(runtime) = Handle::try_current() else { return Ok(None) };
        let forwarder = Arc::new(Forwarder::new(rules, network, refusals)?);
        Ok(Some(Arc::new(Self {
            forwarder,
            names: Names::default(),
            expected: Mutex::default(),
            runtime,
        })))
    }

    pub(crate) fn hosts(&self) -> BTreeSet<Destination> {
        self.forwarder.rules().hosts.clone()
    }

    /// The certificate that the program must trust, if the proxy ends TLS for any host.
    pub(crate) fn authority_pem(&self) -> Option<&str> {
        self.forwarder.authority_pem()
    }

    /// What a connection to `address` is for, or `None` if it leads to no host that is allowed.
    pub(crate) fn purpose_of(&self, address: SocketAddr) -> Option<Purpose> {
        match (address.ip() == IpAddr::V4(ADDRESS), address.port()) {
            (true, PORT) => Some(Purpose::Proxy),
            (true, NAME_SERVER_PORT) => Some(Purpose::NameServer),
            _ => {
                let host = self.host_at(address);
                self.forwarder.rules().find(&host).map(|_| Purpose::Host(host))
            }
        }
    }

    /// Notes that the program could not connect to `address`.
    pub(crate) fn note_refused(&self, address: SocketAddr) {
        // A program that is given `localhost` tries both of its addresses.
        let twin = Host::new("127.0.0.1", address.port());
        if !address.ip().is_loopback() || self.forwarder.rules().find(&twin).is_none() {
            self.forwarder.note_refused(&self.host_at(address));
        }
    }

    fn host_at(&self, address: SocketAddr) -> Host {
        let name = match self.names.name_of(address.ip()) {
            Some(name) => name,
            None if address.ip() == IpAddr::V4(Ipv4Addr::LOCALHOST) => address.ip().to_string(),
            None if address.is_ipv6() && address.ip().is_loopback() => "localhost".into(),
            None => address.ip().to_string(),
        };
        Host::new(&name, address.port())
    }

    /// Announces a connection from `port`. No other is served, since without a network of its own
    /// the listener is open to every user of this machine.
    pub(crate) fn expect(&self, port: u16, purpose: Purpose) {
        self.expected.lock().insert(port, purpose);
    }

    /// Takes back an announcement whose connection was not made.
    pub(crate) fn forget(&self, port: u16) {
        self.expected.lock().remove(&port);
    }

    /// Serves `listener` until the guard is dropped, which also ends every connection.
    pub(crate) fn serve(self: &Arc<Self>, listener: std::net::TcpListener) -> DropGuard {
        let stop = self.forwarder.stop().clone();
        let accepting = Arc::clone(self).accept_all(listener);
        self.runtime.spawn(stop.clone().run_until_cancelled_owned(accepting));
        stop.drop_guard()
    }

    async fn accept_all(self: Arc<Self>, listener: std::net::TcpListener) {
        let Ok(listener) = TcpListener::from_std(listener) else { return };
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));

        while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
            let Ok((stream, peer)) = listener.accept().await else {
                // The host is out of descriptors, and may get some back.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            if peer.ip() != IpAddr::V4(Ipv4Addr::LOCALHOST) {
                continue;
            }
            let Some(purpose) = self.expected.lock().remove(&peer.port()) else { continue };

            let proxy = Arc::clone(&self);
            spawn_until(self.forwarder.stop(), async move {
                proxy.handle(stream, purpose).await;
                drop(slot);
            });
        }
    }

    /// A connection that fails just ends, which is how the program learns of it.
    async fn handle(&self, stream: TcpStream, purpose: Purpose) {
        let _ = stream.set_nodelay(true);
        match purpose {
            Purpose::NameServer => drop(self.names.answer_all(stream, &self.forwarder).await),
            Purpose::Proxy => self.forwarder.serve_proxy_requests(stream).await,
            Purpose::Host(host) => self.forwarder.serve_host(stream, host).await,
        }
    }
}

fn spawn_until(stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(stop.clone().run_until_cancelled_owned(task));
}
