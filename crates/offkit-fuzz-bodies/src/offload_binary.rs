//! LLVM's OffloadBinary, bare or in a host file.

use offload_binary::{Entry, OffloadBinary, OffloadBinaryWriter};

use crate::common::{MAX_ENTRIES, assert_placed, grown_len, show, sound};

/// Finds the binaries of `data`, and rewrites their entries.
pub fn run(data: &[u8]) {
    show(OffloadBinary::total_len(data));
    for found in offload_binary::find(data).filter_map(sound).take(MAX_ENTRIES) {
        let (binary, bytes) = (found.value, found.value.as_bytes());
        assert_placed(data, &found, bytes);
        assert!(OffloadBinary::sniff(bytes));
        assert_eq!(grown_len(bytes, OffloadBinary::total_len), bytes.len());
        for entry in binary.entries().filter_map(sound).take(MAX_ENTRIES) {
            let payload = entry.payload();
            assert!(payload.is_empty() || bytes[entry.offset() as usize..].starts_with(payload));
            rewrite(&entry, binary.version());
        }
    }
}

fn rewrite(entry: &Entry<'_>, version: u32) {
    // A value of version 2 may hold a NUL, which version 1 cannot.
    let Ok(written) = OffloadBinaryWriter::from_entry(entry).to_vec() else {
        return assert_eq!(version, 2);
    };
    let copy = OffloadBinary::parse(&written).unwrap().entries().next().unwrap().unwrap();
    let tags = |entry: &Entry<'_>| (entry.image_kind(), entry.offload_kind(), entry.flags());
    assert_eq!(tags(&copy), tags(entry));
    assert_eq!((copy.payload(), copy.get(b"arch")), (entry.payload(), entry.get(b"arch")));
    assert!(copy.strings().eq(entry.strings()));
}
