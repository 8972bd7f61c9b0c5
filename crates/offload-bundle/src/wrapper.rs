//! The record that a HIP program hands to `__hipRegisterFatBinary`.

use offkit_core::{Error, Result, wire};
use zerocopy::little_endian::U64;

/// The record through which a 64-bit HIP program registers a bundle. It gives no length.
///
/// A linked file keeps these in `.hipFatBinSegment`, where the address may await relocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrapper {
    /// The record's version, which has always been 1.
    pub version: u32,
    /// The address of the bundle, plain or compressed.
    pub address: u64,
    /// Whether kpack has moved the code to archives. `address` then leads to their names.
    pub is_kpack: bool,
}

impl Wrapper {
    /// The size of the record.
    pub const LEN: usize = 24;

    /// Reads the record at the start of `data`.
    pub fn parse(data: &[u8]) -> Result<Self> {
        let [tag, address, _] = wire::record::<[U64; 3]>(data, 0, "a HIP wrapper")?;
        let [magic @ .., a, b, c, d] = tag.to_bytes();
        let is_kpack = match &magic {
            b"FPIH" => false,
            b"HIPK" => true,
            _ => return Err(Error::wrong_format("a HIP wrapper")),
        };
        Ok(Self { version: u32::from_le_bytes([a, b, c, d]), address: address.get(), is_kpack })
    }
}
