//! One bundle, compressed in every version with each codec.

use std::io::Read;

use compressed_bundle::{
    CompressedBundle, CompressedBundleWriter, Compression, Decoder, ErrorKind, Hash,
};
use offkit_testdata::{assert_every_cut_is_truncated, learned_len, patched, read};

use crate::decode;

fn samples() -> impl Iterator<Item = (u16, Compression, Vec<u8>)> {
    let sample =
        |version, codec| (version, codec, read(format!("offload/ccob-v{version}-{codec}.hipfb")));
    (1..=3).flat_map(move |v| [sample(v, Compression::Zlib), sample(v, Compression::Zstd)])
}

#[test]
fn each_decodes_to_the_plain_bundle() {
    let plain = read("offload/plain-aligned.hipfb");
    for (version, codec, data) in samples() {
        let followed = [&data[..], &data].concat();
        let bundle = CompressedBundle::parse(&followed).unwrap();
        assert_eq!((bundle.version(), bundle.compression()), (version, codec));
        assert_eq!((bundle.as_bytes(), bundle.size()), (&data[..], plain.len() as u64));
        assert_eq!(decode(&followed).unwrap(), plain);

        let mut streamed = Vec::new();
        bundle.reader(&mut Decoder::default()).unwrap().read_to_end(&mut streamed).unwrap();
        assert_eq!(streamed, plain);
    }
}

#[test]
fn each_is_measured_from_a_prefix() {
    for (.., data) in samples() {
        assert_eq!(learned_len(&data, CompressedBundle::total_len), data.len());
        assert_every_cut_is_truncated(&data, |cut| CompressedBundle::parse(cut).map(drop));
    }
}

#[test]
fn our_headers_equal_llvms_but_for_the_total_size() {
    let plain = read("offload/plain-aligned.hipfb");
    for (version, codec, theirs) in samples() {
        let writer = CompressedBundleWriter::new().with_version(version).with_compression(codec);
        let ours = writer.to_vec(&plain).unwrap();
        let rest = [8..20, 12..24, 16..32][usize::from(version) - 1].clone();
        assert_eq!((&ours[..8], &ours[rest.clone()]), (&theirs[..8], &theirs[rest]));
    }
}

#[test]
fn the_hash_is_printed_as_llvm_prints_it() {
    // The MD5 of no bytes starts d41d8cd98f00b204.
    assert_eq!(Hash::of(b"").to_string(), "0x04b2008fd98c1dd4");
}

#[test]
fn a_wrong_hash_is_named() {
    let error = decode(&read("offload/bad-hash.hipfb")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    assert!(error.to_string().starts_with("MD5 hash mismatch at offset 0x18"), "{error}");
}

#[test]
fn later_versions_and_methods_are_unsupported() {
    let data = read("offload/ccob-v3-zstd.hipfb");
    for (offset, what) in [(4, "compressed bundle version"), (6, "compression method")] {
        let message = decode(&patched(&data, offset, [4])).unwrap_err().to_string();
        assert_eq!(message, format!("unsupported {what} 4 at offset {offset:#x}"));
    }
}
