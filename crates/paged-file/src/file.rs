//! Reading at any offset.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use memmap2::{Mmap, MmapMut};

use crate::bytes::Held;
use crate::cache::{Cache, at_most};
use crate::page::{self, Intent};
use crate::{Bytes, Chunks, Cursor, Integer, Options};

/// A read-only file, of which no more than a budget is in memory at a time.
///
/// Every read takes `&self`, so threads can share one file. A read fails with
/// [`io::ErrorKind::UnexpectedEof`] if it passes the end, and with the system's error if a page
/// cannot be loaded.
pub struct PagedFile {
    pub(crate) len: u64,
    pub(crate) budget: u64,
    pub(crate) pages: Pages,
}

pub(crate) enum Pages {
    Whole(Mmap),
    Cached(Box<Cache>),
}

impl PagedFile {
    /// Opens `path` with the default [`Options`].
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Options::new().open(path)
    }

    /// Copies `bytes` into a one-page file that exists only in memory.
    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        let len = bytes.len() as u64;
        Ok(Self { len, budget: len, pages: Pages::Whole(map.make_read_only()?) })
    }

    /// The length that the file had when it was opened.
    #[inline]
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether the file has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of every page but the last. A mapped file that fits its budget is one page.
    pub fn page_size(&self) -> usize {
        match &self.pages {
            Pages::Whole(map) => map.len().max(1),
            Pages::Cached(cache) => cache.page_size(),
        }
    }

    /// The [budget](Options::budget) in bytes.
    pub fn budget(&self) -> u64 {
        self.budget
    }

    /// How many bytes are mapped or buffered now.
    pub fn resident(&self) -> u64 {
        match &self.pages {
            Pages::Whole(_) => self.len,
            Pages::Cached(cache) => cache.resident(),
        }
    }

    /// The big-endian integer at `offset`.
    #[inline]
    pub fn read_be<T: Integer>(&self, offset: u64) -> io::Result<T> {
        self.array(offset).map(T::from_be)
    }

    /// The little-endian integer at `offset`.
    #[inline]
    pub fn read_le<T: Integer>(&self, offset: u64) -> io::Result<T> {
        self.array(offset).map(T::from_le)
    }

    /// Fills `buffer` with the bytes at `offset`.
    #[inline]
    pub fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self.mapped_whole(offset, buffer.len()) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            None => self.copy_from_pages(offset, buffer)?,
        }
        Ok(())
    }

    /// The `len` bytes at `offset`: borrowed if they lie within a page, and copied if not.
    ///
    /// A copy is the caller's memory, outside the budget. For a long range use [`Self::chunks`].
    pub fn bytes(&self, offset: u64, len: usize) -> io::Result<Bytes<'_>> {
        self.check(offset, len as u64)?;
        let first = self.chunk(offset, len, Intent::of_len(len))?;
        if first.len() == len {
            return Ok(first);
        }
        let mut copy = page::zeroed(len)?;
        let (head, rest) = copy.split_at_mut(first.len());
        head.copy_from_slice(&first);
        drop(first);
        self.copy_from_pages(offset + head.len() as u64, rest)?;
        Ok(Bytes(Held::Copied(copy)))
    }

    /// The bytes of `range`, borrowed a page at a time. A range that runs backwards is empty.
    pub fn chunks(&self, range: Range<u64>) -> Chunks<'_> {
        Chunks::new(self, range)
    }

    /// A reader with a position of its own, which starts at 0.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self)
    }

    /// Borrows from `offset` to the end of its page, but no more than `max_len` bytes.
    pub(crate) fn chunk(
        &self,
        offset: u64,
        max_len: usize,
        intent: Intent,
    ) -> io::Result<Bytes<'_>> {
        let len = at_most(max_len, self.len.saturating_sub(offset));
        match &self.pages {
            Pages::Cached(cache) if len > 0 => cache.with_page(offset, intent, |page, start| {
                Bytes(Held::Page(Arc::clone(page), start..start + len.min(page.len() - start)))
            }),
            _ => Ok(Bytes(Held::Slice(self.mapped_whole(offset, len).unwrap_or_default()))),
        }
    }

    pub(crate) fn check(&self, offset: u64, len: u64) -> io::Result<()> {
        if offset.checked_add(len).is_some_and(|end| end <= self.len) {
            return Ok(());
        }
        let message = format!(
            "{len} bytes at offset {offset:#x} pass the end of the file, which has {} bytes",
            self.len
        );
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, message))
    }

    /// The fast path: `None` if the file is paged or the range is not in it.
    #[inline]
    fn mapped_whole(&self, offset: u64, len: usize) -> Option<&[u8]> {
        let Pages::Whole(map) = &self.pages else { return None };
        let start = usize::try_from(offset).ok()?;
        map.get(start..start.checked_add(len)?)
    }

    #[inline]
    fn array<A>(&self, offset: u64) -> io::Result<A>
    where
        A: AsMut<[u8]> + Default + for<'a> TryFrom<&'a [u8]>,
    {
        if let Some(Ok(array)) = self.mapped_whole(offset, size_of::<A>()).map(A::try_from) {
            return Ok(array);
        }
        let mut array = A::default();
        self.copy_from_pages(offset, array.as_mut())?;
        Ok(array)
    }

    fn copy_from_pages(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        self.check(offset, buffer.len() as u64)?;
        let intent = Intent::of_len(buffer.len());
        while !buffer.is_empty() {
            let copied = match (&self.pages, intent) {
                // Copying a few bytes under the lock spares a write to the page's shared count.
                (Pages::Cached(cache), Intent::LookUp) => {
                    cache.with_page(offset, intent, |page, start| copy(&page[start..], buffer))?
                }
                _ => copy(&self.chunk(offset, buffer.len(), intent)?, buffer),
            };
            buffer = &mut buffer[copied..];
            offset += copied as u64;
        }
        Ok(())
    }
}

/// Copies as much as both sides have room for, and returns how much that is.
#[inline]
pub(crate) fn copy(from: &[u8], to: &mut [u8]) -> usize {
    let len = from.len().min(to.len());
    to[..len].copy_from_slice(&from[..len]);
    len
}

impl fmt::Debug for PagedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PagedFile")
            .field("len", &self.len)
            .field("page_size", &self.page_size())
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
