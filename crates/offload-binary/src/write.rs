//! Writing an OffloadBinary.

use alloc::vec::Vec;
use std::io::{self, Write};

use offkit_core::wire::{self, Bytes, refusal};
use zerocopy::IntoBytes;

use crate::layout::{EntryHeader, Header, MAGIC};
use crate::read::{LONGEST_STRING, MOST_STRINGS};
use crate::{Entry, ImageKind, OffloadKind};

/// Writes one image as a version 1 binary, which every LLVM reads.
///
/// For several images, write one binary after another.
#[derive(Debug, Clone)]
pub struct OffloadBinaryWriter<'data> {
    image_kind: ImageKind,
    offload_kind: OffloadKind,
    flags: u32,
    strings: Vec<(&'data [u8], &'data [u8])>,
    image: Bytes<'data>,
}

impl<'data> OffloadBinaryWriter<'data> {
    /// A binary with this image and no strings. LLVM expects at least `triple` and `arch`.
    pub fn new(image_kind: ImageKind, offload_kind: OffloadKind, image: &'data [u8]) -> Self {
        Self { image_kind, offload_kind, flags: 0, strings: Vec::new(), image: Bytes(image) }
    }

    /// A binary with an existing entry's image, strings, kinds and flags, known or not.
    pub fn from_entry(entry: &Entry<'data>) -> Self {
        let writer = Self::new(entry.image_kind(), entry.offload_kind(), entry.payload());
        Self { flags: entry.flags(), strings: entry.strings().collect(), ..writer }
    }

    /// Sets the entry's flags.
    #[must_use]
    pub fn with_flags(self, flags: u32) -> Self {
        Self { flags, ..self }
    }

    /// Adds a key and its value.
    #[must_use]
    pub fn with_string(mut self, key: &'data [u8], value: &'data [u8]) -> Self {
        self.strings.push((key, value));
        self
    }

    /// Writes the binary to memory.
    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        self.write_to(&mut out)?;
        Ok(out)
    }

    /// Writes the binary. A refusal comes before any byte is written.
    #[allow(clippy::arithmetic_side_effects)] // Sums of lengths in memory fit 64 bits.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        let texts = || self.strings.iter().flat_map(|&(key, value)| [key, value]);
        if self.strings.len() as u64 > MOST_STRINGS {
            return Err(refusal("an entry takes at most 256 strings"));
        } else if texts().any(|text| text.contains(&0) || text.len() as u64 >= LONGEST_STRING) {
            return Err(refusal("a string must be shorter than 64 KiB and hold no NUL"));
        }

        let entry_at = size_of::<Header>() as u64;
        let map_at = entry_at + size_of::<EntryHeader>() as u64;
        let texts_at = map_at + 16 * self.strings.len() as u64;
        let (mut map, mut text_table) = (Vec::new(), alloc::vec![0]);
        for text in texts() {
            map.extend((texts_at + text_table.len() as u64).to_le_bytes());
            text_table.extend(text.iter().chain(&[0]));
        }
        text_table.resize(text_table.len().next_multiple_of(8), 0);
        let image_at = texts_at + text_table.len() as u64;
        let image_end = image_at + self.image.0.len() as u64;

        let header = Header {
            magic: MAGIC,
            version: 1.into(),
            size: image_end.next_multiple_of(8).into(),
            entries_offset: entry_at.into(),
            entries_extent: (map_at - entry_at).into(),
        };
        let entry = EntryHeader {
            image_kind: self.image_kind.0.into(),
            offload_kind: self.offload_kind.0.into(),
            flags: self.flags.into(),
            strings_offset: map_at.into(),
            string_count: (self.strings.len() as u64).into(),
            image_offset: image_at.into(),
            image_size: (self.image.0.len() as u64).into(),
        };
        out.write_all(&[header.as_bytes(), entry.as_bytes(), &map, &text_table].concat())?;
        out.write_all(self.image.0)?;
        wire::write_zeros(&mut out, header.size.get() - image_end)
    }
}
