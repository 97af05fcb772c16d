//! The system calls that a confined program does not get, and those that its supervisor answers.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

// These have one number on every architecture, and are too new for some of the C library's lists.
pub(super) const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;

/// Ways into other processes, the kernel's shared objects, or around the other filters.
const REFUSED: &[i64] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    FILE_SETATTR,
];

/// Without a namespace, these reach the objects of the user's other programs.
const SYSTEM_V: &[i64] = &[
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];

/// A filter cannot see their arguments. Libraries fall back to older calls when these are missing.
const MISSING: &[i64] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
    REMOVEXATTRAT,
    SETXATTRAT,
];

/// Landlock does not govern these, so they would reach any file of the user's.
const METADATA: &[i64] = &[
    FCHMODAT2,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_fremovexattr,
    libc::SYS_fsetxattr,
    libc::SYS_lremovexattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_setxattr,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
];

/// What else names a file in order to change or run it.
const FILES: &[i64] = &[
    libc::SYS_execve,
    libc::SYS_linkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_renameat2,
    libc::SYS_symlinkat,
    libc::SYS_truncate,
    libc::SYS_unlinkat,
    #[cfg(not(target_arch = "riscv64"))]
    RENAMEAT,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mknod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
];

/// The calls that ask what may be done with a file, each with the argument that says what.
const CHECKS: &[(i64, u8)] = &[
    (libc::SYS_faccessat, 2),
    (libc::SYS_faccessat2, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, 1),
];

pub(super) const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// What makes an `open` more than a read.
pub(super) const CHANGING_FLAGS: [i32; 4] =
    [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

/// Requests that change a file through a descriptor that only reads: `FS_IOC_SETFLAGS`,
/// `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY`; and `TIOCSTI`, which types into a terminal.
const REFUSED_IOCTLS: [u32; 4] = [0x4008_6602, 0x401c_5820, 0x4080_6685, 0x5412];

/// Which sockets for the internet's protocols a program may make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Internet {
    None,
    /// Only TCP, whose every connection passes the supervisor.
    Supervised,
    /// Any, since it has the network, or a network of its own.
    Any,
}

/// What a program's filters depend on.
pub(super) struct Needs {
    pub(super) internet: Internet,
    pub(super) has_namespaces: bool,
    pub(super) supervises_files: bool,
    /// Whether the supervisor makes its connections.
    pub(super) supervises_sockets: bool,
    /// Whether Landlock keeps Unix sockets to its folders.
    pub(super) has_socket_rules: bool,
}

type Rules = BTreeMap<i64, Vec<SeccompRule>>;
type Built<T> = Result<T, BackendError>;

/// The filters that refuse calls.
pub(super) fn refusing(needs: &Needs) -> Built<Vec<BpfProgram>> {
    let failing = |rules, errno: i32| compile(rules, SeccompAction::Errno(errno as u32));
    Ok(vec![
        failing(refused(needs)?, libc::EPERM)?,
        failing(
            Rules::from([(libc::SYS_socket, unsupported_sockets(needs)?)]),
            libc::EAFNOSUPPORT,
        )?,
        failing(always(MISSING), libc::ENOSYS)?,
        without_x32(),
    ])
}

/// The filter that hands calls to the supervisor.
pub(super) fn handing_over(needs: &Needs) -> Built<BpfProgram> {
    let mut rules = always(&[METADATA, FILES].concat());

    // Reads are only watched. Those from a folder's descriptor are most, and seldom leave it.
    let mut opens = vec![rule([equal(0, libc::AT_FDCWD)])?];
    for flag in CHANGING_FLAGS {
        opens.push(rule([masked(2, flag, flag)])?);
    }
    rules.insert(libc::SYS_openat, opens);

    for (call, wanted) in CHECKS {
        rules.insert(*call, vec![rule([unequal(*wanted, libc::F_OK)])?]);
    }

    if needs.supervises_sockets {
        rules.extend(always(&[libc::SYS_connect]));
    }
    if needs.internet == Internet::Supervised {
        rules.extend(always(&[libc::SYS_listen]));
    }

    // The compiler has no word for this action, so it is given another, which is then replaced.
    let mut filter = compile(rules, SeccompAction::Trace(0))?;
    let returns = (libc::BPF_RET | libc::BPF_K) as u16;
    for step in
        filter.iter_mut().filter(|step| step.code == returns && step.k == libc::SECCOMP_RET_TRACE)
    {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    Ok(filter)
}

pub(super) fn allowing_all() -> BpfProgram {
    vec![step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW)]
}

fn refused(needs: &Needs) -> Built<Rules> {
    let mut rules = always(REFUSED);
    rules.insert(
        libc::SYS_clone,
        vec![rule([masked(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER)])?],
    );

    let ioctls = REFUSED_IOCTLS.map(|request| rule([equal(1, request as i32)]));
    rules.insert(libc::SYS_ioctl, ioctls.into_iter().collect::<Built<_>>()?);

    if !needs.has_namespaces {
        rules.extend(always(SYSTEM_V));
        rules.insert(libc::SYS_prlimit64, vec![rule([unequal(0, 0)])?]);
    }
    if !needs.supervises_files {
        rules.extend(always(METADATA));
    }

    // One end of a datagram pair could send to any socket on the machine. A raw pair is one too.
    if !needs.has_socket_rules {
        let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| rule([of_kind(kind)]));
        rules.insert(libc::SYS_socketpair, kinds.into_iter().collect::<Built<_>>()?);
    }

    if needs.internet == Internet::Supervised {
        // These keep other programs from its servers.
        let guards =
            [(libc::IPPROTO_IP, libc::IP_MINTTL), (libc::IPPROTO_IPV6, libc::IPV6_MINHOPCOUNT)];
        let guards = guards.map(|(level, name)| rule([equal(1, level), equal(2, name)]));
        rules.insert(libc::SYS_setsockopt, guards.into_iter().collect::<Built<_>>()?);

        // TCP Fast Open connects as it sends, where the supervisor would not see it.
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            rules
                .insert(call, vec![rule([masked(flags, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)])?]);
        }
    }
    Ok(rules)
}

fn unsupported_sockets(needs: &Needs) -> Built<Vec<SeccompRule>> {
    let known = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut rules = vec![
        rule(known.map(|family| unequal(0, family)))?,
        // Libraries list the interfaces through this one as they start.
        rule([equal(0, libc::AF_NETLINK), unequal(2, libc::NETLINK_ROUTE)])?,
    ];

    // One of the machine's Unix sockets is the user's whole session.
    if !needs.has_socket_rules && !needs.supervises_sockets {
        rules.push(rule([equal(0, libc::AF_UNIX)])?);
    } else if !needs.has_socket_rules {
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            rules.push(rule([equal(0, libc::AF_UNIX), of_kind(kind)])?);
        }
    }

    for family in [libc::AF_INET, libc::AF_INET6] {
        match needs.internet {
            Internet::None => rules.push(rule([equal(0, family)])?),
            Internet::Supervised => {
                for kind in (0..=0xf).filter(|kind| *kind != libc::SOCK_STREAM) {
                    rules.push(rule([equal(0, family), of_kind(kind)])?);
                }
                rules.push(rule([equal(0, family), unequal(2, 0), unequal(2, libc::IPPROTO_TCP)])?);
            }
            Internet::Any => {}
        }
    }
    Ok(rules)
}

fn always(calls: &[i64]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// A rule that holds when all its conditions do.
fn rule<const N: usize>(conditions: [Built<SeccompCondition>; N]) -> Built<SeccompRule> {
    SeccompRule::new(conditions.into_iter().collect::<Built<_>>()?)
}

fn equal(argument: u8, value: i32) -> Built<SeccompCondition> {
    condition(argument, SeccompCmpOp::Eq, value)
}

fn unequal(argument: u8, value: i32) -> Built<SeccompCondition> {
    condition(argument, SeccompCmpOp::Ne, value)
}

fn masked(argument: u8, mask: i32, value: i32) -> Built<SeccompCondition> {
    condition(argument, SeccompCmpOp::MaskedEq(u64::from(mask as u32)), value)
}

/// A socket's kind shares its argument with flags.
fn of_kind(kind: i32) -> Built<SeccompCondition> {
    masked(1, 0xf, kind)
}

fn condition(argument: u8, test: SeccompCmpOp, value: i32) -> Built<SeccompCondition> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, u64::from(value as u32))
}

fn compile(rules: Rules, action: SeccompAction) -> Built<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()
}

/// The x32 ABI has every call under another number, which the lists above would miss.
fn without_x32() -> BpfProgram {
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ]
}

fn step(code: u32, skipped_if_false: u8, value: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skipped_if_false, k: value }
}
