//! Writing an entry.

use alloc::vec::Vec;
use core::convert::Infallible;
use core::fmt;

use offkit_core::wire::Bytes;

use crate::entry::{FORMAT_VERSION, MAGIC};
use crate::{Generation, Inputs, Layout, WordSize};

/// An entry that is known to fit its layout, ready to be written.
#[derive(Debug, Clone, Copy)]
pub struct EntryWriter<'a> {
    layout: Layout,
    inputs: Inputs<'a>,
    source_count: u32,
    binary: Bytes<'a>,
}

/// Why a layout cannot hold an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteError {
    /// The entry has this many sources, where v0 takes exactly one.
    SourceCount(usize),
    /// A length or a count does not fit its field.
    TooLong,
}

impl<'a> EntryWriter<'a> {
    /// The entry which records that `inputs` compile to `binary`.
    pub fn new(layout: Layout, inputs: Inputs<'a>, binary: &'a [u8]) -> Result<Self, WriteError> {
        let sources = inputs.sources();
        if layout.generation == Generation::V0 && sources.len() != 1 {
            return Err(WriteError::SourceCount(sources.len()));
        }
        let source_count = u32::try_from(sources.len()).map_err(|_| WriteError::TooLong)?;
        let mut parts = sources.iter().copied().chain([inputs.options(), binary]);
        if parts.any(|part| part.len() as u64 > layout.word_size.max_value()) {
            return Err(WriteError::TooLong);
        }
        Ok(Self { layout, inputs, source_count, binary: Bytes(binary) })
    }

    /// The size of the file.
    pub fn size(&self) -> u64 {
        let mut size = 0u64;
        self.for_each_part(|part| size = size.saturating_add(part.len() as u64));
        size
    }

    /// The bytes of the file.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut file = Vec::with_capacity(usize::try_from(self.size()).unwrap_or(0));
        self.for_each_part(|part| file.extend_from_slice(part));
        file
    }

    /// Writes the file a field at a time, so `out` should be buffered.
    #[cfg(feature = "std")]
    pub fn write_to(&self, mut out: impl std::io::Write) -> std::io::Result<()> {
        self.emit(|part| out.write_all(part))
    }

    fn for_each_part(&self, mut visit: impl FnMut(&[u8])) {
        let Ok(()) = self.emit(|part| {
            visit(part);
            Ok::<_, Infallible>(())
        });
    }

    fn emit<E>(&self, mut out: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let word = self.layout.word_size.bytes().into();
        let length = |part: &[u8]| (part.len() as u64).to_le_bytes();
        out(&MAGIC)?;
        match self.layout.generation {
            Generation::V0 if self.layout.word_size == WordSize::Eight => out(&[0; 4])?,
            Generation::V0 => {}
            Generation::V1 => {
                let fields = [FORMAT_VERSION, self.inputs.bitness(), self.source_count];
                out(fields.map(u32::to_le_bytes).as_flattened())?;
            }
        }
        out(length(self.inputs.options()).split_at(word).0)?;
        out(length(self.binary.0).split_at(word).0)?;
        out(self.inputs.options())?;
        for source in self.inputs.sources() {
            out(length(source).split_at(word).0)?;
            out(source)?;
        }
        out(self.binary.0)
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SourceCount(count) => write!(f, "a v0 entry takes one source, not {count}"),
            Self::TooLong => f.write_str("a length or a count does not fit the layout's 32 bits"),
        }
    }
}

impl core::error::Error for WriteError {}
