//! Running a parser in a fork of this process, so that a crash or a runaway costs only that fork.
//!
//! This is for a host that names no parser program. It is no sandbox: it bounds time and memory.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};

const POLL: Duration = Duration::from_millis(50);

pub(super) struct Bounds {
    pub(super) time: Duration,
    /// On top of what this process has. Only Linux enforces it.
    pub(super) memory_bytes: u64,
    pub(super) output_bytes: usize,
}

/// What `work` returned, or why there is nothing. It blocks, and gives up once `is_wanted` is
/// false.
pub(super) fn run(
    work: impl FnOnce() -> Vec<u8>,
    bounds: &Bounds,
    is_wanted: impl Fn() -> bool,
) -> Result<Vec<u8>, &'static str> {
    let unstarted = |_: io::Error| "it could not be started";
    let (mut ours, theirs) = UnixStream::pair().map_err(unstarted)?;
    ours.set_read_timeout(Some(POLL)).map_err(unstarted)?;
    let limits = [
        (Resource::Core, Some(0)),
        // It ends by itself even if this process is killed first.
        (Resource::Cpu, Some(bounds.time.as_secs().saturating_add(2))),
        (Resource::As, address_space().map(|used| used.saturating_add(bounds.memory_bytes))),
    ];

    let child = fork(|| {
        close_all_but(theirs.as_raw_fd());
        for (resource, most) in limits.into_iter().filter(|(_, most)| most.is_some()) {
            // It fails only if the limit is lower already.
            let _ = rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most });
        }
        let output = work();
        let length = (output.len() as u64).to_be_bytes();
        let _ = (&theirs).write_all(&length).and_then(|()| (&theirs).write_all(&output));
    })
    .map_err(unstarted)?;
    drop(theirs);

    let received = receive(&mut ours, bounds, is_wanted);
    if received.is_err() {
        let _ = rustix::process::kill_process(child, Signal::KILL);
    }
    let _ =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()));

    // The length tells a whole answer, since a host that reaps every child leaves us no exit
    // status.
    match received?.split_first_chunk() {
        Some((length, output)) if u64::from_be_bytes(*length) == output.len() as u64 => {
            Ok(output.to_vec())
        }
        _ => Err("it crashed, or needed too much memory"),
    }
}

fn receive(
    stream: &mut UnixStream,
    bounds: &Bounds,
    is_wanted: impl Fn() -> bool,
) -> Result<Vec<u8>, &'static str> {
    let began = Instant::now();
    let mut received = Vec::new();
    let mut buffer = vec![0; 64 * 1024];

    while began.elapsed() < bounds.time && is_wanted() {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(received),
            Ok(count) if received.len() + count > bounds.output_bytes => {
                return Err("its text is too large");
            }
            Ok(count) => received.extend_from_slice(&buffer[..count]),
            Err(error) if is_only_a_pause(&error) => {}
            Err(_) => return Err("its answer could not be read"),
        }
    }
    Err("it took too long")
}

fn is_only_a_pause(error: &io::Error) -> bool {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    matches!(error.kind(), Interrupted | TimedOut | WouldBlock)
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

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    fn bounded(work: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>, &'static str> {
        let bounds =
            Bounds { time: Duration::from_secs(3), memory_bytes: 256 << 20, output_bytes: 4 << 20 };
        run(work, &bounds, || true)
    }

    fn recurse(depth: u64) -> u64 {
        if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
    }

    #[test]
    fn a_crash_a_runaway_or_a_flood_ends_only_the_fork() {
        assert_eq!(bounded(|| vec![7; 1 << 20]), Ok(vec![7; 1 << 20]));
        assert!(bounded(|| vec![recurse(0) as u8]).is_err_and(|why| why.contains("crashed")));
        assert_eq!(bounded(|| vec![7; 8 << 20]), Err("its text is too large"));
        let stalling = || {
            std::thread::sleep(Duration::from_secs(60));
            Vec::new()
        };
        assert_eq!(bounded(stalling), Err("it took too long"));

        #[cfg(target_os = "linux")]
        assert!(bounded(|| black_box(vec![1; 1 << 30])[..1].to_vec()).is_err());
    }
}
