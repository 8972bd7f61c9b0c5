//! `experiment.mt`: an index, whole `.hpctrace` files, and an end marker.

use zerocopy::big_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Body, Placement, Table, measured};
use crate::{ParseError, Result};

pub(crate) const FOOTER: &[u8; 8] = b"\xff\xff\xff\xff\xde\xad\xf0\x0d";
pub(crate) const MANY_PROCESSES: u32 = 1;
pub(crate) const MANY_THREADS: u32 = 2;

const HEADER_LEN: u64 = 8;
const ROW_LEN: u8 = 16;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) kind: U32,
    pub(crate) count: U32,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Row {
    pub(crate) process: U32,
    pub(crate) thread: U32,
    pub(crate) offset: U64,
}

/// Where the index of `count` ranks ends, and the first of them starts.
pub(crate) fn index_len(count: u32) -> u64 {
    u64::from(count).saturating_mul(ROW_LEN.into()).saturating_add(HEADER_LEN)
}

/// There is no leading magic, but the first rank's offset follows from the count. Unlike the end
/// marker, that takes only a prefix, and also knows a file that was cut short.
pub(super) fn sniff(data: &[u8]) -> bool {
    let Ok((header, rest)) = Header::read_from_prefix(data) else { return false };
    header.kind.get() <= MANY_PROCESSES | MANY_THREADS
        && match header.count.get() {
            0 => rest == FOOTER,
            count => {
                Row::read_from_prefix(rest).is_ok_and(|(row, _)| row.offset == index_len(count))
            }
        }
}

pub(crate) fn table(body: Body<'_>) -> Result<Table> {
    let header: Header = body.read(0, "the header")?;
    let table = Table::new(body, HEADER_LEN, ROW_LEN, header.count.get())?;
    // A count that is too small would lose ranks without a word.
    let first = match table.count {
        0 => body.end,
        _ => body.read::<Row>(table.row(0), "a row of the index")?.offset.get(),
    };
    match index_len(table.count) {
        len if len == first => Ok(table),
        len => Err(ParseError::mismatch(4, "the length of the index", len, first).into()),
    }
}

pub(crate) fn place(body: Body<'_>, table: Table, index: u32) -> Result<Placement> {
    let read_row = |index| body.read::<Row>(table.row(index), "a row of the index");
    let row = read_row(index)?;
    let start = row.offset.get();
    let end = match index.checked_add(1).filter(|&next| next < table.count) {
        Some(next) => read_row(next)?.offset.get(),
        None => body.end.max(start),
    };
    if start < index_len(table.count) || start > end {
        let expected = "a rank that starts between the index and the next rank";
        return Err(ParseError::malformed(table.row(index), expected).into());
    }
    let mut placement = measured::place(body, start..end)?;
    placement.info.process = Some(row.process.get());
    placement.info.thread = Some(row.thread.get());
    Ok(placement)
}
