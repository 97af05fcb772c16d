//! From a command and its profile to a command that the kernel holds to that profile.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use gcs_contract::{Confinement, Result};
use landlock::{ABI, AccessFs, RulesetError};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

use super::access::Access;
use super::landlock_rules::{OwnMounts, Rules};
use super::namespaces::{self, Namespaces, SHARED_MEMORY, TMP};
use super::profile::Profile;
use super::run_folder::{RunFolder, made};
use super::supervisor::{self, Handover, Setup, Sockets};
use super::support::{Support, unavailable};
use super::syscalls::{self, Internet, Needs};
use super::{keeper, sys, variables};
use crate::sandbox::{Confined, Kept};

const MAX_FILE_BYTES: u64 = 16 << 30;

/// `temporary` is where the run's own folder is made.
pub(super) fn confine(
    mut command: Command,
    mut profile: Profile,
    temporary: &Path,
    support: Support,
) -> Result<Confined> {
    if profile.has_network || !support.supervises_sockets {
        profile.proxy = None;
    }
    if profile.needs_proxy && profile.proxy.is_none() && !profile.has_network {
        return Err(unavailable(
            "this system does not let a program be held to named hosts; in a container, allow \
             pidfd_getfd, as the capability SYS_PTRACE does; or else set sandbox.network",
        ));
    }

    // A program puts its sockets in its temporary folder, and their paths must be short.
    let parent = if support.has_namespaces { temporary.to_owned() } else { std::env::temp_dir() };
    let run = RunFolder::in_folder(&parent)?;
    let tmp = made(&run.path().join("tmp"))?;
    variables::for_network(&mut command, &mut profile, run.path())?;

    let mut access = access_of(&profile);
    let mut rules = landlock_rules(&profile, &access, &tmp, support).map_err(unavailable)?;
    let mut namespaces = None;
    let mut shared_memory = None;
    if support.has_namespaces {
        namespaces = Some(own_view(&command, &profile, &mut access, &tmp)?);
    } else {
        let folder = made(&run.path().join("shm"))?;
        rules.allow(&folder, rules.writing()).map_err(unavailable)?;
        access.own.push(folder.clone());
        shared_memory = Some(folder);
    }

    let has_own_tmp = access.own.contains(&PathBuf::from(TMP));
    if !has_own_tmp {
        access.own.push(tmp.clone());
    }
    variables::set_default(&mut command, "TMPDIR", if has_own_tmp { Path::new(TMP) } else { &tmp });

    let needs = needs_of(&profile, support);
    let own_mounts = OwnMounts {
        has_namespaces: support.has_namespaces,
        has_shared_memory: access.own.contains(&PathBuf::from(SHARED_MEMORY)),
    };
    let mut handover = None;
    if support.supervises_files {
        let setup = Setup {
            access: Arc::new(access),
            sockets: sockets_of(&profile, support),
            proxy: profile.proxy.clone(),
            shared_memory,
            refusals: Arc::clone(&profile.refusals),
        };
        let filter = syscalls::handing_over(&needs).map_err(unavailable)?;
        handover = Some(supervisor::start(setup, filter).map_err(unavailable)?);
    }

    let (keepers_end, lifeline) = std::io::pipe().map_err(unavailable)?;
    let mut child = Child {
        namespaces,
        lifeline: keepers_end.into(),
        limits: limits(&profile),
        rules: Some(rules),
        own_mounts,
        filters: syscalls::refusing(&needs).map_err(unavailable)?,
        handover,
    };
    sys::before_exec(&mut command, move || child.enter());

    let mut confined = Confined::new(command, confinement(&profile, support));
    let own_folders = profile.own.into_iter().chain([run.path().to_owned()]).collect();
    confined.kept = Some(Kept { lifeline, own_folders });
    confined.cleanup = Some(Box::new(run));
    Ok(confined)
}

fn access_of(profile: &Profile) -> Access {
    Access {
        readable: profile.readable().into_iter().collect(),
        listed: profile.listed.clone(),
        allowed: profile.allowed.clone(),
        own: profile.own.clone(),
        home: profile.home.clone(),
        scaffolding: Vec::new(),
        protected: profile.protected.clone(),
        barred: profile.barred.clone(),
    }
}

fn landlock_rules(
    profile: &Profile,
    access: &Access,
    tmp: &Path,
    support: Support,
) -> Result<Rules, RulesetError> {
    let mut rules = Rules::new(support.landlock, support.supervises_files)?;
    for path in &access.readable {
        rules.allow(path, rules.reading())?;
    }
    for folder in &profile.listed {
        rules.allow(folder, AccessFs::ReadDir.into())?;
    }

    for allowed in &profile.allowed {
        let mut rights = if allowed.is_writable { rules.writing() } else { rules.reading() };
        // Whatever listens at a socket can take data anywhere.
        if profile.has_network {
            rights |= rules.connecting();
        }
        rules.allow(&allowed.path, rights)?;
    }

    for folder in profile.own.iter().map(PathBuf::as_path).chain([tmp]) {
        rules.allow(folder, rules.writing() | rules.connecting())?;
    }
    Ok(rules)
}

/// Plans the program's namespaces, and adds the folders that they give it to `access`.
fn own_view(
    command: &Command,
    profile: &Profile,
    access: &mut Access,
    tmp: &Path,
) -> Result<Namespaces> {
    let current = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let directory = current.join(command.get_current_dir().unwrap_or(&current));
    let mut namespaces = Namespaces::new(!profile.has_network, Some(&directory));

    // A program that was given one of these means the real one.
    let allowed = || profile.allowed.iter().map(|allowed| allowed.path.as_path());
    if !allowed()
        .any(|path| path.starts_with(SHARED_MEMORY) || Path::new(SHARED_MEMORY).starts_with(path))
    {
        namespaces.with_shared_memory(profile.max_memory_bytes.min(profile.max_disk_bytes));
        access.own.push(SHARED_MEMORY.into());
    }
    if access.is_allowed(Path::new(TMP)) || Path::new(TMP).is_symlink() || !Path::new(TMP).is_dir()
    {
        return Ok(namespaces);
    }

    let shown = access.readable.iter().chain(&profile.own).map(PathBuf::as_path).chain(allowed());
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let values = command.get_envs().filter_map(|(_, value)| value);
    let named: Vec<_> = words.chain(values).map(|word| directory.join(word)).collect();
    let named = named.iter().chain(&profile.needed).chain([&directory]).map(PathBuf::as_path);

    access.scaffolding = namespaces.with_tmp(tmp, shown, named).map_err(unavailable)?;
    access.own.push(TMP.into());
    Ok(namespaces)
}

fn sockets_of(profile: &Profile, support: Support) -> Sockets {
    match (profile.has_network, support.has_namespaces) {
        (true, _) => Sockets::Machine,
        (false, true) => Sockets::OwnLoopback,
        (false, false) => Sockets::SharedLoopback,
    }
}

fn needs_of(profile: &Profile, support: Support) -> Needs {
    let internet = match sockets_of(profile, support) {
        Sockets::Machine | Sockets::OwnLoopback => Internet::Any,
        Sockets::SharedLoopback if support.supervises_sockets => Internet::Supervised,
        Sockets::SharedLoopback => Internet::None,
    };

    // With the whole network, only Unix sockets are left to guard, which Landlock may do alone.
    let is_left_to_landlock = profile.has_network && support.has_socket_rules();
    Needs {
        internet,
        has_namespaces: support.has_namespaces,
        supervises_files: support.supervises_files,
        supervises_sockets: support.supervises_sockets && !is_left_to_landlock,
        has_socket_rules: support.has_socket_rules(),
    }
}

fn confinement(profile: &Profile, support: Support) -> Confinement {
    let restricts = [
        ("files", true),
        ("protected_files", support.supervises_files),
        ("other_processes", true),
        ("network", !profile.has_network),
        ("signals", support.has_namespaces || support.landlock >= ABI::V6),
    ];
    let restricts = restricts.into_iter().filter_map(|(what, holds)| holds.then_some(what));

    let mut confinement = Confinement::new(support.mechanism(), restricts);
    confinement.max_memory_bytes = Some(profile.max_memory_bytes);
    confinement.max_processes = Some(profile.max_processes);
    confinement.max_disk_bytes = Some(profile.max_disk_bytes);
    if let Some(proxy) = &profile.proxy {
        confinement.hosts = proxy.hosts();
    }
    confinement
}

/// The watchdog holds a program to its bounds. These stop it at once if it outruns the watchdog.
fn limits(profile: &Profile) -> [(Resource, u64); 4] {
    // This limit counts all the user's threads, of which there are at most as many as the system
    // has.
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let threads = load.split([' ', '/']).nth(4).and_then(|count| count.parse().ok()).unwrap_or(0);

    [
        (Resource::Core, 0),
        (Resource::Data, profile.max_memory_bytes.saturating_mul(2).saturating_add(1 << 30)),
        (Resource::Fsize, MAX_FILE_BYTES.max(profile.max_disk_bytes)),
        (Resource::Nproc, threads + 4096 + u64::from(profile.max_processes)),
    ]
}

/// What the child needs between fork and exec, where it can only make system calls.
struct Child {
    namespaces: Option<Namespaces>,
    lifeline: OwnedFd,
    limits: [(Resource, u64); 4],
    rules: Option<Rules>,
    own_mounts: OwnMounts,
    filters: Vec<BpfProgram>,
    handover: Option<Handover>,
}

impl Child {
    fn enter(&mut self) -> rustix::io::Result<()> {
        // This also takes it away from the person's terminal.
        rustix::process::setsid()?;

        if let Some(namespaces) = &self.namespaces {
            namespaces.enter()?;
        }
        keeper::split(self.lifeline.as_fd(), self.namespaces.is_some())?;
        if self.namespaces.is_some() {
            namespaces::mount_processes()?;
        }

        self.rules.take().ok_or(Errno::PERM)?.enforce(&self.own_mounts)?;
        self.drop_privileges()?;
        if let Some(handover) = &self.handover {
            handover.perform()?;
        }
        for filter in &self.filters {
            seccompiler::apply_filter(filter).map_err(|_| Errno::PERM)?;
        }
        Ok(())
    }

    fn drop_privileges(&self) -> rustix::io::Result<()> {
        for (resource, most) in self.limits {
            let hard = rustix::process::getrlimit(resource).maximum;
            let most = Some(hard.map_or(most, |hard| hard.min(most)));
            rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }

        let none = CapabilitySet::empty();
        let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
        rustix::thread::set_capabilities(None, sets)?;
        sys::close_inherited_at_exec()
    }
}
