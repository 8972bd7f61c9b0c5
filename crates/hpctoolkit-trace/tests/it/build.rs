//! Test input, put together field by field.

use hpctoolkit_trace::paged_file::PagedFile;
use hpctoolkit_trace::{Record, Result, Trace};

/// A time and an id.
pub(crate) type Pair = (u64, u32);

/// Flags of `None` make version 1.00. A metric is the complement of its id.
pub(crate) fn hpctrace(flags: Option<u64>, records: &[Pair]) -> Vec<u8> {
    let mut bytes = b"HPCRUN-trace______".to_vec();
    bytes.extend(if flags.is_some() { b"01.01b" } else { b"01.00b" });
    bytes.extend(flags.iter().flat_map(|flags| flags.to_be_bytes()));
    for (time, id) in records {
        bytes.extend(time.to_be_bytes());
        bytes.extend(id.to_be_bytes());
        if flags.is_some_and(|flags| flags & 1 == 1) {
            bytes.extend((!id).to_be_bytes());
        }
    }
    bytes
}

pub(crate) fn trace_db(stride: u8, ranks: &[Vec<Pair>]) -> Vec<u8> {
    let mut start = 64 + u64::from(stride) * ranks.len() as u64;
    let mut bytes = b"HPCTOOLKITtrce\x04\x00".to_vec();
    let count_and_stride = ranks.len() as u64 | u64::from(stride) << 32;
    bytes.extend([start - 32, 32, 64, count_and_stride, 0, 0].map(u64::to_le_bytes).as_flattened());
    for (profile, records) in (1..).zip(ranks) {
        let end = start + 12 * records.len() as u64;
        bytes.extend([profile, start, end].map(u64::to_le_bytes).as_flattened());
        bytes.extend(vec![0xee; usize::from(stride) - 24]);
        start = end;
    }
    for (time, id) in ranks.concat() {
        bytes.extend(time.to_le_bytes());
        bytes.extend(id.to_le_bytes());
    }
    bytes.extend(b"trace.db");
    bytes
}

pub(crate) fn trace(bytes: &[u8]) -> Result<Trace> {
    Trace::new(PagedFile::from_bytes(bytes)?)
}

/// One rank with these times.
pub(crate) fn timeline(times: &[u64]) -> Trace {
    trace(&hpctrace(Some(0), &times.iter().map(|&time| (time, 0)).collect::<Vec<_>>())).unwrap()
}

pub(crate) fn pairs(records: impl Iterator<Item = Result<Record>>) -> Vec<Pair> {
    records.map(Result::unwrap).map(|record| (record.time, record.id)).collect()
}
