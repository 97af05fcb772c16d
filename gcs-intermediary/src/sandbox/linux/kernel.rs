//! Having the kernel hold a command to its profile.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use gcs_contract::{Confinement, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::profile::Profile;
use super::{syscalls, unavailable};

/// The versions that add something which is used here. Before the first, any file could be
/// truncated.
const VERSIONS: [ABI; 4] = [ABI::V3, ABI::V5, ABI::V6, ABI::V9];
const MAX_FILE_BYTES: u64 = 4 << 30;

pub(super) fn confine(command: &mut Command, profile: &Profile) -> Result<Confinement> {
    let found = VERSIONS.into_iter().rev().find_map(|abi| Some((abi, empty_ruleset(abi).ok()?)));
    let (abi, mut ruleset) = found.ok_or_else(|| {
        unavailable("it needs Linux 6.2 or later with Landlock enabled; to run the program unconfined, set no_sandbox")
    })?;
    let (read, all) = (AccessFs::from_read(abi) & !AccessFs::ResolveUnix, AccessFs::from_all(abi));
    let sockets = if profile.network { all & AccessFs::ResolveUnix } else { BitFlags::EMPTY };
    let write = all
        & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev | AccessFs::ResolveUnix);
    let readable = profile.readable();
    let rules = (readable.iter().map(|path| (&**path, read)))
        .chain(profile.listed.iter().map(|path| (&**path, AccessFs::ReadDir.into())))
        .chain(
            profile
                .allowed
                .iter()
                .map(|(path, writable)| (&**path, sockets | if *writable { write } else { read })),
        )
        .chain(profile.own.iter().map(|path| (&**path, write | sockets)))
        .chain([(Path::new("/dev/null"), write)]);
    for (path, access) in rules {
        // What cannot be opened is not allowed, which is safe.
        let Ok(handle) = open(path) else { continue };
        let access = if path.is_dir() { access } else { access & AccessFs::from_file(abi) };
        ruleset = ruleset.add_rule(PathBeneath::new(handle, access)).map_err(unavailable)?;
    }

    let mut families = Vec::new();
    if profile.network {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    // Older kernels cannot keep Unix sockets to a folder, and one of them is the user's whole
    // session.
    if !sockets.is_empty() {
        families.push(libc::AF_UNIX);
    }
    let filters = syscalls::filters(&families, profile.sets_metadata).map_err(unavailable)?;

    let limits = limits(profile);
    let mut ruleset = Some(ruleset);
    let enter = move || {
        let refused = || io::Error::from_raw_os_error(libc::EPERM);
        for (resource, most) in limits {
            let most = Some(
                rustix::process::getrlimit(resource).maximum.map_or(most, |hard| hard.min(most)),
            );
            rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        let mut ruleset = ruleset.take().ok_or_else(refused)?;
        // Only here does this name the new process.
        if let Ok(own) = open(c"/proc/self") {
            ruleset = ruleset.add_rule(PathBeneath::new(own, read)).map_err(|_| refused())?;
        }
        if !ruleset
            .restrict_self()
            .is_ok_and(|it| it.ruleset == RulesetStatus::FullyEnforced && it.no_new_privs)
        {
            return Err(refused());
        }
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        close_inherited()?;
        filters
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| refused()))
    };
    #[expect(unsafe_code, reason = "nothing else runs between fork and exec")]
    // SAFETY: `enter` only makes system calls on what was prepared above. It takes no lock and
    // allocates nothing.
    unsafe {
        command.pre_exec(enter)
    };
    let restricts = [
        ("files", true),
        ("other_processes", true),
        ("network", !profile.network),
        ("signals", abi >= ABI::V6),
    ];
    let restricts = restricts.into_iter().filter_map(|(what, holds)| holds.then_some(what));
    let mut confinement = Confinement::new(format!("landlock-{}+seccomp", abi as u8), restricts);
    (confinement.max_memory_bytes, confinement.max_processes) =
        (Some(profile.max_memory_bytes), Some(profile.max_processes));
    Ok(confinement)
}

/// Fails unless the kernel enforces all that `abi` has.
fn empty_ruleset(abi: ABI) -> Result<RulesetCreated, landlock::RulesetError> {
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V6 { ruleset.scope(Scope::from_all(abi))?.create() } else { ruleset.create() }
}

fn open(path: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
}

/// The watchdog holds a program to its bounds. These stop it at once if it outruns the watchdog.
fn limits(profile: &Profile) -> [(Resource, u64); 4] {
    // This limit counts all the user's threads, of which there are at most as many as the system
    // has.
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let threads =
        load.split([' ', '/']).nth(4).and_then(|count| count.parse().ok()).unwrap_or(0_u64);
    [
        (Resource::Core, 0),
        (Resource::Data, profile.max_memory_bytes.saturating_mul(2).saturating_add(1 << 30)),
        (Resource::Fsize, MAX_FILE_BYTES),
        (Resource::Nproc, threads + 4096 + u64::from(profile.max_processes)),
    ]
}

/// Whatever started the host may have left it descriptors that no rule would cover.
#[expect(unsafe_code, reason = "no safe wrapper has this call")]
fn close_inherited() -> io::Result<()> {
    // SAFETY: It takes no pointer, and only marks descriptors to be closed at exec.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
