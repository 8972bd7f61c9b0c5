//! The records as they are stored.

use core::ops::BitOr;

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The magic, the version and the header size. The magic alone also occurs in code that tests for it.
pub(crate) const SIGNATURE: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
pub(crate) const FATBIN_HEADER_LEN: u64 = 16;
pub(crate) const ENTRY_HEADER_LEN: u64 = size_of::<EntryHeader>() as u64;

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(crate) struct EntryHeader {
    pub(crate) kind: U16,
    pub(crate) layout_version: U16,
    /// In a member of a group, the offset of its image in the decoded stream.
    pub(crate) header_size: U32,
    pub(crate) stored_size: U64,
    pub(crate) compressed_size: U32,
    /// The offset of a `u32` offset and length. In a group, of its member count and table size.
    pub(crate) options_offset: U32,
    pub(crate) minor: U16,
    pub(crate) major: U16,
    pub(crate) arch: U32,
    pub(crate) identifier_offset: U32,
    pub(crate) identifier_len: U32,
    pub(crate) flags: U64,
    pub(crate) obfuscation: U64,
    pub(crate) decoded_size: U64,
}

/// What an entry holds. New releases add kinds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind(pub u16);

impl Kind {
    /// PTX text.
    pub const PTX: Self = Self(0x01);
    /// A cubin.
    pub const CUBIN: Self = Self(0x02);
    /// The input of link-time optimisation.
    pub const LTO_IR: Self = Self(0x08);
    /// PTX that is linked at load time.
    pub const RELOCATABLE_PTX: Self = Self(0x40);
    /// Tile IR.
    pub const TILE_IR: Self = Self(0x80);
    /// Several images in one compressed stream.
    pub const GROUP: Self = Self(0x100);

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::PTX | Self::RELOCATABLE_PTX)
    }
}

/// The flags of an entry. New releases add bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Flags(pub u64);

impl Flags {
    /// The code uses 64-bit addresses.
    pub const ADDRESS_64: Self = Self(0x1);
    /// It was built with `-G`.
    pub const DEBUG: Self = Self(0x2);
    /// The host runs Linux.
    pub const HOST_LINUX: Self = Self(0x10);
    /// The host runs Windows.
    pub const HOST_WINDOWS: Self = Self(0x40);
    /// The payload is one LZ4 block.
    pub const LZ4: Self = Self(0x2000);
    /// The payload is one zstd frame.
    pub const ZSTD: Self = Self(0x8000);
    /// The payload is scrambled, whatever codec is flagged.
    pub const OBFUSCATED: Self = Self(0x1_0000);
    /// The architecture has the suffix `a`.
    pub const SUFFIX_A: Self = Self(0x10_0000);
    /// The architecture has the suffix `f`.
    pub const SUFFIX_F: Self = Self(0x20_0000);
    /// Never seen, and presumed to be an older codec.
    pub(crate) const UNKNOWN_CODEC: Self = Self(0x1000);

    /// Whether all the bits of `other` are set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
