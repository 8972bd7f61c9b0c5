//! What differs between systems: locks, modes and the home folder.
//!
//! No function here waits for a lock. A file that another process has locked is an
//! [`io::ErrorKind::WouldBlock`] error. None opens a file through a link in its place.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod imp;

use std::fs::{File, Metadata};
use std::io;
use std::vec::Vec;

pub(super) use imp::{
    Reader, create_folders, make_private, open_exclusive, open_shared, open_unlocked, touch,
    vendor_folder,
};

/// Reads all of a regular file. It is never mapped: AMD's runtime truncates files in use.
pub(super) fn read(file: &File) -> io::Result<(Vec<u8>, Metadata)> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(not_a_file());
    }
    let len = usize::try_from(metadata.len()).map_err(|_| io::ErrorKind::OutOfMemory)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len)?;
    while bytes.len() < len && imp::read_more(file, &mut bytes)? > 0 {}
    Ok((bytes, metadata))
}

/// The kind of error for a link, a folder or a device where a file belongs.
pub(super) const NOT_A_FILE: io::ErrorKind = io::ErrorKind::InvalidData;

fn not_a_file() -> io::Error {
    io::Error::new(NOT_A_FILE, "not a regular file")
}
