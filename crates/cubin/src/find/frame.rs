//! Cubins in bare zstd frames, as cuBLASLt keeps its largest ones.

use alloc::vec::Vec;

use gpu_target::Sm;
use offkit_core::codec::{Stream, ZstdFrame};
use offkit_core::elf::Header;
use offkit_core::wire::{self, Bytes};
use offkit_core::{Compression, Decoder, Error, Result};

use crate::Cubin;
use crate::cubin::header_target;

/// A zstd frame that expands to a cubin.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'data> {
    data: Bytes<'data>,
    content_size: Option<u64>,
    tables_end: u64,
    target: Sm,
}

impl<'data> Frame<'data> {
    /// Decodes only the first block, which is enough to see the ELF header.
    pub(crate) fn parse(data: &'data [u8], decoder: &mut Decoder) -> Result<Self> {
        let frame = ZstdFrame::parse(data)?;
        let first_block = frame.through_first_block()?;
        let mut start = [0; size_of::<Header>()];
        let read = decoder
            .reader(stream(first_block, None))
            .and_then(|mut reader| reader.read(&mut start));
        if read != Ok(start.len()) || !Cubin::sniff(&start) {
            return Err(Error::wrong_format("a cubin in a zstd frame")
                .with_offset(first_block.len() as u64));
        }
        let header = wire::record::<Header>(&start, 0, "the ELF header")?;
        let end = |offset: u64, count: u16, size: u64| {
            offset.saturating_add(size.saturating_mul(count.into()))
        };
        Ok(Self {
            data: Bytes(wire::head(data, frame.measure()?)),
            content_size: frame.content_size(),
            tables_end: end(header.shoff.get(), header.shnum.get(), 64).max(end(
                header.phoff.get(),
                header.phnum.get(),
                56,
            )),
            target: header_target(header),
        })
    }

    /// The frame's bytes.
    pub fn as_bytes(&self) -> &'data [u8] {
        self.data.0
    }

    /// The size after decoding, as the frame or else the ELF header declares it.
    pub fn size(&self) -> u64 {
        self.content_size.unwrap_or(self.tables_end)
    }

    /// The architecture in the ELF header. CUDA 13 records the suffix `a` only further inside.
    pub fn target(&self) -> Sm {
        self.target
    }

    /// Decodes the cubin into `buffer`.
    pub fn decode<'a>(&self, decoder: &mut Decoder, buffer: &'a mut Vec<u8>) -> Result<Cubin<'a>> {
        decoder.decode(stream(self.data.0, self.content_size), buffer)?;
        Cubin::parse(buffer).map_err(|error| error.with_offset(0))
    }
}

fn stream(frame: &[u8], size: Option<u64>) -> Stream<'_> {
    Stream { compression: Compression::Zstd, bytes: Bytes(frame), offset: 0, size }
}
