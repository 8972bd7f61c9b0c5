//! What is written reads back, and is written the same again.

use offkit_testdata::{assert_every_cut_is_truncated, learned_len};
use offload_binary::{ImageKind, OffloadBinary, OffloadBinaryWriter, OffloadKind};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::first_entry;

proptest! {
    #[test]
    fn parse_after_write(
        tags: (u16, u16, u32),
        image: Vec<u8>,
        strings in vec((vec(1_u8.., 0..12), vec(1_u8.., 0..12)), 0..4),
    ) {
        let strings: Vec<_> = strings.iter().map(|(key, value)| (&key[..], &value[..])).collect();
        let writer = OffloadBinaryWriter::new(ImageKind(tags.0), OffloadKind(tags.1), &image);
        let writer = strings.iter().fold(writer, |writer, (key, value)| writer.with_string(key, value));
        let written = writer.with_flags(tags.2).to_vec()?;

        let entry = first_entry(&written)?;
        prop_assert_eq!((entry.image_kind().0, entry.offload_kind().0, entry.flags()), tags);
        prop_assert_eq!(entry.payload(), &image);
        prop_assert_eq!(entry.strings().collect::<Vec<_>>(), strings);
        prop_assert_eq!((entry.offset() % 8, written.len() % 8), (0, 0));
        prop_assert_eq!(&OffloadBinaryWriter::from_entry(&entry).to_vec()?, &written);
        prop_assert_eq!(learned_len(&written, OffloadBinary::total_len), written.len());
        assert_every_cut_is_truncated(&written, |cut| OffloadBinary::parse(cut).map(drop));
    }
}
