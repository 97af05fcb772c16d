//! A program's own servers on a loopback that it shares with the machine.
//!
//! Test suites and browsers talk to themselves in this way. The program reaches only the ports on
//! which it listens itself, and what the machine's other programs send there is dropped.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::{AsFd, OwnedFd};

use parking_lot::Mutex;
use rustix::io::{Errno, Result};
use rustix::net::AddressFamily;
use rustix::net::sockopt::{set_ip_ttl, set_ipv6_unicast_hops, socket_domain};

use super::call::errno_of;
use crate::sandbox::linux::sys;

/// The program's own packets start with this many hops left, and its servers ask for as many.
/// Those of other programs have 64.
const OWN_HOPS: u8 = 255;
const MAX_LISTENERS: usize = 4096;
const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
const LISTENING: &str = "0A";

#[derive(Default)]
pub(super) struct SharedLoopback {
    /// The inodes of the sockets on which the program began to listen, the latest last. To keep the
    /// sockets themselves would keep their ports taken.
    listeners: Mutex<VecDeque<u64>>,
}

impl SharedLoopback {
    pub(super) fn listen(&self, socket: &OwnedFd, backlog: i32) -> Result<()> {
        let inode = rustix::fs::fstat(socket)?.st_ino;
        let mut listeners = self.listeners.lock();

        if !listeners.contains(&inode) {
            // Only root can undo the first, and the filter of system calls guards the others.
            let least_hops = i32::from(OWN_HOPS).to_ne_bytes();
            sys::set_option(socket.as_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE, b"lo")?;
            sys::set_option(socket.as_fd(), libc::IPPROTO_IP, libc::IP_MINTTL, &least_hops)?;
            if socket_domain(socket)? == AddressFamily::INET6 {
                sys::set_option(
                    socket.as_fd(),
                    libc::IPPROTO_IPV6,
                    libc::IPV6_MINHOPCOUNT,
                    &least_hops,
                )?;
            }
            listeners.push_back(inode);
        }
        if listeners.len() > MAX_LISTENERS {
            listeners.pop_front();
        }
        rustix::net::listen(socket, backlog)
    }

    /// Readies `socket` to connect to `port`. Fails unless only the program listens there.
    pub(super) fn admit(&self, socket: &OwnedFd, port: u16) -> Result<()> {
        let found = listeners_on(port).map_err(errno_of)?;
        if found.is_empty() {
            return Err(Errno::CONNREFUSED);
        }
        let own = self.listeners.lock();
        if !found.iter().all(|inode| own.contains(inode)) {
            return Err(Errno::ACCESS);
        }

        if socket_domain(socket)? == AddressFamily::INET6 {
            set_ipv6_unicast_hops(socket, Some(OWN_HOPS))?;
        }
        set_ip_ttl(socket, OWN_HOPS.into())
    }
}

/// The inodes of all the sockets that listen on `port`, at whichever address.
fn listeners_on(port: u16) -> std::io::Result<Vec<u64>> {
    let ending = format!(":{port:04X}");
    let mut inodes = Vec::new();

    for table in TABLES {
        let table = match File::open(table) {
            // The kernel has no IPv6.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            opened => BufReader::new(opened?),
        };

        // The kernel lists those that listen first.
        for line in table.lines().skip(1) {
            let line = line?;
            let fields: Vec<_> = line.split_whitespace().collect();
            let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if address.ends_with(&ending) {
                inodes.push(inode.parse().map_err(std::io::Error::other)?);
            }
        }
    }
    Ok(inodes)
}
