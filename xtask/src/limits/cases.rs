//! The hostile inputs.

use std::fs;

use anyhow::Result;
use compressed_bundle::Compression::{self, Lz4, Zlib, Zstd};

use super::build::{self, patch};
use crate::workspace;

pub(super) const SEARCH: &str = "verify input";
/// Each magic, and the command that reads its format.
pub(super) const MAGICS: [(&str, &[u8], &str); 19] = [
    ("bundle", b"__CLANG_OFFLOAD_BUNDLE__", SEARCH),
    ("text bundle", b"\n// __CLANG_OFFLOAD_BUNDLE____START__ a\n", SEARCH),
    ("CCOB", b"CCOB", SEARCH),
    ("CCOB 1 zlib", b"CCOB\x01\0\0\0", SEARCH),
    ("CCOB 3 zstd", b"CCOB\x03\0\x01\0", SEARCH),
    ("OffloadBinary", b"\x10\xff\x10\xad\x01\0\0\0", SEARCH),
    ("fatbin", b"\x50\xed\x55\xba\x01\0\x10\0", SEARCH),
    ("ELF", b"\x7fELF", SEARCH),
    ("cubin", b"\x7fELF\x02\x01\x01\x41\x08\0\0\0\0\0\0\0\x02\0\xbe\0", SEARCH),
    ("code object", b"\x7fELF\x02\x01\x01\x40\x03\0\0\0\0\0\0\0\x03\0\xe0\0", SEARCH),
    ("zstd", b"\x28\xb5\x2f\xfd", SEARCH),
    ("archive", b"!<arch>\n", SEARCH),
    ("zip", b"PK\x03\x04", SEARCH),
    ("CCOB, for `bundle`,", b"CCOB", "bundle ls input"),
    ("kernel cache", b"AMD\0", "cache verify cache"),
    ("ART profile", b"pro\x00015\0", "art info input"),
    ("DEX", b"dex\n035\0", "art info input"),
    ("hpctrace", b"HPCRUN-trace______", "trace ls input"),
    ("trace.db", b"HPCTOOLKITtrce", "trace ls input"),
];

const DECODING: &[&str] = &["verify input", "extract input -o out"];
const LISTING: &[&str] = &["ls input", "verify input", "extract input -o out"];
const BUNDLES: &[&str] = &["ls input", "verify input", "extract input -o out", "bundle ls input"];
const STREAMS: &[&str] =
    &["verify input", "extract input -o out", "bundle decompress input -o out"];

const TOO_LONG: &[&str] = &["truncated", "limit", "expected"];
const WRONG_SIZE: &[&str] = &["declared", "limit"];
const HUGE: [u8; 8] = (1_u64 << 60).to_le_bytes();
const EIGHT_GIB: u64 = 8 << 30;
/// Where a fatbin's first entry declares its size after decoding.
const FATBIN_SIZE_AT: usize = 16 + 0x38;

/// An input that each of `commands` has to refuse, with a message that has one of `causes`.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    pub(super) commands: &'static [&'static str],
    pub(super) causes: &'static [&'static str],
}

pub(super) fn refusals() -> Result<Vec<Refusal>> {
    Ok([huge_fields()?, wrong_sizes()?, deep_nests()?].into_iter().flatten().collect())
}

fn huge_fields() -> Result<Vec<Refusal>> {
    let sample = |name| fs::read(workspace::root().join("testdata").join(name));
    let bundle = build::bundle(b"payload")?;
    let compressed = build::compressed_bundle(b"payload", Zstd)?;
    let fatbin = build::fatbin(b"payload", Zstd)?;
    let binary = build::offload_binary(b"payload")?;
    let fields = [
        ("a bundle's count", &bundle, 24, BUNDLES),
        ("a bundle entry's size", &bundle, 40, BUNDLES),
        ("a bundle ID's length", &bundle, 48, BUNDLES),
        ("a compressed bundle's total size", &compressed, 8, BUNDLES),
        ("a compressed bundle's decoded size", &compressed, 16, BUNDLES),
        ("a fatbin's size", &fatbin, 8, LISTING),
        ("a fatbin entry's stored size", &fatbin, 16 + 8, LISTING),
        ("a fatbin entry's decoded size", &fatbin, FATBIN_SIZE_AT, DECODING),
        ("an OffloadBinary's size", &binary, 8, LISTING),
        ("an OffloadBinary's string count", &binary, 32 + 16, LISTING),
        ("an OffloadBinary's image size", &binary, 32 + 32, LISTING),
        ("a cubin's section table", &sample("cuda/cuda13-sm90a.cubin")?, 40, LISTING),
        ("a code object's section table", &sample("offload/co-v4-gfx90a.co")?, 40, LISTING),
        ("a library's section table", &sample("offload/multi-plain.so")?, 40, LISTING),
        ("a trace.db's section", &sample("trace/run.trace.db")?, 24, &["trace ls input"]),
    ];
    let refusal = |(name, bytes, offset, commands): (&str, &Vec<u8>, _, _)| {
        let bytes = patch(bytes, offset, HUGE);
        Refusal { name: format!("2^60 as {name}"), bytes, commands, causes: TOO_LONG }
    };
    let mut refusals = Vec::from(fields.map(refusal));
    let (name, bytes) = ("2^60 as a zip member's size".to_owned(), build::zip(&bundle, 1 << 60));
    refusals.push(Refusal { name, bytes, commands: LISTING, causes: WRONG_SIZE });
    Ok(refusals)
}

fn wrong_sizes() -> Result<Vec<Refusal>> {
    let mut refusals = Vec::new();
    let mut add = |name, bytes, commands| {
        refusals.push(Refusal { name, bytes, commands, causes: WRONG_SIZE });
    };
    let plenty = vec![b' '; 4 << 20];
    let claims =
        [("declares 8 GiB", &b"payload"[..], EIGHT_GIB), ("outgrows its size", &plenty, 1000)];
    for (claim, payload, size) in claims {
        let field = size.to_le_bytes();
        for codec in [Zstd, Zlib] {
            let bytes = patch(&build::compressed_bundle(payload, codec)?, 16, field);
            add(format!("a {codec} bundle that {claim}"), bytes, STREAMS);
        }
        for codec in [Zstd, Lz4] {
            let bytes = patch(&build::fatbin(payload, codec)?, FATBIN_SIZE_AT, field);
            add(format!("a {codec} fatbin entry that {claim}"), bytes, DECODING);
        }
        add(
            format!("a zip member that {claim}"),
            build::zip(&build::bundle(payload)?, size),
            DECODING,
        );
    }
    add(
        "a bundle that outgrows its size by 4 GiB".into(),
        build::compressed_bundle_bomb()?,
        STREAMS,
    );

    let profile = fs::read(workspace::root().join("testdata/art/made/demo-010.prof"))?;
    for (claim, size) in [("declares 1 GiB", 1_u32 << 30), ("outgrows its size", 10)] {
        let bytes = patch(&profile, 9, size.to_le_bytes());
        add(format!("an ART profile that {claim}"), bytes, &["art info input"]);
    }
    Ok(refusals)
}

fn deep_nests() -> Result<Vec<Refusal>> {
    type Wrap = fn(&[u8]) -> Result<Vec<u8>>;
    let containers: [(&str, Wrap); 5] = [
        ("bundles", build::bundle),
        ("compressed bundles", |inner| build::compressed_bundle(inner, Zstd)),
        ("OffloadBinaries", build::offload_binary),
        ("archives", |inner| Ok(build::archive(inner))),
        ("zips", |inner| Ok(build::zip(inner, inner.len() as u64))),
    ];
    let nest = |(name, wrap): (&str, Wrap)| {
        let core = build::fatbin(b".version 8.0", Compression::None)?;
        let bytes = (0..100).try_fold(core, |inner, _| wrap(&inner))?;
        let name = format!("{name} nested 100 deep");
        Ok(Refusal { name, bytes, commands: DECODING, causes: &["limit"] })
    };
    containers.into_iter().map(nest).collect()
}
