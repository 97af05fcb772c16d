//! Computing in a fork of this process, so that a crash or a runaway costs only that fork.
//!
//! It is for work that cannot be interrupted or held to a size from within: a document's parser, a jq
//! filter, a script. The fork has a copy of this process's memory, so it is no full sandbox.

mod child;
#[cfg(target_os = "linux")]
mod system_calls;

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

pub use child::Fork;

const POLL: Duration = Duration::from_millis(50);

pub(crate) struct Bounds {
    pub(crate) time: Duration,
    /// On top of what this process has. Only Linux enforces it.
    pub(crate) memory_bytes: u64,
    pub(crate) output_bytes: usize,
}

/// What `work` returned, or why there is nothing. It blocks, and gives up once `is_wanted` is
/// false.
pub(crate) fn run(
    work: impl FnOnce() -> Vec<u8>,
    bounds: &Bounds,
    is_wanted: impl Fn() -> bool,
) -> Result<Vec<u8>, &'static str> {
    let answering = |mut stream: &UnixStream| {
        let output = work();
        let length = (output.len() as u64).to_be_bytes();
        let _ = stream.write_all(&length).and_then(|()| stream.write_all(&output));
    };

    let unstarted = |_: io::Error| "it could not be started";
    let cpu_seconds = bounds.time.as_secs().saturating_add(2);
    let (_fork, mut stream) =
        Fork::start_here(cpu_seconds, bounds.memory_bytes, answering).map_err(unstarted)?;
    stream.set_read_timeout(Some(POLL)).map_err(unstarted)?;
    let received = receive(&mut stream, bounds, is_wanted);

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

    #[cfg(target_os = "linux")]
    #[test]
    fn a_fork_opens_no_file_and_no_socket() {
        let trying = || {
            let opened = [std::fs::File::open("/").is_ok(), UnixStream::pair().is_ok()];
            opened.map(u8::from).to_vec()
        };
        assert_eq!((trying(), bounded(trying)), (vec![1, 1], Ok(vec![0, 0])));
    }
}
