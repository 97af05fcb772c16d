//! Bounds on a whole process group, which the kernel offers only to root or through a daemon.

use std::time::Duration;

use gcs_contract::Confinement;
use rustix::process::Pid;

use crate::task::blocking;

const INTERVAL: Duration = Duration::from_millis(100);

/// Waits until the group passes a bound, and says which.
pub(super) async fn excess(group: Pid, confinement: &Confinement) -> String {
    loop {
        tokio::time::sleep(INTERVAL).await;
        let (processes, bytes) = blocking(move || Ok(usage(group))).await.unwrap_or_default();
        if let Some(most) = confinement.max_memory_bytes.filter(|most| bytes > *most) {
            return format!(
                "the program was stopped: it used more than {} MiB of memory (--max-memory)",
                most >> 20
            );
        } else if let Some(most) = confinement.max_processes.filter(|most| processes > *most) {
            return format!(
                "the program was stopped: it had more than {most} processes (--max-processes)"
            );
        }
    }
}

/// The number of processes, apart from the leader that watches them, and their memory without mapped files.
fn usage(group: Pid) -> (u32, u64) {
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let members = ids.filter(|id| *id != group && group_of(*id) == group.as_raw_pid());
    members.fold((0, 0), |(processes, bytes), id| {
        let status = std::fs::read(format!("/proc/{}/status", id.as_raw_pid())).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let sizes = status.lines().filter(|line| {
            ["RssAnon:", "RssShmem:", "VmSwap:"].iter().any(|field| line.starts_with(field))
        });
        let kilobytes: u64 =
            sizes.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum();
        // One that has ended and waits to be reaped uses nothing.
        (processes + u32::from(!status.contains("\nState:\tZ")), bytes + kilobytes * 1024)
    })
}

/// The safe wrapper assumes that every process has a group, which a kernel thread has not.
#[expect(unsafe_code, reason = "the safe wrapper would panic")]
fn group_of(id: Pid) -> i32 {
    // SAFETY: It takes no pointer, and changes nothing.
    unsafe { libc::getpgid(id.as_raw_pid()) }
}
