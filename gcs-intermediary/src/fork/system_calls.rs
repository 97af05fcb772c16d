//! The system calls that a fork is left with: it can open, start, signal and connect to nothing.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

const ALLOWED: [libc::c_long; 21] = [
    // Its one stream.
    libc::SYS_read,
    libc::SYS_recvfrom,
    libc::SYS_sendto,
    libc::SYS_write,
    // Its memory.
    libc::SYS_brk,
    libc::SYS_futex,
    libc::SYS_madvise,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    // What the standard library needs.
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_getrandom,
    libc::SYS_gettimeofday,
    libc::SYS_sched_yield,
    // Its end.
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
];

/// `None` on an architecture that filters are not known for.
pub(super) fn only_computing() -> Option<BpfProgram> {
    let rules = ALLOWED.into_iter().map(|call| (call as _, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into().ok()?;

    SeccompFilter::new(rules, refusal, SeccompAction::Allow, architecture).ok()?.try_into().ok()
}
