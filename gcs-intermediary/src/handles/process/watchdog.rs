//! Bounds on a whole tree of processes, which the kernel offers only to root or through a daemon.

use std::path::PathBuf;
use std::time::Duration;

use gcs_contract::Confinement;
use rustix::process::Pid;

use super::disk::DiskWatch;
use crate::base::blocking;

const INTERVAL: Duration = Duration::from_millis(100);

/// Which processes count. The one that is named here is ours, and does not.
#[derive(Clone, Copy)]
pub(super) enum Members {
    Group(Pid),
    Descendants(Pid),
}

/// Waits until they pass a bound, and says which. `folders` are their own.
pub(super) async fn excess(
    members: Members,
    folders: Vec<PathBuf>,
    confinement: &Confinement,
) -> String {
    let most_bytes = confinement.max_memory_bytes.unwrap_or(u64::MAX);
    let most_processes = confinement.max_processes.unwrap_or(u32::MAX);
    let most_disk = confinement.max_disk_bytes.unwrap_or(u64::MAX);
    let mut disk = DiskWatch::new(folders, most_disk);

    loop {
        tokio::time::sleep(INTERVAL).await;
        let measuring = blocking(move || {
            let ids = members.list();
            let is_disk_full = disk.is_exceeded(&ids);
            Ok((measure(&ids, most_bytes), is_disk_full, disk))
        });
        let Ok((used, is_disk_full, watched)) = measuring.await else {
            return "the program was stopped: it could not be watched".into();
        };
        disk = watched;

        let why = if used.bytes > most_bytes {
            format!("it used more than {} MiB of memory (sandbox.max_memory_mib)", most_bytes >> 20)
        } else if used.processes > most_processes {
            format!("it had more than {most_processes} processes (sandbox.max_processes)")
        } else if is_disk_full {
            format!("its own folders grew beyond {} MiB (sandbox.max_disk_mib)", most_disk >> 20)
        } else {
            continue;
        };
        return format!("the program was stopped: {why}");
    }
}

impl Members {
    fn list(self) -> Vec<Pid> {
        match self {
            Self::Group(leader) => {
                let ids = numbered_entries("/proc".into());
                ids.filter(|id| *id != leader && group_of(*id) == leader.as_raw_pid()).collect()
            }
            Self::Descendants(keeper) => {
                let mut found = children_of(keeper);
                let mut next = 0;
                while let Some(parent) = found.get(next) {
                    found.extend(children_of(*parent));
                    next += 1;
                }
                found
            }
        }
    }
}

fn numbered_entries(folder: String) -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// Each thread has children of its own.
fn children_of(parent: Pid) -> Vec<Pid> {
    let mut children = Vec::new();
    for thread in numbered_entries(format!("/proc/{}/task", parent.as_raw_pid())) {
        let list = read_table(parent, &format!("task/{}/children", thread.as_raw_pid()));
        let list = list.unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)));
    }
    children
}

#[derive(Default)]
struct Usage {
    processes: u32,
    /// Memory, without mapped files.
    bytes: u64,
}

fn measure(ids: &[Pid], most_bytes: u64) -> Usage {
    // Forks share pages, which only the slower way counts once. It is needed only at the bound.
    let rough = usage(ids, false);
    if rough.bytes > most_bytes && rough.processes > 1 { usage(ids, true) } else { rough }
}

fn usage(ids: &[Pid], is_exact: bool) -> Usage {
    let mut usage = Usage::default();
    for id in ids {
        let status = read_table(*id, "status").unwrap_or_default();
        if holds_namespace(&status) {
            continue;
        }
        // One that has ended and waits to be reaped uses nothing.
        if !status.is_empty() && !status.contains("\nState:\tZ") {
            usage.processes += 1;
        }

        let shares = if is_exact { read_table(*id, "smaps_rollup") } else { None };
        let kilobytes = match shares {
            Some(shares) => sum(&shares, ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]),
            None => sum(&status, ["RssAnon:", "RssShmem:", "VmSwap:"]),
        };
        usage.bytes += kilobytes * 1024;
    }
    usage
}

/// The first process of the sandbox's namespace is a fork of the host, and not the program's.
fn holds_namespace(status: &str) -> bool {
    status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
}

/// One of a process's files in `/proc`. It chooses its own name, which need not be UTF-8.
fn read_table(id: Pid, name: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{}/{name}", id.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn sum(table: &str, fields: [&str; 3]) -> u64 {
    let lines = table.lines().filter(|line| fields.iter().any(|field| line.starts_with(field)));
    lines.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum()
}

/// The safe wrapper assumes that every process has a group, which a kernel thread has not.
#[expect(unsafe_code, reason = "the safe wrapper would panic")]
fn group_of(id: Pid) -> i32 {
    // SAFETY: It takes no pointer, and changes nothing.
    unsafe { libc::getpgid(id.as_raw_pid()) }
}
