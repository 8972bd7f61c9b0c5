//! Finding chip folders and looking into them.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::vec::Vec;
use std::{format, vec};

use super::error::{At, Result, StoreError, if_present};
use super::walk::{EntryFile, EntryFiles, Item, Walk, sorted_children};
use super::{INDEX, sys};
use crate::{Entry, Format, Index, Key};

/// One byte more than the longest index, so that a longer file is seen to be one.
pub(super) const INDEX_PROBE: usize = 17;

/// The folder in which AMD's runtime keeps a folder for each chip, if the user has a home.
///
/// It is `.AMD/CLCache` in the home folder of the password database, whatever `$HOME` says, and on
/// Windows `AMD\CLCache` in the local application data. `suffix` ends the name: v0 has none, and v1
/// has `_rocm`, `_pal` or `_null_pal`.
pub fn default_root(suffix: &str) -> Option<PathBuf> {
    Some(sys::vendor_folder()?.join(format!("CLCache{suffix}")))
}

/// The cache of one chip, whatever its format and version. No method changes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChipFolder {
    path: PathBuf,
}

/// How much a [`ChipFolder`] holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of entry files.
    pub entries: usize,
    /// The sum of their sizes.
    pub size: u64,
}

impl Usage {
    pub(super) fn plus(self, file: &EntryFile) -> Self {
        Self { entries: self.entries.saturating_add(1), size: self.size.saturating_add(file.size) }
    }
}

impl ChipFolder {
    /// The chip folder at `path`, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Whether `path` is a chip folder: it has an entry, or an index and something to show that
    /// this is not just any file named `cacheDir`.
    ///
    /// For most other folders this costs one `stat` and one listing.
    pub fn sniff(path: impl AsRef<Path>) -> bool {
        let folder = Self::new(path.as_ref());
        let index = folder.index_path().symlink_metadata().ok().filter(Metadata::is_file);
        if index.is_some() && ["0/0", "f/f"].iter().all(|leaf| folder.path.join(leaf).is_dir()) {
            return true;
        }
        let mut has_strays = false;
        for item in Walk::new(&folder.path).into_iter().flatten().flatten() {
            match item {
                Item::Entry(file) if index.is_some() || folder.has_magic(file.key) => return true,
                Item::Stray(_) => has_strays = true,
                Item::Entry(_) | Item::Draft(_) => {}
            }
        }
        !has_strays && index.is_some_and(|index| index.len() < INDEX_PROBE as u64)
    }

    fn has_magic(&self, key: Key) -> bool {
        let mut magic = [0; 4];
        let opened = sys::open_unlocked(&self.path.join(key.path()));
        opened.and_then(|mut file| file.read_exact(&mut magic)).is_ok() && Entry::sniff(&magic)
    }

    /// Fails if the folder holds other things and no cache, so that none of them is changed.
    pub(super) fn check_adoptable(&self) -> Result<()> {
        let is_stray = |item| matches!(item, Ok(Item::Stray(_)));
        let is_vacant = || {
            self.index_path().symlink_metadata().is_err()
                && !Walk::new(&self.path).into_iter().flatten().any(is_stray)
        };
        // In this order, a folder that another process is setting up passes one test or the other.
        if is_vacant() || Self::sniff(&self.path) {
            return Ok(());
        }
        Err(StoreError::NotACache(self.path.clone()))
    }

    /// The chip folders at or below `path`, in order of name. Links below it are not followed.
    pub fn find(path: impl Into<PathBuf>) -> ChipFolders {
        ChipFolders { pending: vec![path.into()] }
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn index_path(&self) -> PathBuf {
        self.path.join(INDEX)
    }

    /// Reads the index.
    pub fn index(&self) -> Result<Index> {
        let path = self.index_path();
        let parsed = sys::open_unlocked(&path).and_then(|file| read_index(&file)).at(&path)?;
        parsed.map_err(|error| StoreError::Damaged { path, error })
    }

    /// Lists the entry files without reading them.
    pub fn entries(&self) -> Result<EntryFiles> {
        Walk::new(&self.path).map(EntryFiles)
    }

    /// Measures the entry files.
    pub fn usage(&self) -> Result<Usage> {
        self.entries()?.try_fold(Usage::default(), |usage, file| Ok(usage.plus(&file?)))
    }

    /// The bytes of the file named `key`, for [`Entry::parse`], or `None` if there is none.
    pub fn read(&self, key: Key) -> Result<Option<Vec<u8>>> {
        let path = self.path.join(key.path());
        let read = sys::open_shared(&path).and_then(|file| sys::read(&file));
        Ok(if_present(read).at(&path)?.map(|(bytes, _)| bytes))
    }

    /// The format of each sound entry, read as the iterator advances.
    ///
    /// They need not agree: 32-bit and 64-bit programs share a folder.
    pub fn formats(&self) -> Result<impl Iterator<Item = Format> + use<'_>> {
        Ok(self.entries()?.flatten().filter_map(|file| {
            let bytes = self.read(file.key).ok()??;
            let entry = Entry::parse(&bytes).ok()?;
            let mut hashes = entry.hashes_for(file.key);
            // Where the inputs cancel out, every hash gives the key 0.
            let hash = hashes.next().filter(|_| hashes.next().is_none())?;
            Some(Format::new(entry.layout().generation, hash))
        }))
    }
}

pub(super) fn read_index(file: &File) -> io::Result<crate::Result<Index>> {
    let mut bytes = Vec::with_capacity(INDEX_PROBE);
    file.take(INDEX_PROBE as u64).read_to_end(&mut bytes)?;
    Ok(Index::parse(&bytes))
}

/// The iterator of [`ChipFolder::find`].
///
/// A folder that cannot be read yields an error, and the others follow.
#[derive(Debug)]
pub struct ChipFolders {
    pending: Vec<PathBuf>,
}

impl Iterator for ChipFolders {
    type Item = Result<ChipFolder>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let path = self.pending.pop()?;
            if ChipFolder::sniff(&path) {
                return Some(Ok(ChipFolder { path }));
            }
            let mut children = match sorted_children(&path).at(&path) {
                Ok(children) => children,
                Err(error) => return Some(Err(error)),
            };
            children.retain(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
            self.pending.extend(children.iter().rev().map(|child| child.path()));
        }
    }
}
