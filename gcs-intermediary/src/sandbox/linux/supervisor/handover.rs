//! How a child, just before it becomes the program, gives its supervisor what only it can open.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use seccompiler::BpfProgram;

use crate::sandbox::linux::sys;

const BACKLOG: i32 = 1024;

/// The child's side.
pub(in crate::sandbox::linux) struct Handover {
    filter: BpfProgram,
    has_proxy: bool,
    sender: OwnedFd,
}

pub(super) struct Received {
    /// Where the program's calls arrive.
    pub(super) calls: OwnedFd,
    /// The root of the files as the program sees them.
    pub(super) root: OwnedFd,
    /// A socket that listens in the program's network.
    pub(super) proxy_listener: Option<OwnedFd>,
}

impl Handover {
    /// Also returns the supervisor's side.
    pub(super) fn new(filter: BpfProgram, has_proxy: bool) -> Result<(Self, OwnedFd)> {
        let (sender, receiver) = rustix::net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((Self { filter, has_proxy, sender }, receiver))
    }

    /// Runs between fork and exec. The child keeps none of what it hands over.
    pub(in crate::sandbox::linux) fn perform(&self) -> Result<()> {
        let root = rustix::fs::open(c"/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let listener = self.has_proxy.then(listen_on_loopback).transpose()?;
        let calls = sys::install_with_listener(&self.filter)?;

        let all = [calls.as_fd(), root.as_fd(), listener.as_ref().unwrap_or(&root).as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut message = SendAncillaryBuffer::new(&mut space);
        message.push(SendAncillaryMessage::ScmRights(if self.has_proxy {
            &all
        } else {
            &all[..2]
        }));

        rustix::net::sendmsg(&self.sender, &[IoSlice::new(&[0])], &mut message, SendFlags::NOSIGNAL)
            .map(drop)
    }
}

fn listen_on_loopback() -> Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?;
    rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0))?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket)
}

/// Waits for the child. Fails if it never starts.
pub(super) fn receive(receiver: OwnedFd) -> Result<Received> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut message = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(
            &receiver,
            &mut [IoSliceMut::new(&mut [0])],
            &mut message,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;

    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = message.drain().next() else {
        return Err(Errno::PIPE);
    };
    Ok(Received {
        calls: descriptors.next().ok_or(Errno::PIPE)?,
        root: descriptors.next().ok_or(Errno::PIPE)?,
        proxy_listener: descriptors.next(),
    })
}
