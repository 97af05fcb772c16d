//! Starting a fork, and ending it.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};

use crate::base::{Priority, on_own_thread};

/// A fork gives way to the threads that answer everybody else.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 10;

/// A copy of this process that only computes, and talks through one stream. Dropping it ends it.
#[doc(hidden)]
#[derive(Debug)]
pub struct Fork(Pid);

impl Fork {
    /// Has a fork do `work`, for so many seconds of CPU time, and on Linux with so much more memory.
    ///
    /// Fails if the system has no room for another process.
    pub async fn start(
        cpu_seconds: u64,
        memory_bytes: u64,
        work: impl FnOnce(&UnixStream) + Send + 'static,
    ) -> gcs_contract::Result<(Self, UnixStream)> {
        // The fork goes on with the stack of the thread that made it, so that must be a large one.
        on_own_thread(Priority::Usual, move || {
            Self::start_here(cpu_seconds, memory_bytes, work).map_err(|error| {
                let message = format!("cannot start a process: {error}");
                gcs_contract::Error::new(gcs_contract::ErrorKind::Overloaded, message)
            })
        })
        .await
    }

    pub(super) fn start_here(
        cpu_seconds: u64,
        memory_bytes: u64,
        work: impl FnOnce(&UnixStream),
    ) -> io::Result<(Self, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        let limits = [
            (Resource::Core, Some(0)),
            // So it ends by itself even if this process is killed first.
            (Resource::Cpu, Some(cpu_seconds)),
            (Resource::As, address_space().map(|used| used.saturating_add(memory_bytes))),
        ];
        #[cfg(target_os = "linux")]
        let filter = super::system_calls::only_computing();

        let child = fork(|| {
            close_all_but(theirs.as_raw_fd());

            // Each of these fails only if it is stricter already, or the kernel lacks it.
            for (resource, most) in limits.into_iter().filter(|(_, most)| most.is_some()) {
                let _ =
                    rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most });
            }
            #[cfg(target_os = "linux")]
            {
                let _ = rustix::process::setpriority_process(None, NICENESS);
                let _ = filter.as_deref().map(seccompiler::apply_filter);
            }
            work(&theirs);
        })?;
        Ok((Self(child), ours))
    }
}

impl Drop for Fork {
    fn drop(&mut self) {
        // A host may reap every child, and the id may then be another's.
        let child = self.0;
        if !matches!(rustix::process::waitpid(Some(child), WaitOptions::NOHANG), Ok(None)) {
            return;
        }
        let _ = rustix::process::kill_process(child, Signal::KILL);

        // Giving back much memory takes a while.
        let reap = move || {
            rustix::io::retry_on_intr(|| {
                rustix::process::waitpid(Some(child), WaitOptions::empty())
            })
        };
        if std::thread::Builder::new().spawn(reap).is_err() {
            let _ = reap();
        }
    }
}

/// How many bytes this process has mapped, where the system says.
fn address_space() -> Option<u64> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = sizes.split(' ').next()?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}

#[expect(unsafe_code, reason = "no safe wrapper can fork")]
fn fork(child: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: The child has only this thread, and a copy of memory that nothing else can see. It
    // computes and allocates, which the C library and the usual allocators allow after a fork. A
    // lock that another thread held stays held, so at worst it hangs until it is killed.
    let id = unsafe { libc::fork() };
    if id == 0 {
        drop(catch_unwind(AssertUnwindSafe(child)));
        // SAFETY: It ends the child without returning into the host's code or running its exit
        // handlers.
        unsafe { libc::_exit(0) };
    }
    Pid::from_raw(id.max(0)).ok_or_else(io::Error::last_os_error)
}

/// The host's sockets and locks must not stay open in the child, nor its crash reach the host's
/// terminal.
#[expect(unsafe_code, reason = "these descriptors have owners, which never run again in the child")]
fn close_all_but(kept: RawFd) {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: It only closes descriptors, and the child uses none but `kept`.
        let close = |first: RawFd, last: RawFd| unsafe {
            first > last || libc::syscall(libc::SYS_close_range, first, last, 0) == 0
        };
        if close(0, kept - 1) && close(kept + 1, RawFd::MAX) {
            return;
        }
    }

    let most = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    for descriptor in (0..most.min(1 << 16) as RawFd).filter(|descriptor| *descriptor != kept) {
        // SAFETY: As above.
        unsafe { libc::close(descriptor) };
    }
}
