//! Reading in order.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::iter::FusedIterator;
use std::ops::Range;

use crate::cache::at_most;
use crate::file::copy;
use crate::page::Intent;
use crate::{Bytes, PagedFile};

/// The iterator of [`PagedFile::chunks`]. It ends after its first error.
#[derive(Debug, Clone)]
pub struct Chunks<'file> {
    file: &'file PagedFile,
    range: Range<u64>,
}

impl<'file> Chunks<'file> {
    pub(crate) fn new(file: &'file PagedFile, range: Range<u64>) -> Self {
        Self { file, range }
    }
}

impl<'file> Iterator for Chunks<'file> {
    type Item = io::Result<Bytes<'file>>;

    fn next(&mut self) -> Option<Self::Item> {
        let Range { start, end } = self.range;
        let len = end.checked_sub(start).filter(|&len| len > 0)?;
        let chunk = (self.file.check(start, len))
            .and_then(|()| self.file.chunk(start, at_most(usize::MAX, len), Intent::Scan));
        self.range.start = chunk.as_ref().map_or(end, |chunk| start + chunk.len() as u64);
        Some(chunk)
    }
}

impl FusedIterator for Chunks<'_> {}

/// A [`Read`], [`BufRead`] and [`Seek`] view of a [`PagedFile`], which holds on to one page.
///
/// As with [`std::fs::File`], it may seek past the end, where reads return no bytes.
#[derive(Debug, Clone)]
pub struct Cursor<'file> {
    file: &'file PagedFile,
    chunk: Bytes<'file>,
    /// Where `chunk` starts in the file.
    start: u64,
    /// How much of `chunk` has been read.
    consumed: usize,
    /// A cursor that has just jumped is taken to be scanning once it has read on for a while.
    intent: Intent,
}

impl<'file> Cursor<'file> {
    pub(crate) fn new(file: &'file PagedFile) -> Self {
        Self { file, chunk: Bytes::EMPTY, start: 0, consumed: 0, intent: Intent::Scan }
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> u64 {
        self.start + self.consumed as u64
    }

    /// Moves to `position`.
    pub fn set_position(&mut self, position: u64) {
        match position.checked_sub(self.start).map(usize::try_from) {
            Some(Ok(consumed)) if consumed <= self.chunk.len() => self.consumed = consumed,
            _ => *self = Self { start: position, intent: Intent::LookUp, ..Self::new(self.file) },
        }
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        let (start, intent) = (self.position(), self.intent);
        // Letting go of the old page first allows it to make room for the new one.
        *self = Self { start, ..Self::new(self.file) };
        self.chunk = self.file.chunk(start, intent.max_len(), intent)?;
        Ok(())
    }
}

impl BufRead for Cursor<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.chunk.len() {
            self.refill()?;
        }
        Ok(&self.chunk[self.consumed..])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.consumed += amount.min(self.chunk.len() - self.consumed);
    }
}

impl Read for Cursor<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let copied = copy(self.fill_buf()?, buffer);
        self.consumed += copied;
        Ok(copied)
    }

    /// Leaves the position alone if it fails.
    #[inline]
    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        if let Some(bytes) = self.fill_buf()?.get(..buffer.len()) {
            buffer.copy_from_slice(bytes);
            self.consumed += buffer.len();
            return Ok(());
        }
        let start = self.position();
        *self = Self { start, ..Self::new(self.file) };
        self.file.read_exact_at(start, buffer)?;
        self.start += buffer.len() as u64;
        Ok(())
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(delta) => self.file.len().checked_add_signed(delta),
            SeekFrom::Current(delta) => self.position().checked_add_signed(delta),
        };
        let position = position.ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, "seek to a negative or overflowing offset")
        })?;
        self.set_position(position);
        Ok(position)
    }
}
