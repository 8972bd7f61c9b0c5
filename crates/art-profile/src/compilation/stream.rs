//! Reading and writing a run of fields, and the zlib streams that hold them.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use byteorder::{ByteOrder, LittleEndian};
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::{DecompressError, TINFLStatus, decompress_to_vec_zlib_with_limit};
use offkit_core::wire;

use super::{Key, Version};
use crate::{Error, Limits, Result, WriteError};

/// The most inflated bytes that any ART reads.
pub(crate) const MAX_SIZE: u64 = 100_000_000;
/// The most methods, classes and caches: one bit of a bitmap takes several bytes once it is read.
const MAX_ITEMS: u64 = 1 << 24;
/// How many indexes fit in 16 bits.
pub(super) const INDEX_COUNT: u32 = 1 << 16;

/// What is left of the limits while one profile is read.
pub(super) struct Budget {
    max_size: u64,
    size: u64,
    items: u64,
}

impl Budget {
    pub(super) fn new(limits: Limits) -> Self {
        Self { max_size: limits.max_expanded.min(MAX_SIZE), size: 0, items: 0 }
    }

    pub(super) fn spend_bytes(&mut self, at: u64, size: u64) -> Result<()> {
        self.size = self.size.saturating_add(size);
        let over = Error::limit_exceeded(at, "the profile's expanded size", self.max_size);
        if self.size > self.max_size { Err(over) } else { Ok(()) }
    }

    pub(super) fn spend_items(&mut self, at: u64, count: usize) -> Result<()> {
        self.items = self.items.saturating_add(count as u64);
        let over = Error::limit_exceeded(at, "the count of methods, classes and caches", MAX_ITEMS);
        if self.items > MAX_ITEMS { Err(over) } else { Ok(()) }
    }
}

/// How a list stores its ascending indexes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coding {
    Absolute,
    /// Each as the step from the one before.
    Deltas,
    /// The same, and no index may repeat.
    DistinctDeltas,
}

/// A position in some bytes.
pub(super) struct Reader<'a> {
    data: &'a [u8],
    at: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(data: &'a [u8]) -> Self {
        Self { data, at: 0 }
    }

    pub(super) fn offset(&self) -> u64 {
        self.at
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        wire::tail(self.data, self.at)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest().is_empty()
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(Error::malformed(self.at, "no more bytes")) }
    }

    pub(super) fn bytes(&mut self, len: u64, what: &'static str) -> Result<&'a [u8]> {
        let bytes = wire::bytes(self.data, self.at, len, what)?;
        self.at = self.at.saturating_add(len);
        Ok(bytes)
    }

    /// A reader of the next `len` bytes, which this one skips.
    pub(super) fn part(&mut self, len: u32, what: &'static str) -> Result<Self> {
        let at = self.at;
        self.bytes(len.into(), what)?;
        Ok(Self { data: wire::head(self.data, self.at), at })
    }

    /// A reader of the `len` bytes at `offset`.
    pub(super) fn part_at(&self, offset: u32, len: u32, what: &'static str) -> Result<Self> {
        Self { data: self.data, at: offset.into() }.part(len, what)
    }

    pub(super) fn u8(&mut self, what: &'static str) -> Result<u8> {
        Ok(self.bytes(1, what)?.first().copied().unwrap_or_default())
    }

    pub(super) fn u16(&mut self, what: &'static str) -> Result<u16> {
        self.bytes(2, what).map(LittleEndian::read_u16)
    }

    pub(super) fn u32(&mut self, what: &'static str) -> Result<u32> {
        self.bytes(4, what).map(LittleEndian::read_u32)
    }

    /// A count or position of DEX files, whose width depends on the version.
    pub(super) fn position(&mut self, version: Version, what: &'static str) -> Result<u16> {
        if version.has_narrow_positions() { self.u8(what).map(u16::from) } else { self.u16(what) }
    }

    /// The number of methods or types in a DEX file.
    pub(super) fn id_count(&mut self, what: &'static str) -> Result<u32> {
        let at = self.at;
        match self.u32(what)? {
            count @ ..=INDEX_COUNT => Ok(count),
            _ => Err(Error::malformed(at, "a DEX file with at most 65536 methods and types")),
        }
    }

    pub(super) fn key(&mut self, len: u16) -> Result<&'a [u8]> {
        let invalid = Error::malformed(self.at, "a key of 1 to 1024 bytes without a NUL");
        Some(self.bytes(len.into(), "a key")?).filter(|key| Key::is_valid(key)).ok_or(invalid)
    }

    /// The index below `bound` that follows `previous` in a list.
    pub(super) fn index(
        &mut self,
        previous: Option<u16>,
        coding: Coding,
        bound: u32,
    ) -> Result<u16> {
        let at = self.at;
        let index = match (self.u16("an index")?, previous) {
            (0, Some(_)) if coding == Coding::DistinctDeltas => {
                return Err(Error::malformed(at, "indexes that do not repeat"));
            }
            (step, Some(previous)) if coding != Coding::Absolute => previous.checked_add(step),
            (index, _) => Some(index),
        };
        let index = index.filter(|&index| u32::from(index) < bound);
        index.ok_or(Error::malformed(at, "an index within its DEX file"))
    }

    pub(super) fn indexes(
        &mut self,
        count: u16,
        coding: Coding,
        bound: u32,
    ) -> Result<BTreeSet<u16>> {
        let mut previous = None;
        (0..count).map(|_| Ok(*previous.insert(self.index(previous, coding, bound)?))).collect()
    }

    /// Has `parse` read the rest, which is a zlib stream of `size` inflated bytes.
    pub(super) fn inflate<T>(
        self,
        size: u32,
        budget: &mut Budget,
        parse: impl FnOnce(Reader<'_>, &mut Budget) -> Result<T>,
    ) -> Result<T> {
        budget.spend_bytes(self.at, size.into())?;
        let inflated = inflate(self.rest(), size.into(), decompress_to_vec_zlib_with_limit);
        let parsed = inflated.and_then(|bytes| parse(Reader::new(&bytes), budget));
        parsed.map_err(|error| error.with_offset(self.at))
    }

    /// Has `parse` read the two sizes and the zlib stream that end a file.
    pub(super) fn inflate_last<T>(
        mut self,
        budget: &mut Budget,
        parse: impl FnOnce(&mut Reader<'_>, &mut Budget) -> Result<T>,
    ) -> Result<T> {
        let (size, stored_size) = (self.u32("the inflated size")?, self.u32("the stored size")?);
        let stream = self.part(stored_size, "the compressed data")?;
        self.expect_end()?;
        stream.inflate(size, budget, |mut reader, budget| {
            let value = parse(&mut reader, budget)?;
            reader.expect_end().map(|()| value)
        })
    }
}

/// Expands `stream` to exactly `size` bytes. The buffer grows with the output, not with `size`.
pub(crate) fn inflate(
    stream: &[u8],
    size: u64,
    decoder: fn(&[u8], usize) -> Result<Vec<u8>, DecompressError>,
) -> Result<Vec<u8>> {
    match decoder(stream, usize::try_from(size).unwrap_or(usize::MAX).saturating_add(1)) {
        Ok(bytes) if bytes.len() as u64 == size => Ok(bytes),
        Ok(bytes) => Err(Error::mismatch(0, "the inflated size", size, bytes.len() as u64)),
        Err(error) if error.status == TINFLStatus::HasMoreOutput => {
            Err(Error::malformed(0, "compressed data that inflates to its declared size"))
        }
        Err(_) => Err(Error::malformed(0, "intact compressed data")),
    }
}

/// Bytes that are being put together.
#[derive(Default)]
pub(super) struct Writer(pub(super) Vec<u8>);

impl Writer {
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<(), WriteError> {
        self.0.extend_from_slice(bytes);
        check_size(self.0.len())
    }

    pub(super) fn u8(&mut self, value: u8) {
        self.0.push(value);
    }

    pub(super) fn u16(&mut self, value: u16) {
        self.0.extend(value.to_le_bytes());
    }

    pub(super) fn u32(&mut self, value: u32) {
        self.0.extend(value.to_le_bytes());
    }

    pub(super) fn count16(&mut self, count: usize, what: &str) -> Result<(), WriteError> {
        narrow(count, what).map(|count| self.u16(count))
    }

    pub(super) fn size32(&mut self, size: usize) -> Result<(), WriteError> {
        narrow(size, "bytes").map(|size| self.u32(size))
    }

    /// A 16-bit length and that many bytes.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Result<(), WriteError> {
        self.count16(bytes.len(), "bytes in a name")?;
        self.bytes(bytes)
    }

    pub(super) fn position(&mut self, version: Version, position: usize) -> Result<(), WriteError> {
        if version.has_narrow_positions() {
            narrow(position, "DEX files").map(|position| self.u8(position))
        } else {
            self.count16(position, "DEX files")
        }
    }

    /// Ascending indexes, each as the step from the one before.
    pub(super) fn deltas(&mut self, indexes: impl IntoIterator<Item = u16>) {
        let mut previous = 0;
        for index in indexes {
            self.u16(index.saturating_sub(previous));
            previous = index;
        }
    }

    /// A whole file: the header, the count of DEX files, two sizes, and these bytes deflated.
    pub(super) fn into_file(
        self,
        version: Version,
        dex_count: usize,
    ) -> Result<Vec<u8>, WriteError> {
        check_size(self.0.len())?;
        let stream = deflate(&self.0);
        let mut file = Self(version.header());
        file.position(version, dex_count)?;
        file.size32(self.0.len())?;
        file.size32(stream.len())?;
        file.0.extend(stream);
        Ok(file.0)
    }
}

pub(super) fn deflate(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec_zlib(bytes, 6)
}

pub(super) fn check_size(size: usize) -> Result<(), WriteError> {
    if size as u64 > MAX_SIZE {
        return Err(WriteError(format!("ART reads no profile of more than {MAX_SIZE} bytes")));
    }
    Ok(())
}

pub(super) fn narrow<T: TryFrom<usize>>(count: usize, what: &str) -> Result<T, WriteError> {
    T::try_from(count).map_err(|_| WriteError(format!("{count} {what} do not fit this version")))
}
