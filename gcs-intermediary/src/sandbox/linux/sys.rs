//! The system calls that have no safe wrapper. All of the sandbox's unsafe code is here.
//!
//! None of these allocates or takes a lock, so each may be called between fork and exec.

#![expect(unsafe_code, reason = "no safe wrapper has these calls")]

use std::ffi::c_long;
use std::mem::{MaybeUninit, size_of, zeroed};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};

use rustix::io::{Errno, Result};
use rustix::process::Pid;
use seccompiler::BpfProgram;

fn checked(result: impl Into<c_long>) -> Result<c_long> {
    match result.into() {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
}

/// Takes the descriptor that a call has just returned.
fn owned(result: impl Into<c_long>) -> Result<OwnedFd> {
    let descriptor = checked(result)? as RawFd;
    // SAFETY: Every caller passes the result of a call that makes a new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

/// Has `step` run in the child. It must only make system calls, on what was prepared before.
pub(super) fn before_exec(
    command: &mut Command,
    mut step: impl FnMut() -> Result<()> + Send + Sync + 'static,
) {
    // SAFETY: The steps of this module's parent take no lock and allocate nothing.
    unsafe { command.pre_exec(move || step().map_err(Into::into)) };
}

/// Forks a process that has one thread. Returns `None` in the child.
pub(super) fn fork() -> Result<Option<Pid>> {
    // SAFETY: It takes no pointer. The C library's own would run the host's fork handlers again.
    let id = checked(unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) })?;
    Ok(Pid::from_raw(id as i32))
}

pub(super) fn exit(code: i32) -> ! {
    // SAFETY: It ends the process without running the host's exit handlers.
    unsafe { libc::_exit(code) }
}

pub(super) fn unshare(flags: i32) -> Result<()> {
    // SAFETY: It takes no pointer, and no caller unshares its descriptors.
    checked(unsafe { libc::unshare(flags) }).map(drop)
}

/// Whatever started the host may have left it descriptors that no rule would cover.
pub(super) fn close_inherited_at_exec() -> Result<()> {
    // SAFETY: It takes no pointer, and only marks descriptors.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    checked(result).map(drop)
}

/// For a fork that never returns into the code which owns the others.
pub(super) fn close_all_but<const N: usize>(kept: [BorrowedFd<'_>; N]) {
    let mut kept = kept.map(|descriptor| descriptor.as_raw_fd() as u32);
    kept.sort_unstable();

    let mut first = 0;
    for end in kept.into_iter().chain([u32::MAX]) {
        if first < end {
            // SAFETY: It takes no pointer, and the owners of these descriptors never run again.
            unsafe { libc::syscall(libc::SYS_close_range, first, end - 1, 0) };
        }
        first = end.saturating_add(1);
    }
}

/// Blocks every signal, or none.
pub(super) fn block_signals(all: bool) {
    // SAFETY: The set is plain data, and is filled in before it is used.
    unsafe {
        let mut set: libc::sigset_t = zeroed();
        if all {
            libc::sigfillset(&mut set);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &set, null_mut());
    }
}

/// Has the kernel ignore `signal`, or treat it in the default way.
pub(super) fn ignore_signal(signal: i32, is_ignored: bool) {
    // SAFETY: Neither is a handler that could run.
    unsafe { libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Lets `signal` alone through, in a process that blocks all.
pub(super) fn unblock_signal(signal: i32) {
    // SAFETY: The set is plain data, and is filled in before it is used.
    unsafe {
        let mut set: libc::sigset_t = zeroed();
        libc::sigaddset(&mut set, signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set, null_mut());
    }
}

/// A descriptor that is readable once a child has ended, in a process that blocks that signal.
pub(super) fn child_signals() -> Result<OwnedFd> {
    // SAFETY: The set is plain data, and is filled in before it is used.
    owned(unsafe {
        let mut set: libc::sigset_t = zeroed();
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK)
    })
}

/// Brings up the loopback interface of the network that `socket` is in.
pub(super) fn raise_loopback(socket: BorrowedFd<'_>) -> Result<()> {
    // SAFETY: The request is plain data of the type that this call reads.
    checked(unsafe {
        let mut request: libc::ifreq = zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as i16;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    })
    .map(drop)
}

/// Copies from another process's memory, as far as that is mapped. Returns how far.
pub(super) fn read_memory(process: Pid, address: u64, buffer: &mut [u8]) -> Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: The kernel writes only to `buffer`, and checks the other address itself.
    let count = unsafe { libc::process_vm_readv(process.as_raw_pid(), &local, 1, &remote, 1, 0) };
    Ok(checked(count as c_long)? as usize)
}

/// Connects to an address in the kernel's own form.
pub(super) fn connect(socket: BorrowedFd<'_>, address: &[u8]) -> Result<()> {
    // SAFETY: The kernel only copies so many bytes.
    let result =
        unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) };
    checked(result).map(drop)
}

pub(super) fn set_option(
    socket: BorrowedFd<'_>,
    level: i32,
    name: i32,
    value: &[u8],
) -> Result<()> {
    // SAFETY: The kernel only copies so many bytes.
    let result = unsafe {
        libc::setsockopt(socket.as_raw_fd(), level, name, value.as_ptr().cast(), value.len() as _)
    };
    checked(result).map(drop)
}

/// Installs `filter`, and returns the descriptor on which the calls that it hands over arrive.
pub(super) fn install_with_listener(filter: &BpfProgram) -> Result<OwnedFd> {
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // Once the supervisor has begun a call, a signal must not make the program repeat it.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

    // SAFETY: The kernel copies the instructions, whose layout both crates take from it.
    owned(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

/// Has the program and its supervisor take turns on one core, which is several times as fast.
/// Before Linux 6.6 this does nothing.
pub(super) fn wake_in_turns(listener: BorrowedFd<'_>) {
    // SAFETY: It takes no pointer.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1_u64) };
}

pub(super) fn receive_call(listener: BorrowedFd<'_>) -> Result<libc::seccomp_notif> {
    let mut call = MaybeUninit::<libc::seccomp_notif>::zeroed();
    // SAFETY: The request's number holds the size of the structure, which is plain data.
    unsafe {
        checked(libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            call.as_mut_ptr(),
        ))?;
        Ok(call.assume_init())
    }
}

/// Whether the call `id` still waits, so that its process id is still that process's.
pub(super) fn is_waiting(listener: BorrowedFd<'_>, id: u64) -> bool {
    // SAFETY: The kernel only reads the number.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

pub(super) fn answer_call(listener: BorrowedFd<'_>, mut answer: libc::seccomp_notif_resp) {
    // SAFETY: The kernel only reads the structure. It fails if the caller was killed meanwhile.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
}

/// Answers the call `id` with a copy of `file`.
pub(super) fn answer_with_file(
    listener: BorrowedFd<'_>,
    id: u64,
    file: BorrowedFd<'_>,
    closes_at_exec: bool,
) -> Result<()> {
    let request = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: file.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: if closes_at_exec { libc::O_CLOEXEC as u32 } else { 0 },
    };
    // SAFETY: The kernel only reads the structure.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
        .map(drop)
}

/// Sets the times of `path`, or of what it leads to. `None` is now.
pub(super) fn set_times(path: &std::ffi::CStr, times: Option<[[i64; 2]; 2]>) -> Result<()> {
    const { assert!(size_of::<libc::timespec>() == size_of::<[i64; 2]>()) };
    let pointer = times.as_ref().map_or(null(), |times| times.as_ptr().cast());
    // SAFETY: The kernel only reads two structures of that layout.
    checked(unsafe { libc::utimensat(libc::AT_FDCWD, path.as_ptr(), pointer, 0) }).map(drop)
}
