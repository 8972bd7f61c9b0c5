//! Cut bundles, false sizes, and what a writer refuses.

use std::io;

use compressed_bundle::CompressedBundleWriter;
use offkit_testdata::{patched, read};
use offload_bundle::{
    Bundle, BundleWriter, Comment, CompressedBundle, Decoder, EntryId, ErrorKind, Form, Table,
};

use crate::contents;

#[test]
fn a_cut_bundle_is_truncated_but_keeps_its_table() {
    let data = read("offload/bad-truncated.hipfb");
    let found: Vec<_> = offload_bundle::find(&data).collect();
    let [Err(error)] = found.as_slice() else { panic!("{found:?}") };
    assert!(error.to_string().starts_with("truncated: the rest of the bundle"), "{error}");
    let table = Table::parse(&data).unwrap();
    assert_eq!((table.rows().count(), table.bundle_len()), (3, 18096));
}

#[test]
fn a_damaged_bundle_does_not_hide_the_next() {
    let data = read("offload/multi-plain.so");
    let offsets: Vec<_> = offload_bundle::find(&data).map(|found| found.unwrap().offset).collect();
    let damaged = patched(&data, offsets[1] as usize + 24, [0xff; 8]);
    let found = offload_bundle::find(&damaged);
    let places = found.map(|found| found.map(|found| found.offset).map_err(|error| error.offset()));
    assert_eq!(places.collect::<Vec<_>>(), [Ok(offsets[0]), Err(offsets[1] + 32), Ok(offsets[2])]);
}

#[test]
fn huge_counts_and_sizes_are_errors() {
    let data = read("offload/plain-unaligned-nohost.hipfb");
    for (field, value, kind) in [
        (24, 1 << 60, ErrorKind::Truncated),
        (32, 1 << 60, ErrorKind::Truncated),
        (40, 1 << 60, ErrorKind::Truncated),
        (40, u64::MAX, ErrorKind::Malformed),
        (48, 1 << 60, ErrorKind::Malformed),
    ] {
        let error = Bundle::parse(&patched(&data, field, value.to_le_bytes())).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[test]
fn a_compressed_table_cannot_take_all_memory() {
    let mut bundle = [&Bundle::MAGIC[..], &(1_u64 << 60).to_le_bytes()].concat();
    bundle.extend_from_slice(&vec![0; 17 << 20]);
    let data = CompressedBundleWriter::new().with_level(1).to_vec(&bundle).unwrap();
    let mut decoder = Decoder::default();
    let mut reader = CompressedBundle::parse(&data).unwrap().reader(&mut decoder).unwrap();
    let error = Table::read(&mut reader, &mut Vec::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
}

#[test]
fn llvm_14_may_leave_out_the_padding_before_an_empty_last_entry() {
    let mut writer = BundleWriter::new().with_alignment(256);
    writer.push(EntryId::new(b"hip"), b"code");
    writer.push(EntryId::new(b"host"), b"");
    let padded = writer.to_vec().unwrap();
    let followed = [&padded[..260], &padded].concat();
    assert_eq!(Bundle::parse(&padded).unwrap().as_bytes().len(), 512);
    assert_eq!(Bundle::parse(&followed).unwrap().as_bytes().len(), 260);
    assert_eq!(contents(&padded[..260]), contents(&padded));
}

#[test]
fn a_refusal_comes_before_any_byte() {
    let text = || BundleWriter::new().with_form(Form::Text(Comment::Hash));
    for (mut writer, id, payload, cause) in [
        (BundleWriter::new().with_alignment(0), "a", "", "at least 1"),
        (BundleWriter::new().with_alignment(u64::MAX), "a", "b", "64 bits"),
        (BundleWriter::new(), "a".repeat(4097).leak(), "", "longer than 4096"),
        (text(), "a\nb", "", "marker line"),
        (text(), "a", "\n# __CLANG_OFFLOAD_BUNDLE____END__ a", "its own end marker"),
        (text(), "a", "\n# __CLANG_OFFLOAD_BUNDLE____END__  a \r\n", "its own end marker"),
    ] {
        writer.push(EntryId::new(id.as_bytes()), payload.as_bytes());
        let mut out = Vec::new();
        let error = writer.write_to(&mut out).unwrap_err();
        assert_eq!((error.kind(), out.len()), (io::ErrorKind::InvalidInput, 0));
        assert!(error.to_string().contains(cause), "{error}");
    }
}
