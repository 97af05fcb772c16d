//! Stopping a child together with whatever it started.

use std::process::Command;

/// A process group, led by a shell that kills the group when its input closes. The kernel closes
/// that input however we end, so even `kill -9` of the host leaves nothing behind.
#[cfg(unix)]
pub(super) struct Group(Option<tokio::process::Child>);

#[cfg(unix)]
impl Group {
    pub(super) fn for_command(command: &mut Command) -> Self {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut leader = tokio::process::Command::new("/bin/sh");
        leader.args(["-c", "trap '' TERM INT HUP; read _; kill -s KILL 0"]).env_clear();
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        // Without a shell, the child itself is still killed when it is dropped.
        let group = Self(leader.current_dir("/").spawn().ok());
        command.process_group(group.id().map_or(0, |id| id.as_raw_pid()));
        group
    }

    pub(super) fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        // The leader is not reaped before this is dropped, so the id cannot have been reused.
        if let Some(id) = self.id() {
            let _ = rustix::process::kill_process_group(id, signal);
        }
    }

    pub(super) fn id(&self) -> Option<rustix::process::Pid> {
        rustix::process::Pid::from_raw(self.0.as_ref()?.id()?.try_into().ok()?)
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
    }
}

/// Elsewhere only the child itself is stopped.
#[cfg(not(unix))]
pub(super) struct Group;

#[cfg(not(unix))]
impl Group {
    pub(super) fn for_command(_: &mut Command) -> Self {
        Self
    }

    pub(super) fn terminate(&self) {}
}
