//! The cache on disk.

mod draft;
mod error;
mod folder;
mod log;
mod options;
mod sys;
mod update;
mod verify;
mod walk;

use std::fs::Metadata;
use std::ops::Deref;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;
use std::vec::Vec;
use std::{fmt, io};

use offkit_core::wire::Bytes;

pub use self::error::StoreError;
use self::error::{At, Result};
use self::folder::INDEX_PROBE;
pub use self::folder::{ChipFolder, ChipFolders, Usage, default_root};
pub use self::options::StoreOptions;
use self::update::Update;
pub use self::verify::{Finding, FindingKind, Report};
pub use self::walk::{EntryFile, EntryFiles};
use crate::{Entry, EntryWriter, Index, Inputs, Key, Miss};

const INDEX: &str = "cacheDir";
const LOG: &str = "cacheError.log";

/// A hit refreshes its entry's time only this often, so that nearly every hit writes nothing.
const REFRESH_AFTER: Duration = Duration::from_secs(60 * 60);

/// The cache of one chip, opened by [`StoreOptions`] for one compiler version and format.
///
/// Any number of threads and processes may use a folder at once, and any may be killed at any time.
/// Lookups never wait. Which builds are worth caching is for the caller to say.
///
/// ```
/// use amd_kernel_cache::{Inputs, Lookup, Miss, StoreOptions};
///
/// # let scratch = tempfile::tempdir()?;
/// # let root = scratch.path();
/// let store = StoreOptions::new(2415).open(root.join("gfx803"))?;
/// let inputs = Inputs::new(b"-O3", &[b"kernel void k() {}"]);
/// assert!(matches!(store.get(&inputs)?, Lookup::Miss(Miss::Absent)));
///
/// store.put(&inputs, b"machine code")?;
/// assert_eq!(store.get(&inputs)?.into_result()?.binary(), b"machine code");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Store {
    folder: ChipFolder,
    options: StoreOptions,
    writable: bool,
    reader: RwLock<sys::Reader>,
}

/// The answer of [`Store::get`].
#[derive(Debug)]
#[must_use]
pub enum Lookup {
    /// The store has this build.
    Hit(Hit),
    /// It does not, for this reason.
    Miss(Miss),
}

impl Lookup {
    /// The hit, or the reason why there is none.
    pub fn into_result(self) -> Result<Hit, Miss> {
        match self {
            Self::Hit(hit) => Ok(hit),
            Self::Miss(miss) => Err(miss),
        }
    }
}

/// A binary from the store, which it dereferences to.
#[derive(Clone)]
pub struct Hit {
    file: Vec<u8>,
    binary_at: usize,
}

impl Hit {
    /// The binary, at no particular alignment.
    pub fn binary(&self) -> &[u8] {
        self.file.get(self.binary_at..).unwrap_or_default()
    }
}

impl Deref for Hit {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.binary()
    }
}

impl fmt::Debug for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hit").field(&Bytes(self.binary())).finish()
    }
}

impl Store {
    fn new(folder: ChipFolder, options: StoreOptions, writable: bool) -> Result<Self> {
        let reader = RwLock::new(sys::Reader::open(folder.path()).at(folder.path())?);
        Ok(Self { folder, options, writable, reader })
    }

    /// The folder, for listing and checking it.
    pub fn folder(&self) -> &ChipFolder {
        &self.folder
    }

    /// Looks for the binary of `inputs`, comparing them in full with those of the entry.
    ///
    /// A store opened for writing marks the entry as used, and logs collisions and damage.
    pub fn get(&self, inputs: &Inputs<'_>) -> Result<Lookup> {
        let key = self.options.format.key(inputs);
        let reader = self.reader.read().unwrap_or_else(PoisonError::into_inner);
        let read = reader.open_entry(key).and_then(|file| Ok((sys::read(&file)?, file)));
        // Another compiler may have taken the folder over since it was opened. That one changes the
        // index before it stores anything, so the index is read after the entry.
        if let Some(found) = version(&reader).filter(|&v| v != self.options.compiler_version) {
            return Ok(Lookup::Miss(Miss::CompilerVersion(found)));
        }
        let ((bytes, metadata), file) = match read {
            Ok(read) => read,
            Err(error) => return self.unread(key, error).map(|miss| self.missed(miss)),
        };
        let binary_at = match self.binary_offset(&bytes, inputs) {
            Ok(offset) => offset,
            Err(miss) => return Ok(self.missed(miss)),
        };
        if self.writable && is_older_than(&metadata, REFRESH_AFTER) {
            // At worst the entry is evicted early.
            let _ = sys::touch(&file, &self.folder.path().join(key.path()));
        }
        Ok(Lookup::Hit(Hit { file: bytes, binary_at }))
    }

    fn binary_offset(&self, file: &[u8], inputs: &Inputs<'_>) -> Result<usize, Miss> {
        let entry = Entry::parse_as(file, self.options.format.layout())?;
        entry.compare(inputs)?;
        Ok(file.len().saturating_sub(entry.binary().len()))
    }

    /// Sorts the failures to read an entry into misses and errors.
    fn unread(&self, key: Key, error: io::Error) -> Result<Miss> {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(Miss::Absent),
            io::ErrorKind::WouldBlock => Ok(Miss::Busy),
            sys::NOT_A_FILE => Ok(Miss::NotAnEntry),
            _ => Err(error).at(&self.folder.path().join(key.path())),
        }
    }

    fn missed(&self, miss: Miss) -> Lookup {
        if self.writable {
            log::miss(self.folder.path(), miss);
        }
        Lookup::Miss(miss)
    }

    /// Records that `inputs` compile to `binary`, in place of any entry with the same key.
    ///
    /// The entry appears whole or not at all. If it would pass the size limit, the least recently
    /// used entries go first, until a tenth of the limit is free.
    pub fn put(&self, inputs: &Inputs<'_>, binary: &[u8]) -> Result<Key> {
        self.check_writable()?;
        let entry = EntryWriter::new(self.options.format.layout(), *inputs, binary)?;
        let (size, limit) = (entry.size(), self.options.size_limit);
        if size > limit {
            return Err(StoreError::TooLarge { size, limit });
        }
        let key = self.options.format.key(inputs);
        self.store(key, &entry).inspect_err(|error| log::line(self.folder.path(), error))?;
        Ok(key)
    }

    fn store(&self, key: Key, entry: &EntryWriter<'_>) -> Result<()> {
        let path = self.folder.path();
        // The slow part comes before the lock, and a full disk shows before anything is evicted.
        let write = || draft::write(path, self.options.sync, |out| entry.write_to(out)).at(path);
        let draft = match write() {
            // People clear a cache by deleting it, also while it is in use.
            Err(error) if error.is_not_found() => self.update().map(drop).and_then(|()| write()),
            written => written,
        }?;
        self.update()?.insert(key, draft, entry.size())?;
        // For the same reason the reader may hold a folder that is gone, and miss until now.
        let reader = sys::Reader::open(path).at(path)?;
        *self.reader.write().unwrap_or_else(PoisonError::into_inner) = reader;
        Ok(())
    }

    /// Removes damaged and misnamed entries, then the least recently used until the rest fit
    /// `max_size`. Corrects the index's counter, and returns what is left.
    ///
    /// This reads every entry. A store keeps to its size limit without it.
    pub fn prune(&self, max_size: u64) -> Result<Usage> {
        self.check_writable()?;
        let mut damaged = Vec::new();
        for file in self.folder.entries()? {
            let key = file?.key;
            if matches!(self.folder.check_entry(key), Ok(Some(_))) {
                damaged.push(key);
            }
        }
        self.update()?.prune(&damaged, max_size)
    }

    fn check_writable(&self) -> Result<()> {
        if self.writable { Ok(()) } else { Err(StoreError::ReadOnly) }
    }

    fn update(&self) -> Result<Update<'_>> {
        let update = Update::begin(&self.folder, &self.options)?;
        update.check_version()?;
        Ok(update)
    }
}

/// The compiler version that the index has now, if it can be read.
fn version(reader: &sys::Reader) -> Option<u32> {
    let mut buffer = [0; INDEX_PROBE];
    let len = reader.read_index(&mut buffer).ok()?;
    Some(Index::parse(buffer.get(..len)?).ok()?.compiler_version())
}

fn is_older_than(metadata: &Metadata, age: Duration) -> bool {
    metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed >= age))
}
