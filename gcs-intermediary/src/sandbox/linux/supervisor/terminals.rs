//! New terminals, for a program that shares `/dev/pts` with the user's own.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, ptsname};

use super::call::Call;

const MULTIPLEXER: &str = "/dev/ptmx";

/// Opens `path` if it asks for a new terminal, or names one whose other end the caller holds.
pub(super) fn open(call: &Call, path: &Path, flags: OFlags) -> Option<OwnedFd> {
    let file = if path == Path::new(MULTIPLEXER) {
        rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
            .ok()?
    } else if path.starts_with("/dev/pts") {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        ioctl_tiocgptpeer(other_end(call, path)?, flags).ok()?
    } else {
        return None;
    };

    rustix::fs::fcntl_setfl(&file, flags & OFlags::NONBLOCK).ok()?;
    Some(file)
}

fn other_end(call: &Call, terminal: &Path) -> Option<OwnedFd> {
    let descriptors = call.process_folder().join("fd").read_dir().ok()?.flatten();
    let ends =
        descriptors.filter(|link| link.path().read_link().is_ok_and(|file| file.ends_with("ptmx")));
    let mut ends =
        ends.filter_map(|link| call.take_descriptor(link.file_name().to_str()?.parse().ok()?).ok());

    let wanted = terminal.as_os_str().as_bytes();
    ends.find(|end| ptsname(end, Vec::new()).is_ok_and(|name| name.as_bytes() == wanted))
}
