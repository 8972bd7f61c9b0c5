//! The bytes of one file or member, and how they were reached.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use offkit_core::{Error, Result};

use super::zip::{self, Mark};
use crate::context::Context;
use crate::fs::InputFile;
use crate::{Origin, Problem};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The caller named it, so it is an error if it is of another format.
    Named,
    /// It lies in a folder, zip or archive.
    Found,
    /// A URI names these very bytes as an image.
    Range,
}

#[derive(Clone)]
pub(crate) struct Unit<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) origin: Origin,
    /// A portable file name that no other unit of the walk has.
    pub(crate) label: String,
    pub(crate) data: &'a [u8],
    /// Where `data` starts in the file or zip member; reported offsets include it.
    pub(crate) base: u64,
    pub(crate) backing: Option<&'a InputFile>,
    pub(crate) reach: Reach,
    /// Whether reported offsets are places in the file at `origin`.
    pub(crate) is_on_disk: bool,
    /// Whether the member filter lets it through.
    pub(crate) is_wanted: bool,
    /// What it takes in a zip.
    pub(crate) zipped_size: Option<u64>,
    /// How the zip member that it lies in was deflated; empty if that is not known.
    pub(crate) marks: &'a [Mark],
    /// How many containers lie around it.
    pub(crate) depth: u32,
    /// The most that a zip member in it may expand to.
    pub(crate) allowance: u64,
    /// Set once device code turns up in the input that it belongs to.
    pub(crate) has_code: &'a AtomicBool,
}

impl<'a> Unit<'a> {
    /// Drops `part` from resident memory, if it lies in a mapped file.
    pub(crate) fn release(&self, part: &[u8]) {
        if let Some(file) = self.backing {
            file.release(part);
        }
    }

    /// Where `part`, which was borrowed from `data`, starts in it.
    pub(crate) fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr().wrapping_sub(self.data.as_ptr().addr()).min(self.data.len())
    }

    /// The problem for an error whose offset counts from the start of `data`.
    pub(crate) fn problem(&self, error: Error) -> Problem {
        Problem::of_error(&self.origin, error.at(self.base))
    }

    /// Fails if a container may not be opened inside `depth` others.
    pub(crate) fn check_depth(&self, depth: u32) -> Result<()> {
        let limit = self.context.options.limits.max_depth;
        if depth < limit {
            Ok(())
        } else {
            Err(Error::limit_exceeded(0, "the nesting depth of the container", limit.into()))
        }
    }

    pub(crate) fn member(&self, name: &str, label: String, data: &'a [u8]) -> Self {
        // A filter picks among the members of a named file, but takes a matching member whole.
        let is_picked_whole = self.is_wanted && self.reach == Reach::Found;
        Self {
            origin: self.origin.of_member(name),
            label,
            data,
            reach: Reach::Found,
            is_wanted: is_picked_whole || self.context.options.wants_member(name),
            depth: self.depth + 1,
            ..*self
        }
    }

    /// A member of this zip, with its bytes as they are stored.
    pub(crate) fn zip_member(&self, member: &zip::Member<'a>, label: String) -> Self {
        Self {
            base: 0,
            is_on_disk: false,
            zipped_size: Some(self.zipped_member_size(member.stored)),
            marks: &[],
            // Each member of a nested zip gets its share, or zips in zips could expand without end.
            allowance: if self.zipped_size.is_some() {
                self.allowance_for(member.stored)
            } else {
                self.allowance
            },
            ..self.member(&member.name, label, member.stored)
        }
    }

    fn allowance_for(&self, part: &[u8]) -> u64 {
        share(self.allowance, part.len() as u64, self.data.len() as u64)
    }

    /// What the `stored` bytes of a member of this zip take in the outermost zip.
    pub(super) fn zipped_member_size(&self, stored: &[u8]) -> u64 {
        let size = stored.len() as u64;
        self.zipped_size.map_or(size, |zipped| share(zipped, size, self.data.len() as u64))
    }

    /// What a range of `data` takes in the zip. Ranges that tile `data` add up to `zipped_size`.
    pub(crate) fn zipped_share(&self, range: Range<u64>) -> Option<u64> {
        let zipped = self.zipped_size?;
        let position = |offset| Mark::zipped_before(self.marks, self.base + offset);
        let (first, last) = (position(0), position(self.data.len() as u64));
        let before = |offset| share(zipped, position(offset) - first, last - first);
        Some(before(range.end) - before(range.start))
    }
}

/// The fraction `part / whole` of `amount`, rounded down.
pub(crate) fn share(amount: u64, part: u64, whole: u64) -> u64 {
    let exact = (u128::from(amount) * u128::from(part)).checked_div(whole.into());
    exact.and_then(|exact| exact.try_into().ok()).unwrap_or(amount)
}
