//! One timeline, and finding times in it.

use std::num::NonZeroU32;
use std::ops::{Bound, Range, RangeBounds};

use crate::layout::{Body, Placement};
use crate::record::Array;
use crate::{ParseError, Record, Records, Result, Samples};

/// What a file says about a rank. What its format does not hold is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankInfo {
    /// Where its header starts, or in a `trace.db` its first record.
    pub offset: u64,
    /// The major and minor version of its `.hpctrace` header, or of the `trace.db`.
    pub version: (u8, u8),
    /// The flags of its `.hpctrace` header.
    pub flags: Option<u64>,
    /// Its process, in an `experiment.mt`.
    pub process: Option<u32>,
    /// Its thread, in an `experiment.mt`. GPU streams count from 500.
    pub thread: Option<u32>,
    /// Its index in `profile.db`, in a `trace.db`.
    pub profile: Option<u32>,
}

impl RankInfo {
    pub(crate) fn new(offset: u64, version: (u8, u8)) -> Self {
        Self { offset, version, flags: None, process: None, thread: None, profile: None }
    }
}

/// The timeline of a process, a thread or a GPU stream.
///
/// Look-ups by time are binary searches, which trust that times never fall. Where they do, the
/// answer is some record of the rank, but perhaps not the right one.
#[derive(Debug, Clone, Copy)]
pub struct Rank<'trace> {
    index: u32,
    info: RankInfo,
    array: Array<'trace>,
    len: u64,
    damage: Option<ParseError>,
}

impl<'trace> Rank<'trace> {
    pub(crate) fn new(body: Body<'trace>, index: u32, placement: Placement) -> Self {
        let Placement { info, records: Range { start, end }, encoding } = placement;
        let array = Array { file: body.file, start, encoding };
        let body = Body { end: body.end.min(end), ..body };
        let len = body.end.saturating_sub(start) / encoding.size();
        let whole_end = array.offset(len);
        let damage = if whole_end < end {
            body.check(whole_end, encoding.size().get(), "a record").err()
        } else {
            None
        };
        Self { index, info, array, len, damage }
    }

    /// Its place in the file's table, from 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// What the file says about it.
    pub fn info(&self) -> RankInfo {
        self.info
    }

    /// Why a rank of a [salvaged](crate::Trace::salvage) trace ends early.
    pub fn damage(&self) -> Option<ParseError> {
        self.damage
    }

    /// How many records it has.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no records, which is common.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The record at `index`, or `None` if there are not that many.
    pub fn get(&self, index: u64) -> Result<Option<Record>> {
        (index < self.len).then(|| self.array.get(index)).transpose()
    }

    /// The first record.
    pub fn first(&self) -> Result<Option<Record>> {
        self.get(0)
    }

    /// The last record.
    pub fn last(&self) -> Result<Option<Record>> {
        self.before(self.len)
    }

    /// Every record, in order.
    pub fn records(&self) -> Records<'trace> {
        self.array.run(0..self.len)
    }

    /// The record in effect at `time`: the last one that is not later.
    pub fn at_or_before(&self, time: u64) -> Result<Option<Record>> {
        self.before(self.array.partition(0..self.len, |found| found <= time)?)
    }

    /// The nearer of the record [at or before](Self::at_or_before) `time` and the one after it, and
    /// the later on a tie, as in HPCToolkit's viewer. Only an empty rank has none.
    pub fn nearest(&self, time: u64) -> Result<Option<Record>> {
        self.array.nearest(0..self.len, time)
    }

    /// The records whose time lies in `times`.
    pub fn window(&self, times: impl RangeBounds<u64>) -> Result<Records<'trace>> {
        Ok(self.array.run(self.indices(&times)?))
    }

    /// At most `pixels + 2` records that draw the window `times` at that width.
    ///
    /// If the window holds no more records than pixels, these are all of them. Otherwise the pixels
    /// are spread evenly from its start to its end, and each takes the window's nearest record. The
    /// record before the window and the one after it are added, and a record is dropped if it
    /// repeats the time of the one before. An open end stands for the rank's first or last time.
    ///
    /// Each pixel costs one binary search, however many records there are.
    pub fn sample(
        &self,
        times: impl RangeBounds<u64>,
        pixels: NonZeroU32,
    ) -> Result<Samples<'trace>> {
        let time_of = |record: Option<Record>| record.map_or(0, |record| record.time);
        let from = match times.start_bound() {
            Bound::Included(&time) => time,
            Bound::Excluded(time) => time.saturating_add(1),
            Bound::Unbounded => time_of(self.first()?),
        };
        let to = match times.end_bound() {
            Bound::Included(&time) => time,
            Bound::Excluded(time) => time.saturating_sub(1),
            Bound::Unbounded => time_of(self.last()?),
        };
        let inside = self.indices(&times)?;
        let margins = [self.before(inside.start)?, self.get(inside.end)?];
        Ok(Samples::new(self.array, inside, margins, from..=to, pixels))
    }

    fn before(&self, index: u64) -> Result<Option<Record>> {
        index.checked_sub(1).map_or(Ok(None), |index| self.get(index))
    }

    fn indices(&self, times: &impl RangeBounds<u64>) -> Result<Range<u64>> {
        let start = match times.start_bound() {
            Bound::Included(&from) => self.array.partition(0..self.len, |time| time < from)?,
            Bound::Excluded(&from) => self.array.partition(0..self.len, |time| time <= from)?,
            Bound::Unbounded => 0,
        };
        let end = match times.end_bound() {
            Bound::Included(&to) => self.array.partition(start..self.len, |time| time <= to)?,
            Bound::Excluded(&to) => self.array.partition(start..self.len, |time| time < to)?,
            Bound::Unbounded => self.len,
        };
        Ok(start..end)
    }
}
