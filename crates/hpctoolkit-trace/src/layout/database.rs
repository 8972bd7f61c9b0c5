//! `trace.db`: a table that points at arrays of records.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, IntoBytes};

use super::{Body, Placement, Table};
use crate::record::Encoding;
use crate::{ParseError, RankInfo, Result};

pub(super) const MAGIC: &[u8; 14] = b"HPCTOOLKITtrce";

const MAJOR: u8 = 4;

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Header {
    _magic: [u8; 14],
    major: u8,
    minor: u8,
    _section_len: U64,
    section: U64,
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Section {
    table: U64,
    count: U32,
    stride: u8,
    _padding: [u8; 3],
    min_time: U64,
    max_time: U64,
}

/// Later minor versions may add to a row.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Row {
    profile: U32,
    _padding: [u8; 4],
    start: U64,
    end: U64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Database {
    pub(crate) table: Table,
    pub(crate) min_time: u64,
    pub(crate) max_time: u64,
    minor: u8,
}

impl Database {
    pub(crate) fn read(body: Body<'_>) -> Result<Self> {
        let header: Header = body.read(0, "the header")?;
        if header.major != MAJOR {
            let major = Some(header.major.into());
            return Err(ParseError::unsupported(14, "trace.db major version", major).into());
        }
        let section: Section = body.read(header.section.get(), "the trace section")?;
        if usize::from(section.stride) < size_of::<Row>() {
            let offset = header.section.get().saturating_add(12);
            return Err(ParseError::malformed(offset, "a row length of at least 24").into());
        }
        Ok(Self {
            table: Table::new(body, section.table.get(), section.stride, section.count.get())?,
            min_time: section.min_time.get(),
            max_time: section.max_time.get(),
            minor: header.minor,
        })
    }

    pub(crate) fn place(self, body: Body<'_>, index: u32) -> Result<Placement> {
        let offset = self.table.row(index);
        let row: Row = body.read(offset, "a row of the table")?;
        let (start, end) = (row.start.get(), row.end.get());
        if start > end || (start < end && start < size_of::<Header>() as u64) {
            let expected = "records that start between the header and their own end";
            return Err(ParseError::malformed(offset, expected).into());
        }
        let profile = Some(row.profile.get());
        let info = RankInfo { profile, ..RankInfo::new(start, (MAJOR, self.minor)) };
        Ok(Placement { info, records: start..end, encoding: Encoding::Little })
    }
}
