//! The records as they are stored.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub(crate) const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];

#[derive(Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) magic: [u8; 4],
    pub(crate) version: U32,
    pub(crate) size: U64,
    pub(crate) entries_offset: U64,
    /// The size of the one entry in version 1, and the number of entries in version 2.
    pub(crate) entries_extent: U64,
}

#[derive(Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(crate) struct EntryHeader {
    pub(crate) image_kind: U16,
    pub(crate) offload_kind: U16,
    pub(crate) flags: U32,
    pub(crate) strings_offset: U64,
    pub(crate) string_count: U64,
    pub(crate) image_offset: U64,
    pub(crate) image_size: U64,
}

/// What an entry says that its image is. Real files also say [`NONE`](Self::NONE) of an ELF.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageKind(pub u16);

impl ImageKind {
    /// Not stated.
    pub const NONE: Self = Self(0);
    /// An object file.
    pub const OBJECT: Self = Self(1);
    /// LLVM bitcode.
    pub const BITCODE: Self = Self(2);
    /// A cubin.
    pub const CUBIN: Self = Self(3);
    /// A fatbin or an offload bundle.
    pub const FATBINARY: Self = Self(4);
    /// PTX.
    pub const PTX: Self = Self(5);
    /// SPIR-V.
    pub const SPIRV: Self = Self(6);
}

/// The programming model that an image belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OffloadKind(pub u16);

impl OffloadKind {
    /// OpenMP.
    pub const OPENMP: Self = Self(1);
    /// CUDA.
    pub const CUDA: Self = Self(2);
    /// HIP, as LLVM 19 numbers it.
    pub const HIP_LLVM19: Self = Self(3);
    /// HIP, as LLVM 22 numbers it under the same format version.
    pub const HIP: Self = Self(4);
    /// SYCL.
    pub const SYCL: Self = Self(8);
}
