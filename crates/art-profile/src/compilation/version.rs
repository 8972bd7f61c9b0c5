//! The versions of the format, and what each can store.

use core::fmt;

use offkit_core::wire;

use super::MethodFlags;
use super::stream::Reader;
use crate::{Error, Result};

const PROFILE_MAGIC: [u8; 4] = *b"pro\0";
const METADATA_MAGIC: [u8; 4] = *b"prm\0";
pub(super) const MAGICS: [[u8; 4]; 2] = [PROFILE_MAGIC, METADATA_MAGIC];

/// The version of a `.prof` or `.profm` file. Each Android release reads only its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Version {
    /// Android 7. Read only.
    V001,
    /// Android 8.0. Read only.
    V005,
    /// Android 8.1. Read only.
    V009,
    /// Android 9 to 11, and the `baseline.prof` of an APK.
    V010,
    /// The boot image of Android 11.
    V012,
    /// Android 12 and later.
    V015,
    /// The boot image of Android 12 and later.
    V016,
    /// Metadata with classes by `class_def` index. Read only.
    Metadata001,
    /// Metadata that also has the type counts that 015 needs.
    Metadata002,
}

impl Version {
    const ALL: [Self; 9] = [
        Self::V001,
        Self::V005,
        Self::V009,
        Self::V010,
        Self::V012,
        Self::V015,
        Self::V016,
        Self::Metadata001,
        Self::Metadata002,
    ];

    /// The three digits in the header, such as `010`.
    pub const fn digits(self) -> &'static str {
        match self {
            Self::V001 | Self::Metadata001 => "001",
            Self::Metadata002 => "002",
            Self::V005 => "005",
            Self::V009 => "009",
            Self::V010 => "010",
            Self::V012 => "012",
            Self::V015 => "015",
            Self::V016 => "016",
        }
    }

    /// Whether this is a version of `.profm` files.
    pub const fn is_metadata(self) -> bool {
        matches!(self, Self::Metadata001 | Self::Metadata002)
    }

    pub(crate) const fn is_sectioned(self) -> bool {
        matches!(self, Self::V015 | Self::V016)
    }

    /// The flags that this version can store.
    pub(crate) const fn flags(self) -> MethodFlags {
        match self {
            Self::Metadata001 | Self::Metadata002 => MethodFlags::NONE,
            Self::V001 | Self::V005 => MethodFlags::HOT,
            Self::V009 | Self::V010 | Self::V015 => MethodFlags::REGULAR,
            Self::V012 | Self::V016 => MethodFlags(u16::MAX),
        }
    }

    /// Whether counts and positions of DEX files take one byte and not two.
    pub(super) const fn has_narrow_positions(self) -> bool {
        matches!(self, Self::V005 | Self::V009 | Self::V010 | Self::Metadata001)
    }

    pub(super) fn header(self) -> alloc::vec::Vec<u8> {
        let magic = if self.is_metadata() { METADATA_MAGIC } else { PROFILE_MAGIC };
        [&magic, self.digits().as_bytes(), &[0]].concat()
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let expect = |magic: [u8; 4]| wire::expect_magic(reader.rest(), &magic, "an ART profile");
        expect(PROFILE_MAGIC).or_else(|_| expect(METADATA_MAGIC))?;
        let header = reader.bytes(8, "the header")?;
        Self::ALL.into_iter().find(|version| version.header() == header).ok_or_else(|| {
            let digits = str::from_utf8(wire::until_nul(wire::tail(header, 4)));
            Error::unsupported(4, "profile version", digits.ok().and_then(|d| d.parse().ok()))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_metadata() { "metadata" } else { "profile" };
        write!(f, "{kind} {}", self.digits())
    }
}
