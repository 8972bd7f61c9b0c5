//! Windows, where share modes serve as locks and folders inherit the profile's access rights.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;
use std::vec::Vec;

use known_folders::{KnownFolder, get_known_folder_path};

use crate::Key;
use crate::store::INDEX;

const FILE_SHARE_READ: u32 = 1;
const FILE_SHARE_DELETE: u32 = 4;
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x20_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// A chip folder. Nothing is kept open, since an open file would lock AMD's runtime out.
#[derive(Debug)]
pub(crate) struct Reader(PathBuf);

impl Reader {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        path.metadata()?;
        path::absolute(path).map(Self)
    }

    /// Opens an entry under a shared lock.
    pub(crate) fn open_entry(&self, key: Key) -> io::Result<File> {
        open_shared(&self.0.join(key.path()))
    }

    /// Reads the start of the index, and returns its length.
    pub(crate) fn read_index(&self, buffer: &mut [u8]) -> io::Result<usize> {
        open_unlocked(&self.0.join(INDEX))?.read(buffer)
    }
}

pub(crate) fn open_unlocked(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true))
}

pub(crate) fn open_shared(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE))
}

pub(crate) fn open_exclusive(path: &Path, create: bool) -> io::Result<File> {
    open(path, File::options().read(true).write(true).create(create).share_mode(FILE_SHARE_READ))
}

fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path).map_err(|error| {
        match error.raw_os_error() {
            Some(ERROR_SHARING_VIOLATION) => io::ErrorKind::WouldBlock.into(),
            _ => error,
        }
    })
}

pub(super) fn read_more(mut file: &File, bytes: &mut Vec<u8>) -> io::Result<usize> {
    file.read_to_end(bytes)
}

pub(crate) fn touch(_file: &File, path: &Path) -> io::Result<()> {
    open(path, File::options().access_mode(FILE_WRITE_ATTRIBUTES))?.set_modified(SystemTime::now())
}

pub(crate) fn create_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub(crate) fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn vendor_folder() -> Option<PathBuf> {
    Some(get_known_folder_path(KnownFolder::LocalAppData)?.join("AMD"))
}
