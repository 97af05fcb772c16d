//! A thread of the host that changes files and makes connections on a program's behalf.
//!
//! Landlock cannot except `.git/hooks` from a folder, knows nothing of modes or of hosts, and does
//! not say what it refused. So the program has no right to change anything, and the kernel hands
//! each such call to this thread.
//!
//! A program can rewrite a call's arguments after they were looked at. So the supervisor never lets
//! a call go on because it is allowed: it makes the call itself, from its own copy. It lets go on
//! only what Landlock then judges.

mod call;
mod checks;
mod entries;
mod handover;
mod loopback;
mod metadata;
mod open;
mod operation;
mod sockets;
mod terminals;
mod view;

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::thread::CapabilitySet;
use seccompiler::BpfProgram;

use super::access::Access;
use super::sys;
use crate::sandbox::proxy::Proxy;
use crate::sandbox::refusals::Refusals;
use call::{Call, Line, Reply};
pub(super) use handover::Handover;
use operation::Operation;
use sockets::Network;
pub(super) use sockets::Sockets;
use view::View;

pub(super) struct Setup {
    pub(super) access: Arc<Access>,
    pub(super) sockets: Sockets,
    pub(super) proxy: Option<Arc<Proxy>>,
    /// The folder that stands for `/dev/shm`, for a program that has none of its own.
    pub(super) shared_memory: Option<PathBuf>,
    pub(super) refusals: Arc<Refusals>,
}

/// Starts the thread. It ends with the last of the program's processes, or with the returned value
/// if the program never starts.
pub(super) fn start(setup: Setup, filter: BpfProgram) -> std::io::Result<Handover> {
    let access = Arc::clone(&setup.access);
    setup.refusals.find_hidden_with(Arc::new(move |path| {
        access.is_hidden(path).then(|| access.refusal_to_read(path)).flatten()
    }));

    let (handover, receiver) = Handover::new(filter, setup.proxy.is_some())?;
    std::thread::Builder::new()
        .name("gcs-sandbox".into())
        .spawn(move || supervise(setup, receiver))?;
    Ok(handover)
}

/// When this returns, every call that the program hands over fails.
fn supervise(setup: Setup, receiver: OwnedFd) -> rustix::io::Result<()> {
    let received = handover::receive(receiver)?;
    shed_privileges()?;

    let (network, _serving) = Network::new(setup.sockets, setup.proxy, received.proxy_listener)?;
    let view = View::new(received.root, setup.access, setup.shared_memory, setup.refusals);
    let line = Line::new(received.calls);
    sys::wake_in_turns(line.listener());

    loop {
        let listener = line.listener();
        let mut watched = [PollFd::new(&listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
        if !watched[0].revents().contains(PollFlags::IN) {
            return Ok(());
        }

        match sys::receive_call(listener.as_fd()) {
            Ok(notice) => answer(&Call::new(&line, notice), &view, &network),
            // The caller was interrupted or killed meanwhile.
            Err(Errno::NOENT | Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
}

/// Under root, this thread could otherwise do more for the program than the program's user can.
fn shed_privileges() -> rustix::io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.effective = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, sets)
}

fn answer(call: &Call, view: &View, network: &Network) {
    let reply = match Operation::of(call) {
        Some(Operation::Open(opening)) => open::open(call, view, network.has_proxy(), opening),
        Some(Operation::Run(place)) => open::watch_read(call, view, place),
        Some(Operation::Check(subject, wanted)) => checks::answer(call, view, subject, wanted),
        Some(Operation::Entry(change)) => entries::change(call, view, change),
        Some(Operation::Metadata(subject, change)) => metadata::change(call, view, subject, change),
        Some(Operation::Connect { socket, address, length }) => {
            network.connect(call, view, socket, address, length)
        }
        Some(Operation::Listen { socket, backlog }) => network.listen(call, socket, backlog),
        None => Err(Errno::NOSYS),
    };
    call.reply(reply.unwrap_or_else(Reply::Failed));
}
