//! The bytes of an input file.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use memmap2::Mmap;

/// Below this size, copying a file is cheaper than mapping it.
const SMALLEST_MAPPED: u64 = 256 << 10;

/// The bytes of a file, mapped if it is large.
///
/// If another process truncates a mapped file, touching the lost pages raises `SIGBUS`.
pub struct InputFile(Backing);

enum Backing {
    Mapped(Mmap),
    Copied(Vec<u8>),
}

impl InputFile {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::spool(io::stdin().lock());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() >= SMALLEST_MAPPED {
            Self::map(&file)
        } else {
            Self::spool(file)
        }
    }

    /// Reads a stream to its end. A long one goes to an unnamed temporary file, not to memory.
    pub(crate) fn spool(mut stream: impl Read) -> io::Result<Self> {
        const CHUNK: u64 = 1 << 20;
        let mut chunk = Vec::new();
        if stream.by_ref().take(CHUNK).read_to_end(&mut chunk)? < CHUNK as usize {
            return Ok(Self(Backing::Copied(chunk)));
        }
        let mut file = tempfile::tempfile()?;
        while !chunk.is_empty() {
            io::Write::write_all(&mut file, &chunk)?;
            chunk.clear();
            stream.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
        }
        Self::map(&file)
    }

    #[allow(unsafe_code)]
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only and this process never writes to its inputs. That no
        // other process does so is the documented condition of this type.
        unsafe { Mmap::map(file) }.map(|map| Self(Backing::Mapped(map)))
    }

    /// Drops the pages under `part` from resident memory. Touching them again reads them back.
    ///
    /// Bytes that are not a part of this file are left alone.
    #[allow(unsafe_code)]
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, part: &[u8]) {
        #[cfg(unix)]
        if let Backing::Mapped(map) = &self.0
            && map.as_ptr_range().contains(&part.as_ptr())
        {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: in a shared, read-only file mapping the dropped pages come back unchanged.
            // A failure only means that they stay resident.
            let _ = unsafe { map.unchecked_advise_range(advice, offset, part.len()) };
        }
    }
}

impl Deref for InputFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Backing::Mapped(map) => map,
            Backing::Copied(bytes) => bytes,
        }
    }
}

impl std::fmt::Debug for InputFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "InputFile({} bytes)", self.len())
    }
}
