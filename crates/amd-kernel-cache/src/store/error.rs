//! Failures of the store.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{Error, WriteError};

pub(super) type Result<T, E = StoreError> = core::result::Result<T, E>;

/// Why a folder could not be read or changed. A miss is not an error.
#[derive(Debug)]
#[non_exhaustive]
pub enum StoreError {
    /// The system refused an operation.
    #[non_exhaustive]
    Io {
        /// What the operation was on.
        path: PathBuf,
        /// The system's reason, which the message includes.
        error: io::Error,
    },
    /// A file contradicts its format.
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// The fault, which the message includes.
        error: Error,
    },
    /// The folder belongs to another version of the compiler.
    #[non_exhaustive]
    CompilerVersion {
        /// The folder.
        path: PathBuf,
        /// The version in its index.
        found: u32,
    },
    /// The entry alone is over the size limit.
    #[non_exhaustive]
    TooLarge {
        /// The size of the entry.
        size: u64,
        /// The limit.
        limit: u64,
    },
    /// Another process holds the lock on this file.
    Busy(PathBuf),
    /// This folder holds other files and no cache.
    NotACache(PathBuf),
    /// The store's layout cannot hold the entry.
    Unwritable(WriteError),
    /// The store was opened for reading.
    ReadOnly,
}

impl StoreError {
    pub(super) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { error, .. } if error.kind() == io::ErrorKind::NotFound)
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { path, error } => write!(f, "{}: {error}", path.display()),
            Self::Damaged { path, error } => write!(f, "{}: {error}", path.display()),
            Self::CompilerVersion { path, found } => {
                write!(f, "{} is a cache for compiler version {found}", path.display())
            }
            Self::TooLarge { size, limit } => {
                write!(f, "an entry of {size} bytes is over the cache's size limit of {limit}")
            }
            Self::Busy(path) => write!(f, "{} is locked by another process", path.display()),
            Self::NotACache(path) => {
                write!(f, "{} is neither empty nor a kernel cache", path.display())
            }
            Self::Unwritable(error) => error.fmt(f),
            Self::ReadOnly => f.write_str("the cache was opened for reading only"),
        }
    }
}

impl std::error::Error for StoreError {}

impl From<WriteError> for StoreError {
    fn from(error: WriteError) -> Self {
        Self::Unwritable(error)
    }
}

/// Gives an I/O error the path that it is about.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => StoreError::Busy(path.into()),
            _ => StoreError::Io { path: path.into(), error },
        })
    }
}

/// Takes a missing file as `None`: in a shared tree, anything may vanish at any time.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
