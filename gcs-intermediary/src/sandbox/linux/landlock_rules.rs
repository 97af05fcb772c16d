//! What Landlock lets a program do with files.

use std::ffi::CStr;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

/// Devices that take anything and keep nothing.
const SINKS: [&str; 3] = ["/dev/full", "/dev/null", "/dev/zero"];

/// Fails unless the kernel enforces all that `abi` has.
pub(super) fn empty(abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V6 { ruleset.scope(Scope::from_all(abi))?.create() } else { ruleset.create() }
}

pub(super) struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
    /// Whether a supervisor makes the program's changes, so that it needs no right to make any.
    is_supervised: bool,
}

impl Rules {
    pub(super) fn new(abi: ABI, is_supervised: bool) -> Result<Self, RulesetError> {
        let mut rules = Self { ruleset: empty(abi)?, abi, is_supervised };
        for sink in SINKS {
            rules.allow(Path::new(sink), rules.writing())?;
        }
        Ok(rules)
    }

    pub(super) fn reading(&self) -> BitFlags<AccessFs> {
        AccessFs::from_read(self.abi) & !AccessFs::ResolveUnix
    }

    pub(super) fn writing(&self) -> BitFlags<AccessFs> {
        let never =
            AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev | AccessFs::ResolveUnix;
        AccessFs::from_all(self.abi) & !never
    }

    /// Connecting to Unix sockets, where Landlock knows of that.
    pub(super) fn connecting(&self) -> BitFlags<AccessFs> {
        AccessFs::from_all(self.abi) & AccessFs::ResolveUnix
    }

    /// Allows `access` at `path` and below. What cannot be opened is not allowed, which is safe.
    pub(super) fn allow(
        &mut self,
        path: impl rustix::path::Arg,
        mut access: BitFlags<AccessFs>,
    ) -> Result<(), RulesetError> {
        let Ok(handle) = open(path) else { return Ok(()) };
        let Ok(found) = rustix::fs::fstat(&handle) else { return Ok(()) };
        let kind = FileType::from_raw_mode(found.st_mode);

        // The supervisor opens no device, and makes no socket.
        if self.is_supervised && matches!(kind, FileType::Directory | FileType::RegularFile) {
            access &= self.reading() | self.connecting() | AccessFs::MakeSock;
        }
        if kind != FileType::Directory {
            access &= AccessFs::from_file(self.abi);
        }
        (&mut self.ruleset).add_rule(PathBeneath::new(handle, access)).map(drop)
    }

    /// Adds what exists only in the child, and restricts it for good. This runs between fork and
    /// exec.
    pub(super) fn enforce(mut self, own: &OwnMounts) -> rustix::io::Result<()> {
        self.allow_own_mounts(own).map_err(|_| Errno::PERM)?;

        let status = self.ruleset.restrict_self().map_err(|_| Errno::PERM)?;
        let is_enforced = status.ruleset == RulesetStatus::FullyEnforced && status.no_new_privs;
        if is_enforced { Ok(()) } else { Err(Errno::PERM) }
    }

    fn allow_own_mounts(&mut self, own: &OwnMounts) -> Result<(), RulesetError> {
        if !own.has_namespaces {
            return self.allow(c"/proc/self", self.reading());
        }

        self.allow(c"/proc", self.reading())?;
        if own.has_shared_memory {
            self.allow(c"/dev/shm", self.writing() | self.connecting())?;
        }
        for terminals in [c"/dev/pts", c"/dev/ptmx"] {
            self.allow_terminals(terminals)?;
        }
        Ok(())
    }

    fn allow_terminals(&mut self, path: &CStr) -> Result<(), RulesetError> {
        let Ok(handle) = open(path) else { return Ok(()) };
        let access =
            AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
        let access = access & AccessFs::from_all(self.abi);
        (&mut self.ruleset).add_rule(PathBeneath::new(handle, access)).map(drop)
    }
}

/// What the child mounts for itself.
pub(super) struct OwnMounts {
    pub(super) has_namespaces: bool,
    pub(super) has_shared_memory: bool,
}

fn open(path: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
}
