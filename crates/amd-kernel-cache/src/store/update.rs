//! Changing a chip folder, under the lock on its index.
//!
//! A process may die between any two steps here. So entries go before the version changes, and the
//! counter rises before a file arrives and falls after one leaves: a counter that is too high only
//! brings the next measurement forward.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;
use std::time::{Duration, Instant};
use std::vec::Vec;
use std::{format, thread};

use tempfile::TempPath;

use super::error::{At, Result, StoreError, if_present};
use super::folder::read_index;
use super::walk::EntryFile;
use super::{ChipFolder, StoreOptions, Usage, draft, sys};
use crate::{Index, Key};

/// The sole right to change a chip folder, until it is dropped.
pub(super) struct Update<'a> {
    folder: &'a ChipFolder,
    options: &'a StoreOptions,
    file: File,
    index: Index,
}

impl<'a> Update<'a> {
    /// Locks the index, after making or mending it if need be.
    pub(super) fn begin(folder: &'a ChipFolder, options: &'a StoreOptions) -> Result<Self> {
        let path = folder.index_path();
        let file = match lock(&path, options.lock_timeout) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                create(folder, options)?;
                lock(&path, options.lock_timeout)
            }
            locked => locked,
        };
        let file = file.at(&path)?;
        if let Ok(index) = read_index(&file).at(&path)? {
            return Ok(Self { folder, options, file, index });
        }
        let mut update = Self { folder, options, file, index: measured_index(folder, options)? };
        update.set_counter(update.index.size_counter())?;
        update.file.set_len(update.index.to_vec().len() as u64).at(&path)?;
        Ok(update)
    }

    pub(super) fn check_version(&self) -> Result<()> {
        match self.index.compiler_version() {
            found if found == self.options.compiler_version => Ok(()),
            found => Err(StoreError::CompilerVersion { path: self.folder.path().into(), found }),
        }
    }

    /// Empties the folder if it belongs to another compiler version.
    pub(super) fn invalidate(&mut self) -> Result<()> {
        if self.check_version().is_ok() {
            return Ok(());
        }
        self.folder.entries()?.try_for_each(|file| self.remove(file?.key))?;
        create_fan_out(self.folder.path());
        self.index = self.index.with_compiler_version(self.options.compiler_version);
        self.set_counter(0)
    }

    /// Gives a finished `draft` of `size` bytes the name `key`, and evicts to make room for it.
    pub(super) fn insert(&mut self, key: Key, draft: TempPath, size: u64) -> Result<()> {
        let path = self.folder.path().join(key.path());
        create_leaf(&path)?;
        let existing = if_present(path.symlink_metadata()).at(&path)?;
        let replaced = existing.filter(|old| old.is_file()).map_or(0, |old| old.len());

        // The limit must be one that the counter can reach.
        let limit = self.index.with_size_counter(self.options.size_limit).size_counter();
        let room = limit.checked_sub(size).ok_or(StoreError::TooLarge { size, limit })?;
        let others = match self.index.size_counter().checked_sub(replaced) {
            Some(others) if others <= room => others,
            _ => self.make_room(key, room, limit)?,
        };

        self.set_counter(others.saturating_add(size.max(replaced)))?;
        draft.persist(&path).map_err(|failure| failure.error).at(&path)?;
        if size < replaced { self.set_counter(others.saturating_add(size)) } else { Ok(()) }
    }

    /// Brings the entries other than `key` within `room`, and returns their size.
    fn make_room(&self, key: Key, room: u64, limit: u64) -> Result<u64> {
        let mut files = self.folder.entries()?.collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.key != key);
        // The counter is only a hint, so the files may fit after all.
        let size = measure(&files).size;
        if size <= room {
            return Ok(size);
        }
        // Freeing a tenth spreads the cost of this listing over a tenth as many puts as there are
        // entries, so the mean cost of a put does not grow with the folder.
        Ok(self.evict(files, room.min(limit.saturating_sub(limit / 10)))?.size)
    }

    /// Removes `damaged`, then evicts down to `max_size`.
    pub(super) fn prune(&mut self, damaged: &[Key], max_size: u64) -> Result<Usage> {
        damaged.iter().try_for_each(|&key| self.remove(key))?;
        let usage = self.evict(self.folder.entries()?.collect::<Result<_>>()?, max_size)?;
        self.set_counter(usage.size)?;
        Ok(usage)
    }

    /// Removes the least recently used of `files` until the rest fit `max_size`.
    fn evict(&self, mut files: Vec<EntryFile>, max_size: u64) -> Result<Usage> {
        files.sort_unstable_by_key(|file| (file.used, file.key));
        let mut size = measure(&files).size;
        let mut files = files.iter();
        while size > max_size
            && let Some(oldest) = files.next()
        {
            self.remove(oldest.key)?;
            size = size.saturating_sub(oldest.size);
        }
        Ok(Usage { entries: files.len(), size })
    }

    /// Removes an entry that a walk has found, and so is not behind a link.
    fn remove(&self, key: Key) -> Result<()> {
        let path = self.folder.path().join(key.path());
        if_present(fs::remove_file(&path)).map(drop).at(&path)
    }

    /// Replaces all of the index with one write of at most 16 bytes, which a crash cannot split.
    ///
    /// Renaming a new file over it would be as atomic, but would leave the lock on the old one.
    fn set_counter(&mut self, size: u64) -> Result<()> {
        self.index = self.index.with_size_counter(size);
        let written = self.file.rewind().and_then(|()| self.index.write_to(&self.file));
        written.at(&self.folder.index_path())
    }
}

/// Polls, since a blocking lock could wait for ever on a stopped process.
fn lock(path: &Path, timeout: Duration) -> io::Result<File> {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
    loop {
        match sys::open_exclusive(path, false) {
            Err(busy) if busy.kind() == io::ErrorKind::WouldBlock && start.elapsed() < timeout => {
                thread::sleep(pause);
                pause = pause.saturating_mul(2).min(Duration::from_millis(4));
            }
            outcome => return outcome,
        }
    }
}

fn measure(files: &[EntryFile]) -> Usage {
    files.iter().fold(Usage::default(), Usage::plus)
}

fn measured_index(folder: &ChipFolder, options: &StoreOptions) -> Result<Index> {
    let index = Index::new(options.format.layout(), options.compiler_version);
    Ok(index.with_size_counter(folder.usage()?.size))
}

/// Makes `folder` a chip folder. Several processes may do so at once.
fn create(folder: &ChipFolder, options: &StoreOptions) -> Result<()> {
    let path = folder.path();
    sys::create_folders(path).at(path)?;
    sys::make_private(path).at(path)?;
    create_fan_out(path);
    let index = measured_index(folder, options)?;
    let draft = draft::write(path, options.sync, |out| index.write_to(out)).at(path)?;
    match draft.persist_noclobber(folder.index_path()).map_err(|failure| failure.error) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        named => named.at(&folder.index_path()),
    }
}

/// Makes all 256 leaf folders, for AMD's runtime cannot store into a missing one.
fn create_fan_out(folder: &Path) {
    for digits in 0..=0xff {
        // The put that needs this leaf will try again, and report the failure.
        let _ = create_leaf(&folder.join(Key(digits << 24).path()));
    }
}

/// Makes the two folders above `entry`. A link is refused: nothing behind it could be evicted.
fn create_leaf(entry: &Path) -> Result<()> {
    for folder in [2, 1].into_iter().filter_map(|up| entry.ancestors().nth(up)) {
        match if_present(folder.symlink_metadata()).at(folder)? {
            None => sys::create_folders(folder).at(folder)?,
            Some(found) if found.is_dir() => {}
            Some(found) => {
                let what = if found.is_symlink() { "link" } else { "file" };
                let reason = format!("a {what} is in the place of a folder of the cache");
                return Err(io::Error::new(io::ErrorKind::NotADirectory, reason)).at(folder);
            }
        }
    }
    Ok(())
}
