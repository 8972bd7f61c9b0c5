//! `.hpctrace`: a header, then the records of one rank.

use std::ops::Range;

use zerocopy::big_endian::U64;
use zerocopy::{FromBytes, IntoBytes};

use super::{Body, Placement};
use crate::record::Encoding;
use crate::{ParseError, RankInfo, Result};

pub(super) const MAGIC: &[u8; 18] = b"HPCRUN-trace______";

/// The flag that adds a metric id to each record.
const DATA_CENTRIC: u64 = 1;

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Header {
    magic: [u8; 18],
    version: [u8; 5],
    byte_order: u8,
}

/// Reads the header of the `.hpctrace` that takes `range` of a file.
pub(crate) fn place(body: Body<'_>, range: Range<u64>) -> Result<Placement> {
    let body = Body { end: body.end.min(range.end), ..body };
    let at = |offset| range.start.saturating_add(offset);
    let header: Header = body.read(at(0), "a rank's header")?;
    if header.magic != *MAGIC {
        return Err(ParseError::malformed(at(0), "a rank that starts `HPCRUN-trace______`").into());
    }
    let (version, flags, start) = match &header.version {
        b"01.00" => ((1, 0), None, at(24)),
        b"01.01" => ((1, 1), Some(body.read::<U64>(at(24), "a rank's flags")?.get()), at(32)),
        _ => return Err(ParseError::unsupported(at(18), "hpctrace version", None).into()),
    };
    if header.byte_order != b'b' {
        return Err(ParseError::unsupported(at(23), "byte order", None).into());
    }
    let has_metric = flags.is_some_and(|flags| flags & DATA_CENTRIC != 0);
    Ok(Placement {
        info: RankInfo { flags, ..RankInfo::new(range.start, version) },
        records: start..range.end,
        encoding: if has_metric { Encoding::BigWithMetric } else { Encoding::Big },
    })
}
