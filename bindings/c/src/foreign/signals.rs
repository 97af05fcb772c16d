//! The one setting of the process that this library changes.

/// Writing to a program that has just ended would otherwise kill the host. A handler of its own is left alone.
pub(crate) fn ignore_broken_pipes() {
    // SAFETY: `sigaction` is plain data, for which zeroes are valid. The first call only fills it in,
    // and to ignore a signal runs no code.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        let is_known = libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut current) == 0;
        if is_known && current.sa_sigaction == libc::SIG_DFL {
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        }
    }
}
