//! The record that a CUDA program hands to `__cudaRegisterFatBinary`.

use offkit_core::{Error, Result, wire};
use zerocopy::little_endian::U64;

/// The record through which a 64-bit CUDA program registers a fatbin. It gives no length.
///
/// A linked file keeps these in `.nvFatBinSegment`, where the addresses may await relocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrapper {
    /// 1 for an ordinary module, and 2 for the result of a device link.
    pub version: u32,
    /// The address of the fatbin.
    pub address: u64,
    /// After a device link, the address of a null-terminated list of the fatbins that were linked.
    pub inputs_address: u64,
}

impl Wrapper {
    /// The size of the record.
    pub const LEN: usize = 24;

    /// Reads the record at the start of `data`.
    pub fn parse(data: &[u8]) -> Result<Self> {
        let [tag, address, inputs] = wire::record::<[U64; 3]>(data, 0, "a CUDA wrapper")?;
        let [0xb1, 0x43, 0x62, 0x46, version @ ..] = tag.to_bytes() else {
            return Err(Error::wrong_format("a CUDA wrapper"));
        };
        Ok(Self {
            version: u32::from_le_bytes(version),
            address: address.get(),
            inputs_address: inputs.get(),
        })
    }
}
