//! Compressing and decoding whole bundles, with their hashes.

use std::fmt;
use std::io::{Seek, Write};
use std::time::Instant;

use anyhow::Result;
use compressed_bundle::{CompressedBundle, CompressedBundleWriter, Compression, Decoder};
use offkit::fs::InputFile;

use super::stream::{CHUNK, HashThread, Hashing};
use crate::output::human_size;

#[derive(Debug, clap::Args)]
pub(super) struct Settings {
    /// The version of the compressed bundle's header; LLVM 19 reads up to 2
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=3))]
    format_version: u16,
    /// The codec
    #[arg(long, value_enum, ignore_case = true, default_value_t = Method::Zstd)]
    method: Method,
    /// Up to 22 for zstd, or 0 to 9 for zlib [default: 3 for zstd, 6 for zlib]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    level: Option<i32>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Method {
    Zstd,
    Zlib,
}

impl Settings {
    /// Compresses into `out` the `size` bytes that `produce` writes.
    pub(super) fn compress(
        &self,
        out: impl Write + Seek,
        size: u64,
        produce: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Report> {
        let start = Instant::now();
        let compression = match self.method {
            Method::Zstd => Compression::Zstd,
            Method::Zlib => Compression::Zlib,
        };
        let writer = CompressedBundleWriter::new();
        let writer = writer.with_version(self.format_version).with_compression(compression);
        let writer = self.level.map_or(writer, |level| writer.with_level(level));

        let mut encoder = writer.encoder(out, size)?;
        let hash = HashThread::start()?;
        produce(&mut Hashing { hash: &hash, out: &mut encoder })?;
        let hash = hash.finish();
        Ok(Report {
            version: self.format_version,
            compression: compression.name(),
            stored_size: encoder.finish(hash)?,
            size,
            seconds: start.elapsed().as_secs_f64(),
            stored_hash: hash.to_string(),
            computed_hash: hash.to_string(),
        })
    }
}

/// Decodes `bundle`, which lies at `offset` in `file`, into `out`, and checks its size and hash.
pub(super) fn decode(
    bundle: &CompressedBundle<'_>,
    (file, offset): (&InputFile, u64),
    decoder: &mut Decoder,
    mut out: impl Write,
) -> Result<Report> {
    let start = Instant::now();
    let mut reader = bundle.reader(decoder).map_err(|error| error.at(offset))?;
    let hash = HashThread::start()?;
    for count in 1_u64.. {
        let mut chunk = hash.buffer();
        chunk.resize(CHUNK, 0);
        let len = reader.fill(&mut chunk).map_err(|error| error.at(offset))?;
        chunk.truncate(len);
        out.write_all(&chunk)?;
        hash.push(chunk);
        if len < CHUNK {
            break;
        } else if count % 128 == 0 {
            file.release(bundle.as_bytes());
        }
    }
    file.release(bundle.as_bytes());
    let computed = hash.finish();
    bundle.check_hash(computed).map_err(|error| error.at(offset))?;
    Ok(Report {
        version: bundle.version(),
        compression: bundle.compression().name(),
        stored_size: bundle.as_bytes().len() as u64,
        size: bundle.size(),
        seconds: start.elapsed().as_secs_f64(),
        stored_hash: bundle.hash().to_string(),
        computed_hash: computed.to_string(),
    })
}

/// What `--verbose` and `--json` tell about a stream that was compressed or decoded.
#[derive(Debug, serde::Serialize)]
pub(super) struct Report {
    version: u16,
    compression: &'static str,
    stored_size: u64,
    size: u64,
    seconds: f64,
    stored_hash: String,
    computed_hash: String,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, compression, stored_size, size, stored_hash, computed_hash, .. } = self;
        let ratio = *size as f64 / *stored_size as f64;
        let speed = human_size((*size as f64 / self.seconds) as u64);
        write!(
            f,
            "version {version}, {compression}: {size} bytes stored in {stored_size}, \
             ratio {ratio:.2}, {speed}/s; stored hash {stored_hash}, computed hash {computed_hash}"
        )
    }
}
