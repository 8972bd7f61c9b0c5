//! The members of a zip, such as a wheel.

use std::borrow::Cow;
use std::io::{self, Read};

use offkit_core::{Error, Result, wire};
use rawzip::{CompressionMethod, ZipArchive};
use zlib_rs::{Inflate, InflateFlush, Status};

use super::share;
use crate::fs::InputFile;

/// Enough of a member to tell its format.
const START_LEN: usize = 4096;
/// How much of a member is read between two calls that release it.
const STRIDE: u64 = 4 << 20;
/// How many unpacked bytes lie between two marks.
const MARK_STRIDE: usize = 16 << 10;

/// A place in a deflated member.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    unpacked: u64,
    zipped: u64,
}

impl Mark {
    /// The zipped bytes that give the first `offset` unpacked ones; `offset` if there are no marks.
    pub(crate) fn zipped_before(marks: &[Self], offset: u64) -> u64 {
        let (passed, ahead) = marks.split_at(marks.partition_point(|mark| mark.unpacked <= offset));
        let Some(to) = ahead.first() else { return passed.last().map_or(offset, |end| end.zipped) };
        let from = passed.last().copied().unwrap_or_default();
        from.zipped
            + share(to.zipped - from.zipped, offset - from.unpacked, to.unpacked - from.unpacked)
    }
}

pub(crate) struct Member<'data> {
    pub(crate) name: Cow<'data, str>,
    /// Its bytes in the zip.
    pub(crate) stored: &'data [u8],
    /// Its declared size when unpacked.
    pub(crate) size: u64,
    method: CompressionMethod,
    is_encrypted: bool,
    crc: u32,
}

pub(crate) fn sniff(data: &[u8]) -> bool {
    data.starts_with(b"PK\x03\x04") || data.starts_with(b"PK\x05\x06")
}

/// The files of a zip in the order of its directory, and the damage that hides others.
///
/// `visited` is given the parts of `data` that have been read.
pub(crate) fn members(data: &[u8], visited: impl Fn(&[u8])) -> (Vec<Member<'_>>, Vec<Error>) {
    let Ok(archive) = ZipArchive::from_slice(data) else {
        return (
            Vec::new(),
            vec![Error::malformed(data.len() as u64, "the end record of a zip (is it truncated?)")],
        );
    };
    let (mut members, mut damage, mut unclaimed) = (Vec::new(), Vec::new(), data.len());
    let mut released = 0;
    for record in archive.entries() {
        let Ok(record) = record else {
            damage.push(Error::malformed(archive.directory_offset(), "an undamaged zip directory"));
            break;
        };
        let Ok(entry) = archive.get_entry(record.wayfinder()) else {
            damage.push(Error::malformed(record.local_header_offset(), "a whole zip member"));
            continue;
        };
        let (start, end) = entry.compressed_data_range();
        let stored = wire::head(wire::tail(data, start), end - start);
        let Some(rest) = unclaimed.checked_sub(stored.len()) else {
            damage.push(Error::malformed(start, "zip members that do not overlap"));
            break;
        };
        unclaimed = rest;
        if end.abs_diff(released) > STRIDE {
            visited(wire::tail(wire::head(data, end), released.min(start)));
            released = end;
        }
        if !record.is_dir() {
            members.push(Member {
                name: String::from_utf8_lossy(record.file_path().as_ref()).into_owned().into(),
                stored,
                size: record.uncompressed_size_hint(),
                method: record.compression_method(),
                is_encrypted: record.flags().is_encrypted(),
                crc: record.crc32(),
            });
        }
    }
    (members, damage)
}

impl<'data> Member<'data> {
    pub(crate) fn is_stored(&self) -> bool {
        self.method == CompressionMethod::STORE
    }

    /// Its first bytes, unpacked.
    pub(crate) fn start(&self) -> Result<Cow<'data, [u8]>> {
        if self.is_encrypted {
            return Err(Error::unsupported(0, "encrypted zip member", None));
        } else if self.is_stored() {
            return Ok(wire::head(self.stored, START_LEN as u64).into());
        } else if self.method != CompressionMethod::DEFLATE {
            return Err(Error::unsupported(
                0,
                "zip compression method",
                Some(self.method.as_u16().into()),
            ));
        }
        let mut start = vec![0; START_LEN];
        let len = Inflater::new(self, |_| {}).step(&mut start)?;
        start.truncate(len);
        Ok(start.into())
    }

    /// Checks the checksum of a stored member. `consumed` is given the parts that have been read.
    pub(crate) fn check_stored(&self, consumed: impl Fn(&[u8])) -> Result<()> {
        self.check_crc(self.stored.chunks(STRIDE as usize).fold(0, |crc, part| {
            let crc = zlib_rs::crc32::crc32(crc, part);
            consumed(part);
            crc
        }))
    }

    /// Unpacks a deflated member and checks it. A fault of the zip is an [`Error`] inside the result.
    pub(crate) fn inflate(
        &self,
        limit: u64,
        marks: Option<&mut Vec<Mark>>,
        consumed: impl Fn(&[u8]),
    ) -> io::Result<InputFile> {
        if self.size > limit {
            return Err(
                Error::limit_exceeded(0, "the expanded size of the zip member", limit).into()
            );
        }
        InputFile::spool(Inflater { marks, ..Inflater::new(self, consumed) })
    }

    fn check_crc(&self, crc: u32) -> Result<()> {
        if crc == self.crc {
            Ok(())
        } else {
            Err(Error::hash_mismatch(0, "zip CRC-32", self.crc.into(), crc.into()))
        }
    }
}

struct Inflater<'a, F> {
    member: &'a Member<'a>,
    state: Inflate,
    crc: u32,
    has_ended: bool,
    consumed: F,
    /// How much of the input `consumed` has been given.
    reported: u64,
    marks: Option<&'a mut Vec<Mark>>,
}

impl<'a, F: Fn(&[u8])> Inflater<'a, F> {
    fn new(member: &'a Member<'a>, consumed: F) -> Self {
        Self {
            member,
            state: Inflate::new(false, 15),
            crc: 0,
            has_ended: false,
            consumed,
            reported: 0,
            marks: None,
        }
    }

    /// Offsets in its errors count unpacked bytes, like all offsets in a member.
    fn step(&mut self, out: &mut [u8]) -> Result<usize> {
        if self.has_ended || out.is_empty() {
            return Ok(0);
        }
        let before = self.state.total_out();
        let status = self.state.decompress(
            wire::tail(self.member.stored, self.state.total_in()),
            out,
            InflateFlush::NoFlush,
        );
        let (read, written) = (self.state.total_in(), self.state.total_out());
        let fresh = wire::head(out, written - before);
        self.has_ended = matches!(status, Ok(Status::StreamEnd));
        self.crc = zlib_rs::crc32::crc32(self.crc, fresh);
        if self.has_ended || read - self.reported > STRIDE {
            (self.consumed)(wire::tail(wire::head(self.member.stored, read), self.reported));
            self.reported = read;
        }

        if status.is_err() || (fresh.is_empty() && !self.has_ended) {
            return Err(Error::malformed(written, "an undamaged deflate stream"));
        } else if written > self.member.size || (self.has_ended && written != self.member.size) {
            return Err(Error::mismatch(
                0,
                "the size of the zip member",
                self.member.size,
                written,
            ));
        } else if self.has_ended {
            self.member.check_crc(self.crc)?;
        }
        Ok(fresh.len())
    }
}

impl<F: Fn(&[u8])> Read for Inflater<'_, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let most = if self.marks.is_some() { out.len().min(MARK_STRIDE) } else { out.len() };
        let len = self.step(&mut out[..most])?;
        if let Some(marks) = &mut self.marks {
            marks.push(Mark { unpacked: self.state.total_out(), zipped: self.state.total_in() });
        }
        Ok(len)
    }
}
