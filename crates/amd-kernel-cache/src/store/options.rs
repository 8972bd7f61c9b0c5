//! Settings, and opening a store with them.

use std::path::PathBuf;
use std::time::Duration;

use super::error::Result;
use super::update::Update;
use super::{ChipFolder, Store, draft};
use crate::Format;

/// How to open a [`Store`].
#[derive(Debug, Clone, Copy)]
pub struct StoreOptions {
    pub(super) compiler_version: u32,
    pub(super) format: Format,
    pub(super) size_limit: u64,
    pub(super) invalidate: bool,
    pub(super) sync: bool,
    pub(super) lock_timeout: Duration,
}

impl StoreOptions {
    /// 512 MiB, above which AMD's runtime empties a chip folder.
    pub const DEFAULT_SIZE_LIMIT: u64 = 512 << 20;

    /// The settings for a compiler whose output changes only with `compiler_version`.
    pub fn new(compiler_version: u32) -> Self {
        Self {
            compiler_version,
            format: Format::default(),
            size_limit: Self::DEFAULT_SIZE_LIMIT,
            invalidate: true,
            sync: true,
            lock_timeout: Duration::from_secs(10),
        }
    }

    /// Sets how entries are arranged and named.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Sets the most bytes that the entries may take. An 8-byte index caps it at 4 GiB.
    #[must_use]
    pub fn with_size_limit(self, size_limit: u64) -> Self {
        Self { size_limit, ..self }
    }

    /// Sets whether [`open`](Self::open) removes the entries of another compiler version, which is
    /// the default, or fails.
    #[must_use]
    pub fn with_invalidation(self, invalidate: bool) -> Self {
        Self { invalidate, ..self }
    }

    /// Sets whether an entry reaches the disk before it takes its name, which is the default.
    ///
    /// Without that a killed process still does no harm, but a power cut may leave a wrong binary.
    #[must_use]
    pub fn with_sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Sets how long a writer waits for the index. The default is ten seconds.
    #[must_use]
    pub fn with_lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// Opens a chip folder for reading and writing, and makes one if it is missing or empty.
    ///
    /// An index that is missing or damaged is rebuilt. The entries stay, and are taken to be of
    /// this compiler version.
    pub fn open(self, chip_folder: impl Into<PathBuf>) -> Result<Store> {
        let folder = ChipFolder::new(chip_folder);
        folder.check_adoptable()?;
        let mut update = Update::begin(&folder, &self)?;
        if self.invalidate {
            update.invalidate()?;
        }
        update.check_version()?;
        drop(update);
        draft::remove_abandoned(folder.path())?;
        Store::new(folder, self, true)
    }

    /// Opens an existing chip folder for lookups, which change nothing in it.
    pub fn open_read_only(self, chip_folder: impl Into<PathBuf>) -> Result<Store> {
        Store::new(ChipFolder::new(chip_folder), self, false)
    }
}
