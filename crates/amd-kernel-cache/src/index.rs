//! The `cacheDir` file.

use alloc::vec::Vec;

use crate::hash::little_endian;
use crate::{Error, Generation, Layout, Result, WordSize};

/// The `cacheDir` file of a chip folder. It lists no entries.
///
/// It is a `u32` compiler version and then a count of bytes: a `u32`, or in v1 with 8-byte words,
/// four bytes of padding and a `u64`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Index {
    compiler_version: u32,
    size_counter: u64,
    counter_size: WordSize,
}

impl Index {
    /// The index of an empty folder for entries of `layout`.
    pub const fn new(layout: Layout, compiler_version: u32) -> Self {
        let counter_size = match layout.generation {
            Generation::V0 => WordSize::Four,
            Generation::V1 => layout.word_size,
        };
        Self { compiler_version, size_counter: 0, counter_size }
    }

    /// Reads a whole file, whose size tells its form.
    pub fn parse(data: &[u8]) -> Result<Self> {
        let (version, counter, counter_size) = match data.split_first_chunk() {
            Some((version, counter @ [_, _, _, _])) => (version, counter, WordSize::Four),
            Some((version, [_, _, _, _, counter @ ..])) if counter.len() == 8 => {
                (version, counter, WordSize::Eight)
            }
            _ => return Err(Error::malformed(0, "an index of 8 or 16 bytes")),
        };
        let compiler_version = u32::from_le_bytes(*version);
        Ok(Self { compiler_version, size_counter: little_endian(counter), counter_size })
    }

    /// The build number of the compiler that made the entries.
    pub const fn compiler_version(&self) -> u32 {
        self.compiler_version
    }

    /// Roughly the bytes that the entries take. AMD's runtime miscounts in both directions.
    pub const fn size_counter(&self) -> u64 {
        self.size_counter
    }

    /// This index with another compiler version.
    #[must_use]
    pub const fn with_compiler_version(self, compiler_version: u32) -> Self {
        Self { compiler_version, ..self }
    }

    /// This index with another counter, which stops at the most that its field holds.
    #[must_use]
    pub fn with_size_counter(self, size: u64) -> Self {
        Self { size_counter: size.min(self.counter_size.max_value()), ..self }
    }

    /// The bytes of the file.
    pub fn to_vec(&self) -> Vec<u8> {
        let fields = [self.compiler_version.into(), self.size_counter].map(u64::to_le_bytes);
        let width = self.counter_size.bytes().into();
        fields.into_iter().flat_map(|field| field.into_iter().take(width)).collect()
    }

    /// Writes the file, in a single call.
    #[cfg(feature = "std")]
    pub fn write_to(&self, mut out: impl std::io::Write) -> std::io::Result<()> {
        out.write_all(&self.to_vec())
    }
}
