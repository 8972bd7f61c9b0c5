//! What is written reads back, and is copied without change.

use gpu_target::Version;
use nv_fatbin::{Compression, Fatbin, FatbinWriter, Kind, NewImage};
use offkit_testdata::{assert_every_cut_is_truncated, learned_len};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{images, is_same_payload};

#[derive(Debug, Clone)]
struct Input {
    kind: Kind,
    target: String,
    version: Version,
    identifier: Vec<u8>,
    options: Vec<u8>,
    payload: Vec<u8>,
    compression: Compression,
}

prop_compose! {
    fn input()(
        kind in select(&[Kind::PTX, Kind::CUBIN, Kind::LTO_IR, Kind::RELOCATABLE_PTX, Kind(0x20)]),
        target in "sm_[1-9][0-9]{1,2}[af]?",
        (major, minor) in any::<(u16, u16)>(),
        identifier in vec(any::<u8>(), 0..10),
        options in vec(any::<u8>(), 0..10),
        payload in vec(1..4_u8, 0..100),
        compression in select(&[Compression::None, Compression::Lz4, Compression::Zstd]),
    ) -> Input {
        let version = Version::new(major, minor);
        Input { kind, target, version, identifier, options, payload, compression }
    }
}

proptest! {
    #[test]
    fn parse_after_write(inputs in vec(input(), 0..4)) {
        let mut writer = FatbinWriter::new();
        for input in &inputs {
            let image = NewImage::new(input.kind, input.target.parse()?)
                .with_version(input.version)
                .with_identifier(&input.identifier)
                .with_options(&input.options);
            writer.push(&image, &input.payload, input.compression)?;
        }
        let written = writer.to_vec()?;
        prop_assert_eq!(writer.size(), written.len() as u64);

        let found = images(&written)?;
        prop_assert_eq!(found.len(), inputs.len());
        for ((image, payload), input) in found.iter().zip(&inputs) {
            prop_assert_eq!((image.kind(), image.version()), (input.kind, input.version));
            prop_assert_eq!(image.target(), Some(input.target.parse()?));
            prop_assert_eq!(image.identifier().unwrap_or_default(), &input.identifier);
            prop_assert_eq!(image.options().unwrap_or_default(), &input.options);
            prop_assert!(is_same_payload(payload, &input.payload));
        }

        let mut copy = FatbinWriter::new();
        for (entry, input) in Fatbin::parse(&written)?.entries().zip(&inputs) {
            prop_assert_eq!((entry?.compression(), entry?.offset() % 8), (input.compression, 0));
            copy.push_entry(&entry?);
        }
        prop_assert_eq!(&copy.to_vec()?, &written);
        prop_assert_eq!(learned_len(&written, Fatbin::total_len), written.len());
        assert_every_cut_is_truncated(&written, |cut| Fatbin::parse(cut).map(drop));
    }
}
