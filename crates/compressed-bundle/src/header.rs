//! The three layouts of the header.

use offkit_core::{Compression, Error, Result, wire};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::Hash;

pub(crate) const MAGIC: [u8; 4] = *b"CCOB";
/// The codecs, by the number of their method.
pub(crate) const METHODS: [Compression; 2] = [Compression::Zlib, Compression::Zstd];

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(crate) struct Start {
    pub(crate) magic: [u8; 4],
    pub(crate) version: U16,
    pub(crate) method: U16,
}

/// A header whose `sizes` are those of its version: the total size if any, then the decoded size.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(crate) struct Layout<Sizes> {
    pub(crate) start: Start,
    pub(crate) sizes: Sizes,
    pub(crate) hash: U64,
}

/// A header of any version.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    pub(crate) version: u16,
    pub(crate) compression: Compression,
    pub(crate) len: u64,
    pub(crate) total_size: Option<u64>,
    pub(crate) size: u64,
    pub(crate) hash: Hash,
}

impl Header {
    pub(crate) fn parse(data: &[u8]) -> Result<Self> {
        const WHAT: &str = "the compressed bundle's header";
        wire::expect_magic(data, &MAGIC, "a compressed bundle")?;
        let start = wire::record::<Start>(data, 0, WHAT)?;
        let (version, method) = (start.version.get(), start.method.get());
        let (len, total_size, size, hash) = match version {
            1 => {
                let Layout { sizes, hash, .. } = wire::record::<Layout<U32>>(data, 0, WHAT)?;
                (20, None, sizes.get().into(), hash)
            }
            2 => {
                let Layout { sizes: [total, size], hash, .. } =
                    wire::record::<Layout<[U32; 2]>>(data, 0, WHAT)?;
                (24, Some(total.get().into()), size.get().into(), hash)
            }
            3 => {
                let Layout { sizes: [total, size], hash, .. } =
                    wire::record::<Layout<[U64; 2]>>(data, 0, WHAT)?;
                (32, Some(total.get()), size.get(), hash)
            }
            _ => {
                return Err(Error::unsupported(
                    4,
                    "compressed bundle version",
                    Some(version.into()),
                ));
            }
        };
        let Some(&compression) = METHODS.get(usize::from(method)) else {
            return Err(Error::unsupported(6, "compression method", Some(method.into())));
        };
        if total_size.is_some_and(|total| total <= len) {
            return Err(Error::malformed(8, "a total size larger than the header"));
        }
        Ok(Self { version, compression, len, total_size, size, hash: Hash(hash.get()) })
    }
}
