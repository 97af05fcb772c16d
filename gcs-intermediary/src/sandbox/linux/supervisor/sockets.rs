//! Making a program's connections, and turning those for its hosts to its proxy.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_domain, socket_type};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use tokio_util::sync::DropGuard;

use super::call::{Call, Reply, errno_of};
use super::loopback::SharedLoopback;
use super::view::View;
use crate::sandbox::linux::sys;
use crate::sandbox::proxy::{Proxy, Purpose};

const MAX_ADDRESS_BYTES: usize = size_of::<libc::sockaddr_storage>();

/// Which network a program's sockets are in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sandbox::linux) enum Sockets {
    /// The machine's, all of which it may use.
    Machine,
    /// Its own, which has nothing but a loopback.
    OwnLoopback,
    /// The machine's, of which it may use only its own servers on the loopback.
    SharedLoopback,
}

pub(super) struct Network {
    sockets: Sockets,
    /// The proxy, and the port on which it listens.
    proxy: Option<(Arc<Proxy>, u16)>,
    loopback: SharedLoopback,
}

impl Network {
    /// The proxy serves until the guard is dropped.
    pub(super) fn new(
        sockets: Sockets,
        proxy: Option<Arc<Proxy>>,
        listener: Option<OwnedFd>,
    ) -> Result<(Self, Option<DropGuard>)> {
        let loopback = SharedLoopback::default();
        let Some((proxy, listener)) = proxy.zip(listener.map(TcpListener::from)) else {
            return Ok((Self { sockets, proxy: None, loopback }, None));
        };

        let port = listener.local_addr().map_err(errno_of)?.port();
        let serving = proxy.serve(listener);
        Ok((Self { sockets, proxy: Some((proxy, port)), loopback }, Some(serving)))
    }

    pub(super) fn has_proxy(&self) -> bool {
        self.proxy.is_some()
    }

    pub(super) fn connect(
        &self,
        call: &Call,
        view: &View,
        descriptor: i32,
        address: u64,
        length: usize,
    ) -> Result<Reply> {
        if !(2..=MAX_ADDRESS_BYTES).contains(&length) {
            return Err(Errno::INVAL);
        }
        let address = call.bytes_at(address, length)?;
        let socket = call.take_descriptor(descriptor)?;

        // The socket's own family counts. The address is only what the program says.
        match socket_domain(&socket)? {
            AddressFamily::UNIX => self.connect_locally(call, view, socket, address),
            AddressFamily::INET | AddressFamily::INET6 if self.sockets != Sockets::Machine => {
                self.connect_inside(call, socket, address)
            }
            _ => in_its_time(call, socket, move |socket| sys::connect(socket.as_fd(), &address)),
        }
    }

    /// Only a program that shares the machine's loopback is supervised in this.
    pub(super) fn listen(&self, call: &Call, descriptor: i32, backlog: i32) -> Result<Reply> {
        let socket = call.take_descriptor(descriptor)?;
        match socket_domain(&socket)? {
            AddressFamily::UNIX => rustix::net::listen(&socket, backlog)?,
            _ => self.loopback.listen(&socket, backlog)?,
        }
        Ok(Reply::Done)
    }

    /// For a program that does not have the machine's network.
    fn connect_inside(&self, call: &Call, socket: OwnedFd, address: Vec<u8>) -> Result<Reply> {
        let target =
            parse_address(&address).filter(|_| socket_type(&socket) == Ok(SocketType::STREAM));
        if let Some((target, (proxy, port))) = target.zip(self.proxy.as_ref())
            && let Some(purpose) = proxy.purpose_of(target)
        {
            return connect_to_proxy(call, socket, Arc::clone(proxy), *port, purpose);
        }

        let proxy = self.proxy.as_ref().map(|(proxy, _)| Arc::clone(proxy));
        let note_refused = move || {
            if let Some((proxy, target)) = proxy.as_ref().zip(target) {
                proxy.note_refused(target);
            }
        };

        let is_outward = target
            .is_some_and(|target| !target.ip().is_loopback() && !target.ip().is_unspecified());
        let admission = match target {
            _ if is_outward => Err(Errno::ACCESS),
            _ if self.sockets == Sockets::OwnLoopback => Ok(()),
            Some(target) => self.loopback.admit(&socket, target.port()),
            None => Err(Errno::ACCESS),
        };
        admission.inspect_err(|_| note_refused())?;

        in_its_time(call, socket, move |socket| {
            // If none of its own servers is there, it probably means one of the machine's.
            let connecting = sys::connect(socket.as_fd(), &address);
            if connecting == Err(Errno::CONNREFUSED) || has_failed(socket) {
                note_refused();
            }
            connecting
        })
    }

    fn connect_locally(
        &self,
        call: &Call,
        view: &View,
        socket: OwnedFd,
        address: Vec<u8>,
    ) -> Result<Reply> {
        let name = address[2..].split(|byte| *byte == 0).next().unwrap_or_default();

        // A socket without a path belongs to its network, so only an own network keeps it apart.
        if name.is_empty() {
            if self.sockets != Sockets::OwnLoopback {
                return Err(Errno::PERM);
            }
            return in_its_time(call, socket, move |socket| sys::connect(socket.as_fd(), &address));
        }

        let written = view.absolute(call, libc::AT_FDCWD, OsStr::from_bytes(name))?;
        let path = view.resolve(call, &written, true)?;
        let target = view.hold(&path)?;

        // Whatever listens in a person's folder can take data anywhere.
        let is_open = self.sockets == Sockets::Machine && view.access.is_allowed(&path);
        if !is_open && !view.access.is_own(&path) {
            return Err(Errno::ACCESS);
        }
        in_its_time(call, socket, move |socket| {
            rustix::net::connect(socket, &SocketAddrUnix::new(target.own_path())?)
        })
    }
}

fn connect_to_proxy(
    call: &Call,
    socket: OwnedFd,
    proxy: Arc<Proxy>,
    port: u16,
    purpose: Purpose,
) -> Result<Reply> {
    let loopback = match socket_domain(&socket)? {
        AddressFamily::INET => IpAddr::V4(Ipv4Addr::LOCALHOST),
        _ => IpAddr::V6(Ipv4Addr::LOCALHOST.to_ipv6_mapped()),
    };

    // The proxy knows a connection by the port that it comes from.
    if local_port(&socket)? == 0 {
        rustix::net::bind(&socket, &SocketAddr::new(loopback, 0))?;
    }
    let own_port = local_port(&socket)?;

    // A program may ask again, to learn how its first try went.
    let is_repeated = rustix::net::getpeername(&socket).is_ok();
    if !is_repeated {
        proxy.expect(own_port, purpose);
    }

    in_its_time(call, socket, move |socket| {
        let connecting = rustix::net::connect(socket, &SocketAddr::new(loopback, port));
        if !is_repeated && !matches!(connecting, Ok(()) | Err(Errno::INPROGRESS | Errno::ALREADY)) {
            proxy.forget(own_port);
        }
        connecting
    })
}

/// Connects at once if the socket never waits, and else on another thread.
fn in_its_time(
    call: &Call,
    socket: OwnedFd,
    connect: impl FnOnce(&OwnedFd) -> Result<()> + Send + 'static,
) -> Result<Reply> {
    if rustix::fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK) {
        return connect(&socket).map(|()| Reply::Done);
    }
    call.answer_later(move |_| connect(&socket).map(|()| Reply::Done))
}

/// On a loopback the answer is there at once. This leaves the error for the program to read.
fn has_failed(socket: &OwnedFd) -> bool {
    let mut watched = [PollFd::new(socket, PollFlags::OUT)];
    let _ = poll(&mut watched, Some(&Timespec { tv_sec: 0, tv_nsec: 0 }));
    watched[0].revents().contains(PollFlags::ERR)
}

fn local_port(socket: &OwnedFd) -> Result<u16> {
    Ok(SocketAddr::try_from(rustix::net::getsockname(socket)?)?.port())
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn parse_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;

    let address = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        // The address follows a flow label.
        libc::AF_INET6 => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes(*port)))
}
