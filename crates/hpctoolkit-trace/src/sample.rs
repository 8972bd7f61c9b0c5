//! Choosing the records that draw a window.

use std::iter::FusedIterator;
use std::num::{NonZeroU32, NonZeroU128};
use std::ops::{Range, RangeInclusive};

use crate::record::Array;
use crate::{Record, Records, Result};

/// The iterator of [`Rank::sample`](crate::Rank::sample). Its times rise strictly, and it ends
/// after its first error.
#[derive(Debug, Clone)]
pub struct Samples<'trace> {
    before: Option<Record>,
    inside: Inside<'trace>,
    after: Option<Record>,
    last_time: Option<u64>,
    failed: bool,
}

#[derive(Debug, Clone)]
enum Inside<'trace> {
    All(Records<'trace>),
    Picked(Pixels<'trace>),
}

impl<'trace> Samples<'trace> {
    pub(crate) fn new(
        array: Array<'trace>,
        indices: Range<u64>,
        [before, after]: [Option<Record>; 2],
        times: RangeInclusive<u64>,
        width: NonZeroU32,
    ) -> Self {
        let inside = if indices.end.saturating_sub(indices.start) <= width.get().into() {
            Inside::All(array.run(indices))
        } else {
            Inside::Picked(Pixels { array, indices, times, pixels: 0..width.get() })
        };
        Self { before, inside, after, last_time: None, failed: false }
    }

    fn next_candidate(&mut self) -> Option<Result<Record>> {
        let inside = || match &mut self.inside {
            Inside::All(records) => records.next(),
            Inside::Picked(pixels) => pixels.next(),
        };
        self.before.take().map(Ok).or_else(inside).or_else(|| self.after.take().map(Ok))
    }
}

impl Iterator for Samples<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.failed {
            let candidate = self.next_candidate()?;
            match &candidate {
                Ok(record) if Some(record.time) <= self.last_time => continue,
                Ok(record) => self.last_time = Some(record.time),
                Err(_) => self.failed = true,
            }
            return Some(candidate);
        }
        None
    }
}

impl FusedIterator for Samples<'_> {}

/// The record nearest to each pixel.
#[derive(Debug, Clone)]
struct Pixels<'trace> {
    array: Array<'trace>,
    indices: Range<u64>,
    times: RangeInclusive<u64>,
    pixels: Range<u32>,
}

impl Pixels<'_> {
    fn time_of(&self, pixel: u32) -> u64 {
        let (&from, &to) = (self.times.start(), self.times.end());
        let last = NonZeroU128::new(self.pixels.end.saturating_sub(1).into());
        let scaled = u128::from(to.saturating_sub(from)).saturating_mul(pixel.into());
        let elapsed = last.map_or(0, |last| scaled / last);
        u64::try_from(elapsed).map_or(to, |elapsed| from.saturating_add(elapsed))
    }
}

impl Iterator for Pixels<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        let pixel = self.pixels.next()?;
        // Every search covers the whole window. Narrowing it would save a few probes, but move the
        // others to bytes that no earlier search has brought in from the disk.
        self.array.nearest(self.indices.clone(), self.time_of(pixel)).transpose()
    }
}
