//! Streams that lie about their size.

use offkit_core::{Compression, Decoder, ErrorKind, Limits};

use crate::{CODECS, compress, stream};

/// The error of decoding `len` equal bytes, and the memory that was set aside for them.
fn fail(codec: Compression, len: usize, size: Option<u64>, limits: Limits) -> (String, usize) {
    let (bytes, mut out) = (compress(codec, &vec![7; len]), Vec::new());
    let error = Decoder::new(limits).decode(stream(codec, &bytes, size), &mut out).unwrap_err();
    (error.to_string(), out.capacity())
}

#[test]
fn a_declared_size_reserves_nothing() {
    for codec in CODECS {
        let (message, reserved) = fail(codec, 100, Some(8 << 30), Limits::default());
        assert!(message.ends_with("is declared as 8589934592, but is 100"), "{codec}: {message}");
        assert!(reserved <= 1 << 20, "{codec}: {reserved}");
    }
}

#[test]
fn a_size_in_the_zstd_frame_reserves_nothing() {
    // One segment that declares 8 GiB, then a last block that repeats one byte 100 times.
    let size = 8_u64 << 30;
    let frame =
        [&[0x28, 0xb5, 0x2f, 0xfd, 0xe0], &size.to_le_bytes()[..], &[0x23, 3, 0, 7]].concat();
    let stream = stream(Compression::Zstd, &frame, Some(size));

    let (mut decoder, mut out) = (Decoder::default(), Vec::new());
    assert!(decoder.decode(stream, &mut out).is_err());
    let error = decoder.reader(stream).unwrap().extend(&mut out, u64::MAX).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert!(out.capacity() <= 1 << 20);
}

#[test]
fn a_declared_size_over_the_limit_is_refused_at_once() {
    for codec in CODECS {
        let (message, reserved) = fail(codec, 100, Some(1 << 60), Limits::default());
        assert!(message.ends_with("at offset 0x20 is over the limit of 17179869184"), "{message}");
        assert_eq!(reserved, 0);
    }
}

#[test]
fn expansion_stops_at_the_declared_size() {
    for codec in CODECS {
        let (message, reserved) = fail(codec, 1 << 20, Some(100), Limits::default());
        assert!(message.contains("does not expand past its declared size"), "{codec}: {message}");
        assert!(reserved <= 101, "{codec}: {reserved}");
    }
}

#[test]
fn expansion_without_a_declared_size_stops_at_the_limit() {
    for codec in CODECS {
        let limits = Limits::default().with_max_expanded(1000);
        let (message, reserved) = fail(codec, 1001, None, limits);
        assert!(message.ends_with("is over the limit of 1000"), "{codec}: {message}");
        assert!(reserved <= 1001, "{codec}: {reserved}");
    }
}

#[test]
fn the_buffer_grows_for_a_stream_that_really_expands() {
    let zeros = vec![0; 5 << 20];
    for codec in CODECS {
        let (bytes, mut out) = (compress(codec, &zeros), Vec::new());
        Decoder::default().decode(stream(codec, &bytes, None), &mut out).unwrap();
        assert!(out == zeros, "{codec}");
    }
}
