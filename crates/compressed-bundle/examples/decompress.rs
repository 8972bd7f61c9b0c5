//! Expands a compressed bundle to standard output, piece by piece, and checks its hash.
//!
//! `cargo run -p compressed-bundle --example decompress -- testdata/offload/text-compressed.d`

use std::io::Write;

use compressed_bundle::{CompressedBundle, Decoder, Hasher};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: decompress FILE")?)?;
    let bundle = CompressedBundle::parse(&data)?;
    eprintln!("version {}, {}, {} bytes", bundle.version(), bundle.compression(), bundle.size());

    let (mut decoder, mut hasher) = (Decoder::default(), Hasher::new());
    let (mut reader, mut piece) = (bundle.reader(&mut decoder)?, vec![0; 1 << 20]);
    while let len @ 1.. = reader.fill(&mut piece)? {
        hasher.update(&piece[..len]);
        std::io::stdout().write_all(&piece[..len])?;
    }
    Ok(bundle.check_hash(hasher.finish())?)
}
