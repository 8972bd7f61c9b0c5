//! Each codec gives back what it was given, and notices every cut.

use offkit_core::codec::ZstdFrame;
use offkit_core::{Compression, Decoder};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{CODECS, compress, stream};

proptest! {
    #[test]
    fn a_used_buffer_and_decoder_leave_no_trace(
        inputs in vec((select(&CODECS), vec(0..4_u8, 0..300)), 1..4),
    ) {
        let (mut decoder, mut out) = (Decoder::default(), Vec::new());
        for (codec, plain) in inputs {
            let (bytes, size) = (compress(codec, &plain), Some(plain.len() as u64));
            let cut = stream(codec, &bytes[..bytes.len() - 1], size);
            prop_assert!(decoder.decode(cut, &mut out).is_err());
            decoder.decode(stream(codec, &bytes, size), &mut out).unwrap();
            prop_assert_eq!(&out, &plain);
        }
    }

    #[test]
    fn a_zstd_frame_is_measured_without_decoding(plain in vec(0..4_u8, 0..600)) {
        let frame = compress(Compression::Zstd, &plain);
        let followed = [&frame[..], &frame].concat();
        let parsed = ZstdFrame::parse(&followed).unwrap();
        prop_assert_eq!(parsed.measure(), Ok(frame.len() as u64));
        prop_assert_eq!(parsed.content_size(), Some(plain.len() as u64));
    }
}
