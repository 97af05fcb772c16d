//! The process between the host and a program, which ends all that the program started.
//!
//! A program may start sessions and groups, or orphan a child. Every orphan falls to the keeper, or
//! to the first process of the program's namespace, so none gets away. The keeper ends them when the
//! program ends, or when its lifeline closes, which the kernel sees to however the host ends.
//!
//! All of this runs between fork and exec.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process,
    set_child_subreaper, set_dumpable_behavior, set_parent_process_death_signal, wait,
};

use super::sys;

/// Splits this process in two. It returns only in the one that becomes the program.
pub(super) fn split(lifeline: BorrowedFd<'_>, has_namespace: bool) -> Result<()> {
    set_child_subreaper(Some(getpid()))?;
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let children = rustix::fs::open(c"/proc/thread-self/children", flags, Mode::empty())?;

    // The keeper runs none of the host's handlers, and outlasts a signal to its whole group.
    sys::block_signals(true);
    sys::ignore_signal(libc::SIGCHLD, false);
    let signals = sys::child_signals()?;

    if has_namespace && sys::fork()?.is_none() {
        hold_namespace(lifeline);
    }
    let Some(program) = sys::fork()? else {
        sys::block_signals(false);
        return Ok(());
    };

    hide_memory();
    sys::close_all_but([lifeline, signals.as_fd(), children.as_fd()]);
    let status = wait_for(program, lifeline, &signals);
    end_all(&children);
    end_like(status)
}

/// The first process of a namespace. When it ends, the kernel kills all the others.
fn hold_namespace(lifeline: BorrowedFd<'_>) -> ! {
    hide_memory();
    sys::close_all_but([lifeline]);
    let _ = set_parent_process_death_signal(Some(Signal::KILL));
    // So the kernel reaps the orphans.
    sys::ignore_signal(libc::SIGCHLD, true);

    while rustix::io::read(lifeline, &mut [0]) == Err(Errno::INTR) {}
    sys::exit(0)
}

/// A fork has a copy of the host's memory, with its keys.
fn hide_memory() {
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

/// How the program ended, or `None` if the lifeline closed first.
fn wait_for(program: Pid, lifeline: BorrowedFd<'_>, signals: &OwnedFd) -> Option<WaitStatus> {
    loop {
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            if child == program {
                return Some(status);
            }
        }

        let mut watched =
            [PollFd::new(&lifeline, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
        let _ = poll(&mut watched, None);
        if !watched[0].revents().is_empty() {
            return None;
        }
        let _ = rustix::io::read(signals, &mut [0; 1024]);
    }
}

/// Kills every child, then those that fell to the keeper by that, and so on. A child's id stays its
/// own until it is reaped, so no other process is hit.
fn end_all(children: &OwnedFd) {
    loop {
        let mut list = [0; 4096];
        let length = rustix::io::pread(children, &mut list[..], 0).unwrap_or(0);

        // Each id ends in a space. One that the buffer cut off waits for the next round.
        let ids = list[..length].split_inclusive(|byte| *byte == b' ');
        let ids = ids.filter_map(|id| str::from_utf8(id.strip_suffix(b" ")?).ok()?.parse().ok());
        for child in ids.filter_map(Pid::from_raw) {
            let _ = kill_process(child, Signal::KILL);
        }

        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return,
            }
        }
        let _ = poll(&mut [], Some(&Timespec { tv_sec: 0, tv_nsec: 200_000 }));
    }
}

/// The host waits for the keeper, and so must learn from it how the program ended.
fn end_like(status: Option<WaitStatus>) -> ! {
    if let Some(code) = status.and_then(WaitStatus::exit_status) {
        sys::exit(code);
    }

    let number = status.and_then(WaitStatus::terminating_signal).unwrap_or(libc::SIGKILL);
    if let Some(signal) = Signal::from_named_raw(number) {
        sys::ignore_signal(number, false);
        sys::unblock_signal(number);
        let _ = kill_process(getpid(), signal);
    }
    sys::exit(128 + number)
}
