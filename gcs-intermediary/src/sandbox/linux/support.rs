//! What this machine's kernel lets a sandbox do.

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use gcs_contract::{Error, ErrorKind, Result};
use landlock::ABI;
use rustix::io::Errno;
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use super::{landlock_rules, namespaces, sys, syscalls};

/// The versions that add something which is used here. Before the first, any file could be
/// truncated.
const VERSIONS: [ABI; 4] = [ABI::V3, ABI::V5, ABI::V6, ABI::V9];

/// How a probe says that all went well, since it has no program to run.
const PROBE_PASSED: Errno = Errno::DOM;

#[derive(Clone, Copy)]
pub(super) struct Support {
    pub(super) landlock: ABI,
    /// Whether an ordinary user can make namespaces and mount in them. AppArmor on Ubuntu and most
    /// containers forbid that.
    pub(super) has_namespaces: bool,
    /// Whether system calls can be handed to a supervisor. A process can have only one, and a
    /// system may forbid looking into a child.
    pub(super) supervises_files: bool,
    /// Whether the supervisor can also take hold of a program's socket. Docker's default forbids it.
    pub(super) supervises_sockets: bool,
}

impl Support {
    /// Fails if there is no sandbox at all.
    pub(super) fn of_this_machine() -> Result<Self> {
        static FOUND: OnceLock<Option<Support>> = OnceLock::new();

        FOUND.get_or_init(Self::find).ok_or_else(|| {
            unavailable(
                "it needs Linux 6.2 or later with Landlock enabled; to run the program unconfined, \
                 set no_sandbox",
            )
        })
    }

    fn find() -> Option<Self> {
        let landlock = VERSIONS.into_iter().rfind(|abi| landlock_rules::empty(*abi).is_ok())?;

        let supervises_files = may_look_into_children() && can_hand_over_calls();
        let supervises_sockets = supervises_files && can_take_descriptors();
        // Without a supervisor, all that is mounted below a private `/tmp` would be writable.
        let has_namespaces = supervises_sockets && can_make_namespaces();
        Some(Self { landlock, has_namespaces, supervises_files, supervises_sockets })
    }

    /// Whether Landlock can keep Unix sockets to a folder.
    pub(super) fn has_socket_rules(self) -> bool {
        self.landlock >= ABI::V9
    }

    /// The name that attestations give it.
    pub(super) fn mechanism(self) -> String {
        let mut name = format!("landlock-{}+seccomp", self.landlock as u8);
        if self.supervises_files {
            name += "+supervisor";
        }
        if self.has_namespaces {
            name += "+namespaces";
        }
        name
    }
}

fn may_look_into_children() -> bool {
    // From 2 on, Yama asks for a privilege.
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let own_word = *b"word";
    let mut copy = [0; 4];

    matches!(scope.trim(), "" | "0" | "1")
        && sys::read_memory(getpid(), own_word.as_ptr() as u64, &mut copy).is_ok()
}

fn can_hand_over_calls() -> bool {
    let filter = syscalls::allowing_all();
    passes_in_a_child(move || {
        rustix::thread::set_no_new_privs(true)?;
        sys::install_with_listener(&filter).map(drop)
    })
}

fn can_take_descriptors() -> bool {
    use std::os::fd::AsRawFd;

    pidfd_open(getpid(), PidfdFlags::empty()).is_ok_and(|own| {
        pidfd_getfd(own.as_fd(), own.as_raw_fd(), PidfdGetfdFlags::empty()).is_ok()
    })
}

fn can_make_namespaces() -> bool {
    let identity = namespaces::Identity::of_this_process();
    passes_in_a_child(move || namespaces::probe(&identity))
}

fn passes_in_a_child(probe: impl Fn() -> rustix::io::Result<()> + Send + Sync + 'static) -> bool {
    let mut command = Command::new("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    sys::before_exec(&mut command, move || probe().and(Err(PROBE_PASSED)));

    command.status().is_err_and(|error| Errno::from_io_error(&error) == Some(PROBE_PASSED))
}

pub(super) fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::SandboxUnavailable, format!("the sandbox cannot be set up: {why}"))
}
