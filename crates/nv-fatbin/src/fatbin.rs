//! The borrowed view of a fatbin.

use core::iter::FusedIterator;

use offkit_core::wire::{self, Bytes};
use offkit_core::{Error, Length, Result};
use zerocopy::little_endian::{U16, U64};

use crate::Entry;
use crate::layout::{FATBIN_HEADER_LEN, SIGNATURE};

/// A fatbin. It may have no entries.
#[derive(Debug, Clone, Copy)]
pub struct Fatbin<'data> {
    data: Bytes<'data>,
}

impl<'data> Fatbin<'data> {
    /// The first bytes of a fatbin: its magic, version and header size.
    pub const MAGIC: [u8; 8] = SIGNATURE;

    /// Whether `data` starts like a fatbin, of any version.
    pub fn sniff(data: &[u8]) -> bool {
        data.starts_with(&SIGNATURE[..4])
    }

    /// Reads the header of the fatbin at the start of `data`, which may go on behind it.
    pub fn parse(data: &'data [u8]) -> Result<Self> {
        wire::bytes(data, 0, measure(data)?, "the fatbin").map(|data| Self { data: Bytes(data) })
    }

    /// Like [`parse`](Self::parse), but accepts a fatbin that is cut short, to save its whole entries.
    pub fn parse_partial(data: &'data [u8]) -> Result<Self> {
        Ok(Self { data: Bytes(wire::head(data, measure(data)?)) })
    }

    /// What `prefix` tells about the length of the fatbin that it starts.
    pub fn total_len(prefix: &[u8]) -> Result<Length> {
        Length::from_measure(prefix, measure(prefix))
    }

    /// Its bytes, header included.
    pub fn as_bytes(&self) -> &'data [u8] {
        self.data.0
    }

    /// Its entries, in file order. Each locates the next, so the first error ends the walk.
    pub fn entries(&self) -> Entries<'data> {
        Entries { data: self.data, next: FATBIN_HEADER_LEN }
    }
}

fn measure(data: &[u8]) -> Result<u64> {
    const WHAT: &str = "the fatbin's header";
    wire::expect_magic(data, &SIGNATURE[..4], "a fatbin")?;
    let [_, size] = wire::record::<[U64; 2]>(data, 0, WHAT)?;
    match wire::record::<[U16; 2]>(data, 4, WHAT)?.map(U16::get) {
        [1, 16] => Ok(size.get().saturating_add(FATBIN_HEADER_LEN)),
        [1, _] => Err(Error::malformed(6, "a fatbin header size of 16")),
        [version, _] => Err(Error::unsupported(4, "fatbin version", Some(version.into()))),
    }
}

/// The iterator of [`Fatbin::entries`].
#[derive(Debug, Clone)]
pub struct Entries<'data> {
    data: Bytes<'data>,
    next: u64,
}

impl<'data> Iterator for Entries<'data> {
    type Item = Result<Entry<'data>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.next >= self.data.0.len() as u64 {
            return None;
        }
        let entry = Entry::parse(self.data.0, self.next);
        self.next =
            entry.map_or(u64::MAX, |entry| self.next.saturating_add(entry.as_bytes().len() as u64));
        Some(entry)
    }
}

impl FusedIterator for Entries<'_> {}
