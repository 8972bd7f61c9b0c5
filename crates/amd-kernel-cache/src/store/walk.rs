//! Telling what in a chip folder belongs to the cache. Nothing else decides what may be removed.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::vec::Vec;

use super::error::{At, Result, if_present};
use super::{INDEX, LOG, draft};
use crate::Key;
use crate::key::parse_hex;

/// A regular file with the name of an entry. Its contents may be anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryFile {
    /// The key that its path spells.
    pub key: Key,
    /// Its size in bytes.
    pub size: u64,
    /// When it was stored or, to within an hour, last hit in a store opened for writing.
    pub used: SystemTime,
}

#[derive(Debug)]
pub(super) enum Item {
    Entry(EntryFile),
    /// A file that a writer has not renamed into place, or not yet.
    Draft(PathBuf),
    /// Anything foreign, and every link.
    Stray(PathBuf),
}

/// The contents of a chip folder in order of name, less its index, log and fan-out folders.
#[derive(Debug)]
pub(super) struct Walk {
    pending: Vec<Pending>,
}

#[derive(Debug)]
struct Pending {
    child: DirEntry,
    /// How many fan-out folders lie above it, and the digits that they spell.
    depth: u8,
    digits: u32,
}

impl Walk {
    pub(super) fn new(folder: &Path) -> Result<Self> {
        let mut walk = Self { pending: Vec::new() };
        walk.enter(folder, 0, 0).at(folder)?;
        Ok(walk)
    }

    fn enter(&mut self, folder: &Path, depth: u8, digits: u32) -> io::Result<()> {
        let children = sorted_children(folder)?.into_iter().rev();
        self.pending.extend(children.map(|child| Pending { child, depth, digits }));
        Ok(())
    }

    fn visit(&mut self, pending: &Pending) -> io::Result<Option<Item>> {
        let &Pending { ref child, depth, digits } = pending;
        let (name, kind) = (child.file_name(), child.file_type()?);
        let name = name.to_str().unwrap_or_default();
        if let (0 | 1, true, Some(digit)) = (depth, kind.is_dir(), parse_hex(name, 1)) {
            self.enter(&child.path(), depth.saturating_add(1), (digits << 4) | digit)?;
            return Ok(None);
        }
        Ok(match (depth, kind.is_file(), parse_hex(name, 6)) {
            (2, true, Some(rest)) => {
                let (key, metadata) = (Key((digits << 24) | rest), child.metadata()?);
                let used = metadata.modified()?;
                Some(Item::Entry(EntryFile { key, size: metadata.len(), used }))
            }
            (0, true, _) if name == INDEX || name == LOG => None,
            (0, ..) if draft::is_draft(child) => Some(Item::Draft(child.path())),
            _ => Some(Item::Stray(child.path())),
        })
    }
}

impl Iterator for Walk {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let pending = self.pending.pop()?;
            match if_present(self.visit(&pending)).map(Option::flatten) {
                Ok(None) => {}
                Ok(Some(item)) => return Some(Ok(item)),
                Err(error) => return Some(Err(error).at(&pending.child.path())),
            }
        }
    }
}

/// The entry files of a [`ChipFolder`](super::ChipFolder), in order of key.
///
/// A folder that cannot be read yields an error, and the others follow.
#[derive(Debug)]
pub struct EntryFiles(pub(super) Walk);

impl Iterator for EntryFiles {
    type Item = Result<EntryFile>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.find_map(|item| match item {
            Ok(Item::Entry(file)) => Some(Ok(file)),
            Ok(Item::Draft(_) | Item::Stray(_)) => None,
            Err(error) => Some(Err(error)),
        })
    }
}

pub(super) fn sorted_children(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let mut children = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    children.sort_by_cached_key(DirEntry::file_name);
    Ok(children)
}
