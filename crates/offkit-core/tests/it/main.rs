//! Tests of bounded decompression.

mod limits;
mod roundtrip;

use offkit_core::Compression;
use offkit_core::codec::{Stream, lz4, zlib, zstd};
use offkit_core::wire::Bytes;

const CODECS: [Compression; 3] = [Compression::Lz4, Compression::Zlib, Compression::Zstd];

fn compress(compression: Compression, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    match compression {
        Compression::Lz4 => out = lz4::encode(bytes),
        Compression::Zlib => zlib::Encoder::new(1).push(bytes, true, &mut out).unwrap(),
        _ => {
            let mut encoder = zstd::Encoder::new(bytes.len() as u64, 1, false).unwrap();
            encoder.push(bytes, true, &mut out).unwrap();
        }
    }
    out
}

fn stream(compression: Compression, bytes: &[u8], size: Option<u64>) -> Stream<'_> {
    Stream { compression, bytes: Bytes(bytes), offset: 0x20, size }
}
