//! The system calls that a confined program does not get.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

/// Ways into other processes, the kernel's shared objects, or around the other filters.
const REFUSED: &[i64] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_setns,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// A filter cannot see their arguments. Libraries fall back to older calls when these are missing.
const MISSING: [i64; 4] = [
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
];

/// Landlock does not govern these, and by path they would reach any of the user's files. The numbers
/// are those of `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, on every architecture.
const METADATA: &[i64] = &[
    452,
    463,
    466,
    469,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_fremovexattr,
    libc::SYS_fsetxattr,
    libc::SYS_lremovexattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_setxattr,
];

#[cfg(target_arch = "x86_64")]
const OLD_METADATA: &[i64] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_futimesat,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA: &[i64] = &[];

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// `families` are the kinds of socket that the program may make.
pub(super) fn filters(
    families: &[i32],
    sets_metadata: bool,
) -> Result<Vec<BpfProgram>, BackendError> {
    let always = |calls: &[i64]| calls.iter().map(|call| (*call, Vec::new())).collect::<Rules>();
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let when = |index, test, value| {
        Ok::<_, BackendError>(vec![SeccompRule::new(vec![argument(index, test, value)?])?])
    };

    let mut refused = always(REFUSED);
    refused.insert(
        libc::SYS_clone,
        when(0, SeccompCmpOp::MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?,
    );
    refused.insert(libc::SYS_prlimit64, when(0, SeccompCmpOp::Ne, 0)?);
    // One end of a datagram pair could send to any socket on the machine. A raw pair is one too.
    let datagrams =
        [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| when(1, SeccompCmpOp::MaskedEq(0xf), kind));
    refused.insert(
        libc::SYS_socketpair,
        datagrams.into_iter().collect::<Result<Vec<_>, _>>()?.concat(),
    );

    let others = families
        .iter()
        .map(|family| argument(0, SeccompCmpOp::Ne, *family))
        .collect::<Result<Vec<_>, _>>()?;
    let sockets = Rules::from([(
        libc::SYS_socket,
        if others.is_empty() { Vec::new() } else { vec![SeccompRule::new(others)?] },
    )]);

    // These seem to succeed, since programs make them in passing. Nothing then leaves the process
    // group, by which it is counted and stopped.
    let mut ignored =
        always(&[&[libc::SYS_setpgid, libc::SYS_setsid], METADATA, OLD_METADATA].concat());
    if sets_metadata {
        let by_path = SeccompCondition::new(1, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
        ignored.insert(libc::SYS_utimensat, vec![SeccompRule::new(vec![by_path])?]);
    } else {
        ignored.extend(always(&[libc::SYS_fchmod, libc::SYS_utimensat]));
    }
    let compile = |(rules, errno): (Rules, i32)| {
        SeccompFilter::new(
            rules,
            SeccompAction::Allow,
            SeccompAction::Errno(errno as u32),
            std::env::consts::ARCH.try_into()?,
        )?
        .try_into()
    };
    let all = [
        (refused, libc::EPERM),
        (sockets, libc::EAFNOSUPPORT),
        (always(&MISSING), libc::ENOSYS),
        (ignored, 0),
    ];
    all.into_iter().map(compile).chain([Ok(without_x32())]).collect()
}

/// The x32 ABI has every call under another number, which the lists above would miss.
fn without_x32() -> BpfProgram {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ]
}
