//! Bringing a part of a file into memory: all that touches the operating system.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::{Mmap, MmapOptions};

use crate::Access;

/// What a reader is about to do with a page.
///
/// On a fault the system reads ahead, by up to megabytes. A scan lives on that, while scattered
/// look-ups in a huge file would spend nearly all their time on bytes that nobody wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    LookUp,
    Scan,
}

impl Intent {
    pub(crate) fn of_len(len: usize) -> Self {
        if len <= Self::LookUp.max_len() { Self::LookUp } else { Self::Scan }
    }

    /// The most bytes that are read with this intent.
    pub(crate) fn max_len(self) -> usize {
        match self {
            Self::LookUp => 16 << 10,
            Self::Scan => usize::MAX,
        }
    }
}

pub(crate) enum Page {
    Mapped { map: Mmap, reads_ahead: AtomicBool },
    Copied(Vec<u8>),
}

impl Page {
    /// Turns read-ahead back on once a page that was loaded for a look-up is scanned.
    #[inline]
    pub(crate) fn prepare(&self, intent: Intent) {
        if let (Self::Mapped { map, reads_ahead }, Intent::Scan) = (self, intent)
            && !reads_ahead.load(Relaxed)
        {
            reads_ahead.store(true, Relaxed);
            advise(map, intent);
        }
    }
}

impl Deref for Page {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped { map, .. } => map,
            Self::Copied(bytes) => bytes,
        }
    }
}

/// The file that pages come from.
pub(crate) struct Source {
    file: File,
    access: Access,
    /// Without positioned reads, threads take turns with the file's one position.
    #[cfg(not(unix))]
    position: std::sync::Mutex<()>,
}

impl Source {
    pub(crate) fn new(file: File, access: Access) -> Self {
        Self {
            file,
            access,
            #[cfg(not(unix))]
            position: Default::default(),
        }
    }

    pub(crate) fn load(&self, offset: u64, len: usize, intent: Intent) -> io::Result<Page> {
        let page = match self.access {
            Access::Map => map(&self.file, offset, len).map(|map| {
                if intent == Intent::LookUp {
                    advise(&map, intent);
                }
                Page::Mapped { map, reads_ahead: AtomicBool::new(intent == Intent::Scan) }
            }),
            Access::Read => zeroed(len).and_then(|mut bytes| {
                self.read_exact_at(offset, &mut bytes)?;
                Ok(Page::Copied(bytes))
            }),
        };
        page.map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::UnexpectedEof => "the file has shrunk since it was opened".into(),
                _ => error.to_string(),
            };
            let message = format!("cannot load {len} bytes at offset {offset:#x}: {cause}");
            io::Error::new(error.kind(), message)
        })
    }

    #[cfg(unix)]
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, buffer, offset)
    }

    #[cfg(not(unix))]
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        use std::io::{Read, Seek};

        let _turn = self.position.lock();
        (&self.file).seek(io::SeekFrom::Start(offset))?;
        (&self.file).read_exact(buffer)
    }
}

#[allow(unsafe_code)]
pub(crate) fn map(file: &File, offset: u64, len: usize) -> io::Result<Mmap> {
    // SAFETY: the mapping is read-only and callers keep it within the file's length. That nobody
    // changes the file meanwhile is the documented condition of `Access::Map`.
    unsafe { MmapOptions::new().offset(offset).len(len).map(file) }
}

#[cfg(unix)]
fn advise(map: &Mmap, intent: Intent) {
    // Advice that is refused costs only speed.
    let _ = map.advise(match intent {
        Intent::LookUp => memmap2::Advice::Random,
        Intent::Scan => memmap2::Advice::Normal,
    });
}

#[cfg(not(unix))]
fn advise(_: &Mmap, _: Intent) {}

/// A buffer of `len` bytes, or an error where `vec!` would abort.
pub(crate) fn zeroed(len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}
