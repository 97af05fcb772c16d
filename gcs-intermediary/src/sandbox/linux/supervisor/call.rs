//! One system call that waits for the supervisor: its arguments, its process, and its answer.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::sandbox::linux::sys;

/// Most paths are shorter, and need only one look.
const FIRST_LOOK_BYTES: usize = 256;
const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize;
/// How many of a program's calls may each hold a thread of the host.
const MAX_WAITING: usize = 128;

/// Where a program's calls arrive. Each call that is unanswered holds a share of it.
#[derive(Clone)]
pub(super) struct Line(Arc<OwnedFd>);

impl Line {
    pub(super) fn new(listener: OwnedFd) -> Self {
        Self(Arc::new(listener))
    }

    pub(super) fn listener(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(super) enum Reply {
    Done,
    Failed(Errno),
    Opened {
        file: OwnedFd,
        closes_at_exec: bool,
    },
    /// The kernel makes the call, under Landlock.
    LeftToKernel,
    /// Another thread answers.
    Later,
}

#[derive(Clone)]
pub(super) struct Call {
    line: Line,
    notice: libc::seccomp_notif,
}

impl Call {
    pub(super) fn new(line: &Line, notice: libc::seccomp_notif) -> Self {
        Self { line: line.clone(), notice }
    }

    pub(super) fn number(&self) -> i64 {
        self.notice.data.nr.into()
    }

    pub(super) fn arguments(&self) -> [u64; 6] {
        self.notice.data.args
    }

    /// Fails if the caller has gone, so that what was read may be another process's.
    pub(super) fn check_waiting(&self) -> Result<()> {
        let is_waiting = sys::is_waiting(self.line.listener(), self.notice.id);
        if is_waiting { Ok(()) } else { Err(Errno::SRCH) }
    }

    pub(super) fn bytes_at(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        if length > 0 && sys::read_memory(self.thread()?, address, &mut bytes)? < length {
            return Err(Errno::FAULT);
        }
        Ok(bytes)
    }

    /// The text that ends in a null.
    pub(super) fn text_at(&self, address: u64) -> Result<OsString> {
        for length in [FIRST_LOOK_BYTES, MAX_PATH_BYTES] {
            let mut bytes = vec![0; length];
            let count = sys::read_memory(self.thread()?, address, &mut bytes)?;
            if let Some(end) = memchr::memchr(0, &bytes[..count]) {
                bytes.truncate(end);
                return Ok(OsString::from_vec(bytes));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The caller's folder in the host's `/proc`.
    pub(super) fn process_folder(&self) -> PathBuf {
        format!("/proc/{}", self.notice.pid).into()
    }

    /// The link in there to the caller's `descriptor`, or to its working folder.
    pub(super) fn link_to(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => self.process_folder().join("cwd"),
            number => self.process_folder().join(format!("fd/{number}")),
        }
    }

    pub(super) fn umask(&self) -> Result<u32> {
        status_field(&self.process_folder(), "Umask", 8)
    }

    /// The id of the process whose thread the caller is.
    pub(super) fn process(&self) -> Result<Pid> {
        let id = status_field(&self.process_folder(), "Tgid", 10)?;
        Pid::from_raw(id as i32).ok_or(Errno::SRCH)
    }

    /// The very socket or file that the caller has as `descriptor`.
    pub(super) fn take_descriptor(&self, descriptor: i32) -> Result<OwnedFd> {
        let process = pidfd_open(self.process()?, PidfdFlags::empty())?;
        self.check_waiting()?;
        pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
    }

    /// Does what may block on a thread of its own, so that the program's other calls go on.
    pub(super) fn answer_later(
        &self,
        work: impl FnOnce(&Self) -> Result<Reply> + Send + 'static,
    ) -> Result<Reply> {
        if Arc::strong_count(&self.line.0) > MAX_WAITING {
            return Err(Errno::AGAIN);
        }

        let call = self.clone();
        let answering = move || call.reply(work(&call).unwrap_or_else(Reply::Failed));
        std::thread::Builder::new().spawn(answering).map_err(|_| Errno::AGAIN)?;
        Ok(Reply::Later)
    }

    pub(super) fn reply(&self, reply: Reply) {
        let listener = self.line.listener();
        let mut answer =
            libc::seccomp_notif_resp { id: self.notice.id, val: 0, error: 0, flags: 0 };

        match reply {
            Reply::Done => {}
            Reply::Failed(error) => answer.error = -error.raw_os_error(),
            Reply::LeftToKernel => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Later => return,
            Reply::Opened { file, closes_at_exec } => {
                match sys::answer_with_file(listener, self.notice.id, file.as_fd(), closes_at_exec)
                {
                    Ok(()) => return,
                    Err(error) => answer.error = -error.raw_os_error(),
                }
            }
        }
        sys::answer_call(listener, answer);
    }

    fn thread(&self) -> Result<Pid> {
        Pid::from_raw(self.notice.pid as i32).ok_or(Errno::SRCH)
    }
}

/// A number from the `status` in a process's `folder`.
pub(super) fn status_field(folder: &std::path::Path, name: &str, radix: u32) -> Result<u32> {
    // A process chooses its own name, which need not be UTF-8.
    let status = std::fs::read(folder.join("status")).map_err(errno_of)?;
    let status = String::from_utf8_lossy(&status);

    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(":\t"));
    value.and_then(|value| u32::from_str_radix(value, radix).ok()).ok_or(Errno::SRCH)
}

pub(super) fn errno_of(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
