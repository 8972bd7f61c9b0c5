//! What is written reads back, in every version with each codec.

use std::io::{Cursor, Write};

use compressed_bundle::{CompressedBundle, CompressedBundleWriter, Compression, Hash};
use offkit_testdata::{assert_every_cut_is_truncated, learned_len};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::decode;

fn writer() -> impl Strategy<Value = CompressedBundleWriter> {
    let codecs = select(&[Compression::Zlib, Compression::Zstd]);
    (1..=3_u16, codecs, 0..=9).prop_map(|(version, codec, level)| {
        CompressedBundleWriter::new()
            .with_version(version)
            .with_compression(codec)
            .with_level(level)
    })
}

proptest! {
    #[test]
    fn parse_after_write(
        writer in writer(),
        bundle in vec(0..4_u8, 0..300),
        behind in vec(any::<u8>(), 0..9),
    ) {
        let written = writer.to_vec(&bundle)?;
        let followed = [&written[..], &behind].concat();
        prop_assert_eq!(CompressedBundle::parse(&followed)?.as_bytes(), &written);
        prop_assert_eq!(decode(&followed)?, bundle);
        prop_assert_eq!(learned_len(&written, CompressedBundle::total_len), written.len());
        assert_every_cut_is_truncated(&written, |cut| CompressedBundle::parse(cut).map(drop));
    }

    #[test]
    fn an_encoder_takes_pieces_and_starts_anywhere(
        writer in writer(),
        pieces in vec(vec(0..4_u8, 0..100), 0..5),
        start in 0..9_usize,
    ) {
        let (bundle, mut out) = (pieces.concat(), Cursor::new(Vec::new()));
        out.set_position(start as u64);
        let mut encoder = writer.encoder(&mut out, bundle.len() as u64)?;
        pieces.iter().try_for_each(|piece| encoder.write_all(piece))?;
        let total = encoder.finish(Hash::of(&bundle))?;
        prop_assert_eq!(out.position(), start as u64 + total);
        prop_assert_eq!(decode(&out.get_ref()[start..])?, bundle);
    }
}
