//! Files that are cut short or contradict themselves.

use hpctoolkit_trace::paged_file::PagedFile;
use hpctoolkit_trace::{Error, ErrorKind, Result, Trace};
use offkit_testdata::read;

use crate::build::{Pair, hpctrace, pairs, trace};

fn read_all(bytes: &[u8]) -> Result<Vec<Vec<Pair>>> {
    trace(bytes)?.ranks().map(|rank| Ok(pairs(rank?.records()))).collect()
}

fn patched(name: &str, offset: usize, patch: &[u8]) -> Vec<u8> {
    let mut bytes = read(format!("trace/{name}"));
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

#[test]
fn every_truncation_is_refused_and_salvages_only_true_records() {
    for name in ["trace/run.mt", "trace/run.trace.db"] {
        let bytes = read(name);
        let whole = read_all(&bytes).unwrap();
        let mut salvaged = 0;
        for len in 0..bytes.len() {
            assert!(read_all(&bytes[..len]).is_err(), "{name} cut to {len}");
            let file = PagedFile::from_bytes(&bytes[..len]).unwrap();
            let Ok(trace) = Trace::salvage(file) else { continue };
            assert!(trace.damage().is_some());
            salvaged = 0;
            for rank in trace.ranks().flatten() {
                assert!(whole[rank.index() as usize].starts_with(&pairs(rank.records())));
                salvaged += rank.len();
            }
        }
        assert_eq!(salvaged, whole.concat().len() as u64, "{name} without its last byte");
    }
}

#[test]
fn a_partial_record_is_an_error_unless_salvaged() {
    let bytes = &hpctrace(Some(0), &[(1, 2), (3, 4)])[..50];
    let message = "truncated: a record at offset 0x2c takes 12 bytes, but 6 remain";
    assert_eq!(read_all(bytes).unwrap_err().to_string(), message);

    let trace = Trace::salvage(PagedFile::from_bytes(bytes).unwrap()).unwrap();
    let rank = trace.rank(0).unwrap().unwrap();
    assert_eq!(pairs(rank.records()), [(1, 2)]);
    assert_eq!(rank.damage().unwrap().to_string(), message);
}

#[test]
fn errors_give_the_kind_and_the_offset() {
    use ErrorKind::{Malformed, Truncated, Unsupported, WrongFormat};
    for (name, offset, patch, expected) in [
        ("run.trace.db", 10, &b"meta"[..], (WrongFormat, 0)),
        ("run.mt", 4, &[0xff; 4], (Truncated, 8)),
        ("run.mt", 7, &[6], (Malformed, 4)),
        ("run.mt", 7, &[0], (Malformed, 4)),
        ("run.mt", 32, &[1], (Truncated, 152)),
        ("run.mt", 32, &[0; 8], (Malformed, 8)),
        ("run.mt", 120, b"x", (Malformed, 120)),
        ("run.mt", 138, b"02.00", (Unsupported, 138)),
        ("run.mt", 143, b"l", (Unsupported, 143)),
        ("run.trace.db", 14, &[5], (Unsupported, 14)),
        ("run.trace.db", 24, &[0xff; 8], (Truncated, u64::MAX)),
        ("run.trace.db", 40, &[0xff; 4], (Truncated, 64)),
        ("run.trace.db", 44, &[0], (Malformed, 44)),
        ("run.trace.db", 72, &[0xff; 8], (Malformed, 64)),
        ("run.trace.db", 72, &[0; 8], (Malformed, 64)),
        ("run.trace.db", 80, &[0xff; 8], (Truncated, 304)),
    ] {
        let Err(Error::Parse(error)) = read_all(&patched(name, offset, patch)) else {
            panic!("{name} was read with a patch at {offset}");
        };
        assert_eq!((error.kind(), error.offset()), expected, "{name} at {offset}: {error}");
    }
}

#[test]
fn a_bad_rank_does_not_hide_the_others() {
    let trace = trace(&patched("run.mt", 120, b"x")).unwrap();
    let sound: Vec<_> = trace.ranks().flatten().map(|rank| rank.index()).collect();
    assert_eq!(sound, [1, 2, 3, 4, 5, 6]);
}
