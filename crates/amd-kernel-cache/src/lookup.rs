//! What a lookup asks for, and why it may fail.

use core::fmt;

use offkit_core::wire::Bytes;

use crate::{Error, ErrorKind};

/// Everything that decides the result of one build.
///
/// The bytes are compared exactly. Files that a source includes count only if they are among the
/// sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Inputs<'a> {
    options: &'a [u8],
    sources: &'a [&'a [u8]],
    bitness: u32,
}

impl<'a> Inputs<'a> {
    /// The build of `sources` with `options`. ROCm joins its arguments with no separator.
    pub const fn new(options: &'a [u8], sources: &'a [&'a [u8]]) -> Self {
        Self { options, sources, bitness: 0 }
    }

    /// Sets a tag that v1 stores and compares, and v0 ignores. The default is 0, as in ROCm.
    #[must_use]
    pub const fn with_bitness(self, bitness: u32) -> Self {
        Self { bitness, ..self }
    }

    /// The compiler's options.
    pub const fn options(&self) -> &'a [u8] {
        self.options
    }

    /// The sources, in order.
    pub const fn sources(&self) -> &'a [&'a [u8]] {
        self.sources
    }

    /// The [tag](Self::with_bitness).
    pub const fn bitness(&self) -> u32 {
        self.bitness
    }
}

impl fmt::Debug for Inputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inputs")
            .field("options", &Bytes(self.options))
            .field("sources", &self.sources.len())
            .field("bitness", &self.bitness)
            .finish()
    }
}

/// Why a lookup found no binary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Miss {
    /// No file has the key's name.
    Absent,
    /// Another process is writing the file in place.
    Busy,
    /// The folder belongs to this other version of the compiler.
    CompilerVersion(u32),
    /// The file does not start like an entry.
    NotAnEntry,
    /// The file has another format version.
    FormatVersion,
    /// The file's lengths do not add up to its size.
    Damaged(Error),
    /// The entry has another [bitness](Inputs::with_bitness).
    Bitness,
    /// The entry has another number of sources.
    SourceCount,
    /// The entry's options have another length.
    OptionsLength,
    /// The entry's options have the same length, but other bytes.
    Options,
    /// The entry's source at this position has another length.
    SourceLength(usize),
    /// The entry's source at this position has the same length, but other bytes.
    Source(usize),
}

impl From<Error> for Miss {
    /// The miss that comes of a file which [`Entry::parse_as`](crate::Entry::parse_as) rejects.
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::WrongFormat => Self::NotAnEntry,
            ErrorKind::Unsupported => Self::FormatVersion,
            _ => Self::Damaged(error),
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("no entry has this key"),
            Self::Busy => f.write_str("another process is writing the entry"),
            Self::CompilerVersion(found) => write!(f, "the cache is for compiler version {found}"),
            Self::NotAnEntry => f.write_str("the file with this key is not a cache entry"),
            Self::FormatVersion => f.write_str("the entry has another format version"),
            Self::Damaged(error) => write!(f, "the entry is damaged: {error}"),
            Self::Bitness => f.write_str("the entry has another bitness"),
            Self::SourceCount => f.write_str("the entry has another number of sources"),
            Self::OptionsLength => f.write_str("the entry's options have another length"),
            Self::Options => f.write_str("the entry's options have other contents"),
            Self::SourceLength(at) => write!(f, "the entry's source {at} has another length"),
            Self::Source(at) => write!(f, "the entry's source {at} has other contents"),
        }
    }
}

impl core::error::Error for Miss {}
