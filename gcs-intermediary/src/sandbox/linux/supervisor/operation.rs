//! What a system call asks for. Several calls of different ages ask for the same thing.

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW};

use super::call::Call;
use crate::sandbox::linux::syscalls::{FCHMODAT2, RENAMEAT};

/// A path in the caller's memory, and the descriptor of the folder that it starts from.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) folder: i32,
    pub(super) path: u64,
}

pub(super) enum Operation {
    Open(Opening),
    Run(Place),
    /// Whether it may do what the bits `R_OK`, `W_OK` and `X_OK` say.
    Check(Subject, i32),
    Entry(EntryChange),
    Metadata(Subject, MetadataChange),
    Connect {
        socket: i32,
        address: u64,
        length: usize,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
}

pub(super) struct Opening {
    pub(super) place: Place,
    pub(super) flags: i32,
    pub(super) mode: u32,
}

pub(super) enum EntryChange {
    MakeFolder { place: Place, mode: u32 },
    MakeNode { place: Place, mode: u32 },
    MakeSymlink { place: Place, target: u64 },
    Link { from: Subject, to: Place },
    Rename { from: Place, to: Place, flags: u32 },
    Remove { place: Place, flags: u32 },
}

/// A file that exists.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Descriptor(i32),
    /// The flags are `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH`.
    Path(Place, i32),
}

pub(super) enum MetadataChange {
    Mode(u32),
    Owner {
        user: u32,
        group: u32,
    },
    /// The address of two times, each of which has this form.
    Times(u64, TimeForm),
    Length(i64),
    SetAttribute {
        name: u64,
        value: u64,
        length: usize,
        flags: u32,
    },
    RemoveAttribute {
        name: u64,
    },
}

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "it has only the newest calls"))]
pub(super) enum TimeForm {
    Seconds,
    Microseconds,
    Nanoseconds,
}

impl Operation {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let number = call.number();
        let arguments = call.arguments();
        let [a, b, c, d, ..] = arguments;

        Some(match number {
            libc::SYS_openat => {
                Self::Open(Opening { place: at(a, b), flags: c as i32, mode: d as u32 })
            }
            libc::SYS_execve => Self::Run(here(a)),
            libc::SYS_faccessat => Self::Check(Subject::Path(at(a, b), 0), c as i32),
            libc::SYS_faccessat2 => Self::Check(Subject::Path(at(a, b), d as i32), c as i32),
            libc::SYS_connect => {
                Self::Connect { socket: a as i32, address: b, length: c as u32 as usize }
            }
            libc::SYS_listen => Self::Listen { socket: a as i32, backlog: b as i32 },
            _ => {
                return entry_change(number, arguments)
                    .map(Self::Entry)
                    .or_else(|| metadata_change(number, arguments))
                    .or_else(|| old_call(number, arguments));
            }
        })
    }
}

fn entry_change(number: i64, [a, b, c, d, e, _]: [u64; 6]) -> Option<EntryChange> {
    Some(match number {
        libc::SYS_mkdirat => EntryChange::MakeFolder { place: at(a, b), mode: c as u32 },
        libc::SYS_mknodat => EntryChange::MakeNode { place: at(a, b), mode: c as u32 },
        libc::SYS_symlinkat => EntryChange::MakeSymlink { place: at(b, c), target: a },
        libc::SYS_unlinkat => EntryChange::Remove { place: at(a, b), flags: c as u32 },
        libc::SYS_renameat2 => {
            EntryChange::Rename { from: at(a, b), to: at(c, d), flags: e as u32 }
        }
        RENAMEAT => EntryChange::Rename { from: at(a, b), to: at(c, d), flags: 0 },
        libc::SYS_linkat => {
            // This call alone follows a link only when it is told to.
            let mut flags = e as i32 & libc::AT_EMPTY_PATH;
            if e as i32 & libc::AT_SYMLINK_FOLLOW == 0 {
                flags |= AT_SYMLINK_NOFOLLOW;
            }
            EntryChange::Link { from: Subject::Path(at(a, b), flags), to: at(c, d) }
        }
        _ => return None,
    })
}

fn metadata_change(number: i64, [a, b, c, d, e, _]: [u64; 6]) -> Option<Operation> {
    use MetadataChange::{Length, Mode, Owner, RemoveAttribute, SetAttribute, Times};

    let descriptor = Subject::Descriptor(a as i32);
    let followed = Subject::Path(here(a), 0);
    let unfollowed = Subject::Path(here(a), AT_SYMLINK_NOFOLLOW);
    let attribute = SetAttribute { name: b, value: c, length: d as usize, flags: e as u32 };

    let (subject, change) = match number {
        libc::SYS_fchmod => (descriptor, Mode(b as u32)),
        libc::SYS_fchmodat => (Subject::Path(at(a, b), 0), Mode(c as u32)),
        FCHMODAT2 => (Subject::Path(at(a, b), d as i32), Mode(c as u32)),
        libc::SYS_fchown => (descriptor, Owner { user: b as u32, group: c as u32 }),
        libc::SYS_fchownat => {
            (Subject::Path(at(a, b), e as i32), Owner { user: c as u32, group: d as u32 })
        }
        libc::SYS_utimensat if b == 0 => (descriptor, Times(c, TimeForm::Nanoseconds)),
        libc::SYS_utimensat => (Subject::Path(at(a, b), d as i32), Times(c, TimeForm::Nanoseconds)),
        libc::SYS_truncate => (followed, Length(b as i64)),
        libc::SYS_setxattr => (followed, attribute),
        libc::SYS_lsetxattr => (unfollowed, attribute),
        libc::SYS_fsetxattr => (descriptor, attribute),
        libc::SYS_removexattr => (followed, RemoveAttribute { name: b }),
        libc::SYS_lremovexattr => (unfollowed, RemoveAttribute { name: b }),
        libc::SYS_fremovexattr => (descriptor, RemoveAttribute { name: b }),
        _ => return None,
    };
    Some(Operation::Metadata(subject, change))
}

/// The calls that newer architectures do without.
#[cfg(target_arch = "x86_64")]
fn old_call(number: i64, [a, b, c, ..]: [u64; 6]) -> Option<Operation> {
    use EntryChange::{Link, MakeFolder, MakeNode, MakeSymlink, Remove, Rename};
    use MetadataChange::{Mode, Owner, Times};
    use Operation::{Check, Entry, Metadata, Open};

    let place = here(a);
    let followed = Subject::Path(place, 0);
    let unfollowed = Subject::Path(place, AT_SYMLINK_NOFOLLOW);
    let creating = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;

    Some(match number {
        libc::SYS_open => Open(Opening { place, flags: b as i32, mode: c as u32 }),
        libc::SYS_creat => Open(Opening { place, flags: creating, mode: b as u32 }),
        libc::SYS_access => Check(followed, b as i32),
        libc::SYS_mkdir => Entry(MakeFolder { place, mode: b as u32 }),
        libc::SYS_mknod => Entry(MakeNode { place, mode: b as u32 }),
        libc::SYS_symlink => Entry(MakeSymlink { place: here(b), target: a }),
        libc::SYS_link => Entry(Link { from: unfollowed, to: here(b) }),
        libc::SYS_rename => Entry(Rename { from: place, to: here(b), flags: 0 }),
        libc::SYS_unlink => Entry(Remove { place, flags: 0 }),
        libc::SYS_rmdir => Entry(Remove { place, flags: libc::AT_REMOVEDIR as u32 }),
        libc::SYS_chmod => Metadata(followed, Mode(b as u32)),
        libc::SYS_chown => Metadata(followed, Owner { user: b as u32, group: c as u32 }),
        libc::SYS_lchown => Metadata(unfollowed, Owner { user: b as u32, group: c as u32 }),
        libc::SYS_utime => Metadata(followed, Times(b, TimeForm::Seconds)),
        libc::SYS_utimes => Metadata(followed, Times(b, TimeForm::Microseconds)),
        libc::SYS_futimesat if b == 0 => {
            Metadata(Subject::Descriptor(a as i32), Times(c, TimeForm::Microseconds))
        }
        libc::SYS_futimesat => {
            Metadata(Subject::Path(at(a, b), 0), Times(c, TimeForm::Microseconds))
        }
        _ => return None,
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn old_call(_: i64, _: [u64; 6]) -> Option<Operation> {
    None
}

fn at(folder: u64, path: u64) -> Place {
    Place { folder: folder as i32, path }
}

fn here(path: u64) -> Place {
    Place { folder: AT_FDCWD, path }
}
