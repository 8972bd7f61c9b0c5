//! One build for one target, whichever vendor and container it belongs to.

use std::fmt;
use std::sync::Arc;

use amdgpu_object::CodeObject;
use cubin::{Cubin, Ptx};
use offload_bundle::{Location, Uri};

use crate::{Compression, Origin, Problem, Target, Version};

/// What the headers say about one image.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Image {
    /// The file or member that holds it.
    pub origin: Origin,
    /// The section that holds it.
    pub section: Option<Arc<str>>,
    /// Its module's number in that file or member. A module's images are alternatives.
    pub module: usize,
    /// Its number in its module.
    pub index: usize,
    /// The innermost container around it.
    pub container: Container,
    /// What it is.
    pub kind: Kind,
    /// Its architecture, as the container spells it.
    pub arch: Option<String>,
    /// Its architecture, if the name is understood.
    pub target: Option<Target>,
    /// A bundle's entry ID, or a fatbin's identifier.
    pub id: Option<String>,
    /// For PTX, its `.version`.
    pub ptx_version: Option<Version>,
    /// How it is stored.
    pub compression: Compression,
    /// Whether only the vendor's tools can decode it.
    pub is_opaque: bool,
    /// Where its stored bytes start: in the file or, inside a zip, in the zip's member.
    pub offset: u64,
    /// Its bytes in the file. Images in one compressed stream share its bytes by their sizes.
    pub stored_size: u64,
    /// Its declared size after decoding, which can include a NUL or seven bytes of padding.
    pub size: u64,
    /// Whether `offset` and `size` name exactly its bytes in a file on disk.
    pub(crate) is_addressable: bool,
    /// Whether it is a member of a fatbin's group.
    pub(crate) is_grouped: bool,
}

impl Image {
    /// Its code object URI. A compressed image, or one in a zip or a fatbin, has none.
    pub fn uri(&self) -> Option<String> {
        let path = std::path::absolute(self.origin.file()).ok().filter(|_| self.is_addressable)?;
        let path = Location::File(path.into_os_string().into_encoded_bytes());
        Some(Uri::new(path, self.offset, Some(self.size)).to_string())
    }

    /// The problem for an error whose offset counts from the start of this image.
    pub(crate) fn problem(&self, error: offkit_core::Error) -> Problem {
        let is_in_place = self.compression == Compression::None;
        let error =
            if is_in_place { error.at(self.offset) } else { error.with_offset(self.offset) };
        let problem = Problem::of_error(&self.origin, error);
        let arch = self.arch.as_deref().unwrap_or("no architecture");
        Problem {
            message: format!("module {}, {} for {arch}: {error}", self.module, self.kind),
            ..problem
        }
    }
}

/// What holds an [`Image`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Container {
    /// A clang offload bundle, compressed or not.
    Bundle,
    /// An NVIDIA fatbin.
    Fatbin,
    /// LLVM's OffloadBinary.
    OffloadBinary,
    /// Nothing: the image lies loose in a file or section.
    None,
}

impl Container {
    /// Its name in JSON, such as `offload-binary`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bundle => "bundle",
            Self::Fatbin => "fatbin",
            Self::OffloadBinary => "offload-binary",
            Self::None => "none",
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What an [`Image`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// NVIDIA machine code.
    Cubin,
    /// NVIDIA assembly that the driver can compile.
    Ptx,
    /// PTX that has yet to be linked.
    RelocPtx,
    /// NVIDIA's input to link-time optimisation.
    LtoIr,
    /// NVIDIA's Tile IR.
    TileIr,
    /// AMD machine code.
    CodeObject,
    /// LLVM bitcode.
    Bitcode,
    /// SPIR-V.
    Spirv,
    /// Source or assembly text.
    Text,
    /// Anything else.
    Other,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Cubin,
        Self::Ptx,
        Self::RelocPtx,
        Self::LtoIr,
        Self::TileIr,
        Self::CodeObject,
        Self::Bitcode,
        Self::Spirv,
        Self::Text,
        Self::Other,
    ];

    /// How many of a payload's first bytes settle its kind.
    pub(crate) const SNIFFED_LEN: u64 = 1024;

    /// Its name in JSON, such as `code-object`.
    pub const fn name(self) -> &'static str {
        self.name_and_extension().0
    }

    pub(crate) const fn extension(self) -> &'static str {
        self.name_and_extension().1
    }

    const fn name_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Cubin => ("cubin", "cubin"),
            Self::Ptx => ("ptx", "ptx"),
            Self::RelocPtx => ("reloc-ptx", "ptx"),
            Self::LtoIr => ("lto-ir", "ltoir"),
            Self::TileIr => ("tile-ir", "tileir"),
            Self::CodeObject => ("code-object", "co"),
            Self::Bitcode => ("bitcode", "bc"),
            Self::Spirv => ("spirv", "spv"),
            Self::Text => ("text", "txt"),
            Self::Other => ("other", "bin"),
        }
    }

    pub(crate) fn sniff(payload: &[u8]) -> Self {
        let start = offkit_core::wire::head(payload, Self::SNIFFED_LEN);
        let is_text = || {
            // The cut may fall inside a character.
            let is_utf8 =
                str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
            is_utf8
                && start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
        };
        match start {
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Self::Spirv,
            _ if CodeObject::sniff(start) => Self::CodeObject,
            _ if Cubin::sniff(start) => Self::Cubin,
            _ if Ptx::sniff(payload) => Self::Ptx,
            [_, ..] if is_text() => Self::Text,
            _ => Self::Other,
        }
    }

    pub(crate) fn of_fatbin(kind: nv_fatbin::Kind) -> Self {
        match kind {
            nv_fatbin::Kind::CUBIN => Self::Cubin,
            nv_fatbin::Kind::PTX => Self::Ptx,
            nv_fatbin::Kind::RELOCATABLE_PTX => Self::RelocPtx,
            nv_fatbin::Kind::LTO_IR => Self::LtoIr,
            nv_fatbin::Kind::TILE_IR => Self::TileIr,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
