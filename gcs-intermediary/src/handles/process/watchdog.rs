//! Bounds on a whole process group, which the kernel offers only to root or through a daemon.

use std::time::Duration;

use gcs_contract::Confinement;
use rustix::process::Pid;

use crate::base::blocking;

const INTERVAL: Duration = Duration::from_millis(100);

/// Waits until the group passes a bound, and says which.
pub(super) async fn excess(group: Pid, confinement: &Confinement) -> String {
    loop {
        tokio::time::sleep(INTERVAL).await;
        let most_bytes = confinement.max_memory_bytes.unwrap_or(u64::MAX);
        let most_processes = confinement.max_processes.unwrap_or(u32::MAX);

        let used = blocking(move || Ok(measure(group, most_bytes))).await.unwrap_or_default();
        let why = if used.bytes > most_bytes {
            format!("it used more than {} MiB of memory (sandbox.max_memory_mib)", most_bytes >> 20)
        } else if used.processes > most_processes {
            format!("it had more than {most_processes} processes (sandbox.max_processes)")
        } else {
            continue;
        };
        return format!("the program was stopped: {why}");
    }
}

/// What a group uses, apart from the leader that watches it.
#[derive(Default)]
struct Usage {
    processes: u32,
    /// Memory, without mapped files.
    bytes: u64,
}

fn measure(group: Pid, most_bytes: u64) -> Usage {
    // Forks share pages, which only the slower way counts once. It is needed only at the bound.
    let rough = usage(group, false);
    if rough.bytes > most_bytes && rough.processes > 1 { usage(group, true) } else { rough }
}

fn usage(group: Pid, is_exact: bool) -> Usage {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));

    let mut usage = Usage::default();
    for id in ids.filter(|id| *id != group && group_of(*id) == group.as_raw_pid()) {
        let status = read_table(id, "status").unwrap_or_default();
        // One that has ended and waits to be reaped uses nothing.
        if !status.contains("\nState:\tZ") {
            usage.processes += 1;
        }

        let shares = if is_exact { read_table(id, "smaps_rollup") } else { None };
        let kilobytes = match shares {
            Some(shares) => sum(&shares, ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]),
            None => sum(&status, ["RssAnon:", "RssShmem:", "VmSwap:"]),
        };
        usage.bytes += kilobytes * 1024;
    }
    usage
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
