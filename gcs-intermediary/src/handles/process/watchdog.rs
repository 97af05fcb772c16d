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
        let bound = confinement.max_memory_bytes.unwrap_or(u64::MAX);
        let measuring = move || {
            let rough = usage(group, false);
            Ok(if rough.1 > bound && rough.0 > 1 { usage(group, true) } else { rough })
        };
        let (processes, bytes) = blocking(measuring).await.unwrap_or_default();
        if let Some(most) = confinement.max_memory_bytes.filter(|most| bytes > *most) {
            return format!(
                "the program was stopped: it used more than {} MiB of memory (sandbox.max_memory_mib)",
                most >> 20
            );
        } else if let Some(most) = confinement.max_processes.filter(|most| processes > *most) {
            return format!(
                "the program was stopped: it had more than {most} processes (sandbox.max_processes)"
            );
        }
    }
}

/// The number of processes, apart from the leader that watches them, and their memory without mapped files.
/// Forks share pages, which only the slower, `exact` way counts once.
fn usage(group: Pid, exact: bool) -> (u32, u64) {
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let members = ids.filter(|id| *id != group && group_of(*id) == group.as_raw_pid());
    members.fold((0, 0), |(processes, bytes), id| {
        let status = std::fs::read(format!("/proc/{}/status", id.as_raw_pid())).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let shares = exact.then(|| {
            std::fs::read_to_string(format!("/proc/{}/smaps_rollup", id.as_raw_pid())).ok()
        });
        let kilobytes = match shares.flatten() {
            Some(shares) => sum(&shares, ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]),
            None => sum(&status, ["RssAnon:", "RssShmem:", "VmSwap:"]),
        };
        // One that has ended and waits to be reaped uses nothing.
        (processes + u32::from(!status.contains("\nState:\tZ")), bytes + kilobytes * 1024)
    })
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
