//! Unix.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::vec::Vec;

use nix::unistd::{Uid, User};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};

use crate::Key;
use crate::store::INDEX;

/// A chip folder and its index, kept open so that a lookup resolves no long path.
#[derive(Debug)]
pub(crate) struct Reader {
    folder: File,
    index: Option<File>,
}

impl Reader {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let index = open_at(&folder, INDEX.as_ref(), OFlags::RDONLY).ok();
        Ok(Self { folder, index })
    }

    /// Opens an entry under a shared lock.
    pub(crate) fn open_entry(&self, key: Key) -> io::Result<File> {
        lock(open_at(&self.folder, key.path().as_ref(), OFlags::RDONLY)?, false)
    }

    /// Reads the start of the index, and returns its length.
    pub(crate) fn read_index(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.index.as_ref().ok_or(io::ErrorKind::NotFound)?.read_at(buffer, 0)
    }
}

pub(crate) fn open_unlocked(path: &Path) -> io::Result<File> {
    open_at(CWD, path, OFlags::RDONLY)
}

pub(crate) fn open_shared(path: &Path) -> io::Result<File> {
    lock(open_unlocked(path)?, false)
}

pub(crate) fn open_exclusive(path: &Path, create: bool) -> io::Result<File> {
    let flags = if create { OFlags::RDWR | OFlags::CREATE } else { OFlags::RDWR };
    lock(open_at(CWD, path, flags)?, true)
}

fn open_at(folder: impl AsFd, path: &Path, flags: OFlags) -> io::Result<File> {
    // Without NONBLOCK, a FIFO in a file's place would hang the caller.
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    match retry_on_intr(|| rustix::fs::openat(&folder, path, flags, Mode::RUSR | Mode::WUSR)) {
        Err(Errno::LOOP) => Err(super::not_a_file()),
        opened => Ok(opened?.into()),
    }
}

/// Takes an open-file-description lock. It conflicts with the classic `fcntl` locks of AMD's
/// runtime, but unlike them it also keeps out other threads and survives their closing the file.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn lock(file: File, exclusive: bool) -> io::Result<File> {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;

    let kind = if exclusive { libc::F_WRLCK } else { libc::F_RDLCK };
    #[allow(clippy::cast_possible_truncation, reason = "the constants are below 4")]
    let whole_file = libc::flock { l_type: kind as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(&file, FcntlArg::F_OFD_SETLK(&whole_file))?;
    Ok(file)
}

/// Takes a `flock` lock, which on macOS and the BSDs conflicts with `fcntl` locks.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn lock(file: File, exclusive: bool) -> io::Result<File> {
    use rustix::fs::FlockOperation::{NonBlockingLockExclusive, NonBlockingLockShared};

    let operation = if exclusive { NonBlockingLockExclusive } else { NonBlockingLockShared };
    rustix::fs::flock(&file, operation)?;
    Ok(file)
}

/// Reads once into the spare capacity of `bytes`, without zeroing it first.
pub(super) fn read_more(file: &File, bytes: &mut Vec<u8>) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::read(file, rustix::buffer::spare_capacity(bytes)))?)
}

pub(crate) fn touch(file: &File, _path: &Path) -> io::Result<()> {
    file.set_modified(SystemTime::now())
}

pub(crate) fn create_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes every right to a folder from others, and gives its owner no new one.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    let mode = path.metadata()?.permissions().mode();
    fs::set_permissions(path, Permissions::from_mode(mode & 0o700))
}

pub(crate) fn vendor_folder() -> Option<PathBuf> {
    Some(User::from_uid(Uid::current()).ok()??.dir.join(".AMD"))
}
