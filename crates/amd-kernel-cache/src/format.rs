//! The variants of the format, which follow from who compiled the writer, and when.

use core::fmt;

use crate::{Inputs, Key, KeyHash};

/// A revision of AMD's cache code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// From 2015, with exactly one source in an entry.
    V0,
    /// From ROCm 1.6 to 3.3, with any number of sources.
    V1,
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::V0 => "v0",
            Self::V1 => "v1",
        })
    }
}

/// The size of the writer's `size_t`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WordSize {
    /// A 32-bit process.
    Four,
    /// A 64-bit process.
    Eight,
}

impl WordSize {
    /// The size in bytes.
    pub const fn bytes(self) -> u8 {
        match self {
            Self::Four => 4,
            Self::Eight => 8,
        }
    }

    pub(crate) const fn max_value(self) -> u64 {
        match self {
            Self::Four => u32::MAX as u64,
            Self::Eight => u64::MAX,
        }
    }
}

/// How the bytes of an entry are arranged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Layout {
    /// Which fields the header has.
    pub generation: Generation,
    /// How wide the lengths are.
    pub word_size: WordSize,
}

impl Layout {
    /// Every layout, the likeliest first.
    pub const ALL: &'static [Self] = &[
        Self::new(Generation::V1, WordSize::Eight),
        Self::new(Generation::V1, WordSize::Four),
        Self::new(Generation::V0, WordSize::Eight),
        Self::new(Generation::V0, WordSize::Four),
    ];

    /// The layout of `generation` at `word_size`.
    pub const fn new(generation: Generation, word_size: WordSize) -> Self {
        Self { generation, word_size }
    }
}

/// How entries are arranged and named. Two programs share entries only if they share a format.
///
/// The default is that of ROCm on 64-bit Linux.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    generation: Generation,
    hash: KeyHash,
}

impl Format {
    /// The format of `generation` when built with `hash`, which also fixes the word size.
    pub const fn new(generation: Generation, hash: KeyHash) -> Self {
        Self { generation, hash }
    }

    /// Every format, the likeliest first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Layout::ALL.iter().flat_map(|&layout| Self::with_layout(layout))
    }

    pub(crate) fn with_layout(layout: Layout) -> impl Iterator<Item = Self> + Clone {
        let hashes = KeyHash::ALL.iter().filter(move |hash| hash.word_size() == layout.word_size);
        hashes.map(move |&hash| Self::new(layout.generation, hash))
    }

    /// How an entry is arranged.
    pub const fn layout(self) -> Layout {
        Layout::new(self.generation, self.hash.word_size())
    }

    /// The hash that keys are made from.
    pub const fn hash(self) -> KeyHash {
        self.hash
    }

    /// The key under which the build of `inputs` is filed.
    pub fn key(self, inputs: &Inputs<'_>) -> Key {
        self.key_of(inputs.options(), inputs.sources().iter().copied())
    }

    #[allow(clippy::cast_possible_truncation, reason = "a key is the low half")]
    pub(crate) fn key_of<'a>(self, options: &[u8], sources: impl Iterator<Item = &'a [u8]>) -> Key {
        let options = self.hash.hash(options);
        let sources = sources.fold(0, |all, source| all ^ self.hash.hash(source));
        Key(match self.generation {
            Generation::V0 => sources ^ (options << 1),
            Generation::V1 => (sources ^ options) << 1,
        } as u32)
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::new(Generation::V1, KeyHash::Gnu64)
    }
}
