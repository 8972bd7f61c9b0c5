//! Records, one at a time and in runs.

use std::io::{self, Read};
use std::iter::FusedIterator;
use std::num::NonZeroU64;
use std::ops::Range;

use paged_file::{Cursor, PagedFile};
use zerocopy::{FromBytes, IntoBytes, big_endian, little_endian};

use crate::Result;

/// What a rank was doing from some time on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Record {
    /// Its place in the rank, from 0.
    pub index: u64,
    /// Ticks since the Unix epoch: nanoseconds, or microseconds in files of 2018 and before.
    pub time: u64,
    /// The calling context, which other files describe. In a `trace.db`, 0 means not running.
    pub id: u32,
    /// The metric, in a data-centric trace.
    pub metric: Option<u32>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Encoding {
    Big,
    BigWithMetric,
    Little,
}

#[derive(FromBytes, IntoBytes)]
#[repr(C, packed)]
struct Stored<Time, Ids> {
    time: Time,
    ids: Ids,
}

impl Encoding {
    pub(crate) fn size(self) -> NonZeroU64 {
        match self {
            Self::Big | Self::Little => const { NonZeroU64::new(12).unwrap() },
            Self::BigWithMetric => const { NonZeroU64::new(16).unwrap() },
        }
    }

    /// Decodes the bytes that `fill` supplies.
    #[inline]
    fn read(self, index: u64, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> Result<Record> {
        let (time, id, metric) = match self {
            Self::Big => {
                let Stored::<big_endian::U64, big_endian::U32> { time, ids } = filled(fill)?;
                (time.get(), ids.get(), None)
            }
            Self::BigWithMetric => {
                let Stored::<big_endian::U64, [big_endian::U32; 2]> { time, ids } = filled(fill)?;
                (time.get(), ids[0].get(), Some(ids[1].get()))
            }
            Self::Little => {
                let Stored::<little_endian::U64, little_endian::U32> { time, ids } = filled(fill)?;
                (time.get(), ids.get(), None)
            }
        };
        Ok(Record { index, time, id, metric })
    }
}

#[inline]
fn filled<T: FromBytes + IntoBytes>(fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> Result<T> {
    let mut value = T::new_zeroed();
    fill(value.as_mut_bytes())?;
    Ok(value)
}

/// The records of a rank, as they lie in a file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Array<'file> {
    pub(crate) file: &'file PagedFile,
    pub(crate) start: u64,
    pub(crate) encoding: Encoding,
}

impl<'file> Array<'file> {
    pub(crate) fn offset(self, index: u64) -> u64 {
        self.start.saturating_add(index.saturating_mul(self.encoding.size().get()))
    }

    pub(crate) fn get(self, index: u64) -> Result<Record> {
        self.encoding.read(index, |bytes| self.file.read_exact_at(self.offset(index), bytes))
    }

    pub(crate) fn run(self, indices: Range<u64>) -> Records<'file> {
        let mut cursor = self.file.cursor();
        cursor.set_position(self.offset(indices.start));
        Records { array: self, cursor, indices }
    }

    /// The first of `indices` whose time is not `is_early`, or their end, by binary search.
    pub(crate) fn partition(
        self,
        indices: Range<u64>,
        is_early: impl Fn(u64) -> bool,
    ) -> Result<u64> {
        let Range { mut start, mut end } = indices;
        while start < end {
            let middle = start.midpoint(end);
            if is_early(self.get(middle)?.time) {
                start = middle.saturating_add(1);
            } else {
                end = middle;
            }
        }
        Ok(start)
    }

    /// The one of `indices` that is nearest to `time`, and the later on a tie.
    pub(crate) fn nearest(self, indices: Range<u64>, time: u64) -> Result<Option<Record>> {
        let after = self.partition(indices.clone(), |found| found <= time)?;
        let get = |index: Option<u64>| {
            index.filter(|index| indices.contains(index)).map(|index| self.get(index)).transpose()
        };
        // Of equal minima the first is returned, so the later record comes first.
        let neighbours = [get(Some(after))?, get(after.checked_sub(1))?];
        Ok(neighbours.into_iter().flatten().min_by_key(|record| record.time.abs_diff(time)))
    }
}

/// A run of records, from [`Rank::records`](crate::Rank::records) or
/// [`Rank::window`](crate::Rank::window). It ends after its first error.
#[derive(Debug, Clone)]
pub struct Records<'trace> {
    array: Array<'trace>,
    cursor: Cursor<'trace>,
    indices: Range<u64>,
}

impl Records<'_> {
    /// The indices of the records that are still to come.
    pub fn indices(&self) -> Range<u64> {
        self.indices.clone()
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        let record = self.array.encoding.read(index, |bytes| self.cursor.read_exact(bytes));
        if record.is_err() {
            self.indices.start = self.indices.end;
        }
        Some(record)
    }

    /// Skips without reading.
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let Range { start, end } = self.indices;
        self.indices.start = start.saturating_add(skipped as u64).min(end);
        self.cursor.set_position(self.array.offset(self.indices.start));
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.indices.size_hint().1)
    }
}

impl FusedIterator for Records<'_> {}
