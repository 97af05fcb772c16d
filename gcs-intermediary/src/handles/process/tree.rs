//! A child with all that it started, which are watched and stopped together.

use gcs_contract::Confinement;
use tokio::process::Child;

use super::group::Group;
#[cfg(target_os = "linux")]
use super::watchdog::{self, Members};
use crate::sandbox::Confined;
#[cfg(target_os = "linux")]
use crate::sandbox::Kept;

pub(super) enum Tree {
    /// Those that stay in the child's process group.
    Group(Group),
    /// All that descend from the built-in sandbox's keeper, which is the child.
    #[cfg(target_os = "linux")]
    Kept(Kept),
}

impl Tree {
    /// Call it before the command starts.
    pub(super) fn of(confined: &mut Confined) -> Self {
        #[cfg(target_os = "linux")]
        if let Some(kept) = confined.kept.take() {
            return Self::Kept(kept);
        }
        Self::Group(Group::for_command(&mut confined.command))
    }

    /// Whether the child must outlive [`end`](Self::end), since it is what ends the others.
    pub(super) fn has_keeper(&self) -> bool {
        !matches!(self, Self::Group(_))
    }

    /// Asks them to end.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "there is no keeper"))]
    pub(super) fn terminate(&self, child: &Child) {
        match self {
            Self::Group(group) => group.terminate(),
            // The keeper leads the program's group, and takes no notice itself.
            #[cfg(target_os = "linux")]
            Self::Kept(_) => {
                if let Some(keeper) = pid_of(child.id()) {
                    let _ =
                        rustix::process::kill_process_group(keeper, rustix::process::Signal::TERM);
                }
            }
        }
    }

    /// Kills them.
    pub(super) fn end(self, child: &mut Child) {
        match self {
            Self::Group(group) => {
                drop(group);
                drop(child.start_kill());
            }
            #[cfg(target_os = "linux")]
            Self::Kept(kept) => drop(kept.lifeline),
        }
    }

    /// Waits until they pass one of `confinement`'s bounds, and says which.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "nothing is measured"))]
    pub(super) async fn excess(&self, child_id: Option<u32>, confinement: &Confinement) -> String {
        #[cfg(target_os = "linux")]
        {
            let (members, folders) = match self {
                Self::Group(group) => (group.id().map(Members::Group), Vec::new()),
                Self::Kept(kept) => {
                    (pid_of(child_id).map(Members::Descendants), kept.own_folders.clone())
                }
            };
            let has_bounds =
                confinement.max_memory_bytes.is_some() || confinement.max_processes.is_some();
            if let Some(members) = members.filter(|_| has_bounds) {
                return watchdog::excess(members, folders, confinement).await;
            }
        }
        std::future::pending().await
    }
}

#[cfg(target_os = "linux")]
fn pid_of(id: Option<u32>) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(id?.try_into().ok()?)
}
