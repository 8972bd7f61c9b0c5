//! A linked ELF file, as its loader sees it.

use std::ops::Range;

use offkit_core::elf::{self, Elf, Section, Segment};
use offkit_core::wire;
use zerocopy::little_endian::U64;

use super::{Refusal, refuse};

pub(super) const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const ET_EXEC: u16 = 2;
const ET_DYN: u16 = 3;
const SHF_ALLOC: u64 = 2;
/// No address, offset or size of a real file comes near this, so sums of a few cannot overflow.
const LARGEST: u64 = 1 << 56;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Machine {
    X86_64,
    Aarch64,
}

pub(super) struct Linked<'data> {
    pub(super) elf: Elf<'data>,
    pub(super) machine: Machine,
    /// The tags and values of the dynamic section.
    pub(super) dynamic: &'data [[U64; 2]],
    /// The loaded segments, in the order of their addresses.
    pub(super) loads: Vec<&'data Segment>,
}

/// Whether `data` is a little-endian ELF executable or shared library.
pub(in crate::slim) fn is_linked(data: &[u8]) -> bool {
    let header = wire::record::<elf::Header>(data, 0, "");
    elf::machine(data).is_some()
        && header.is_ok_and(|header| matches!(header.kind.get(), ET_EXEC | ET_DYN))
}

impl<'data> Linked<'data> {
    pub(super) fn parse(data: &'data [u8]) -> Result<Self, Refusal> {
        let (machine, number) = match elf::machine(data) {
            Some(number @ 62) => (Machine::X86_64, number),
            Some(number @ 183) => (Machine::Aarch64, number),
            _ => refuse!("it is built for neither x86-64 nor AArch64"),
        };
        let elf = Elf::parse(data, "a linked ELF file", number)?;
        let of_segments = elf.segments.iter().flat_map(|segment| {
            let Segment { offset, address, file_size, memory_size, align, .. } = *segment;
            [offset, address, file_size, memory_size, align]
        });
        let of_sections = (elf.sections.iter())
            .flat_map(|section| [section.offset, section.address, section.size, section.align]);
        if of_segments.chain(of_sections).any(|field| field > LARGEST) {
            refuse!("one of its sections or segments is impossibly far or large");
        } else if elf.sections.len() >= elf::SHN_LORESERVE.into() || elf.segments.len() > 1024 {
            refuse!("it has too many sections or segments");
        }

        let loads: Vec<_> = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD).collect();
        let end = |load: &Segment| load.address.get() + load.memory_size.get();
        if loads.windows(2).any(|pair| end(pair[0]) > pair[1].address.get())
            || loads.iter().any(|load| load.file_size > load.memory_size)
        {
            refuse!("its loaded segments overlap or are out of order");
        }
        let dynamic = match elf.segments.iter().find(|segment| segment.kind == PT_DYNAMIC) {
            Some(segment) => (segment.offset.get(), segment.file_size.get() / 16),
            None => (0, 0),
        };
        let dynamic: &[[U64; 2]] = wire::table(data, dynamic.0, dynamic.1, "the dynamic section")?;
        let dynamic = dynamic.split(|[tag, _]| *tag == 0).next().unwrap_or_default();
        let file = Self { elf, machine, dynamic, loads };
        let loaded = file.loaded_sections().map(|section| section.size.get());
        if loaded.fold(0, u64::saturating_add) > data.len() as u64 {
            refuse!("its sections overlap or reach past its end");
        }
        Ok(file)
    }

    /// Whether it is loaded at a fixed address, and so holds pointers without relocations.
    pub(super) fn is_fixed(&self) -> bool {
        self.elf.header.kind == ET_EXEC
    }

    pub(super) fn tag(&self, wanted: u64) -> Option<u64> {
        self.dynamic.iter().rfind(|[tag, _]| *tag == wanted).map(|[_, value]| value.get())
    }

    /// The sections that are loaded from the file.
    pub(super) fn loaded_sections(&self) -> impl Iterator<Item = &'data Section> + use<'data> {
        self.elf.sections.iter().filter(|section| {
            section.flags.get() & SHF_ALLOC != 0
                && section.kind != elf::SHT_NOBITS
                && section.size != 0
        })
    }

    /// The segment that loads all of `addresses` from the file.
    pub(super) fn load_of(&self, addresses: &Range<u64>) -> Option<&'data Segment> {
        let following = self.loads.partition_point(|load| load.address <= addresses.start);
        let load = self.loads[following.checked_sub(1)?];
        (addresses.end <= load.addresses().end).then_some(load)
    }

    /// Where in the file the `len` bytes at `address` come from.
    pub(super) fn offset_of(&self, address: u64, len: u64) -> Option<u64> {
        let load = self.load_of(&(address..address.checked_add(len)?))?;
        Some(load.offset.get() + (address - load.address.get()))
    }

    pub(super) fn bytes_at(&self, address: u64, len: u64) -> Option<&'data [u8]> {
        wire::bytes(self.elf.data, self.offset_of(address, len)?, len, "").ok()
    }

    pub(super) fn word_at(&self, address: u64) -> Option<&'data U64> {
        wire::record(self.bytes_at(address, 8)?, 0, "").ok()
    }

    /// The table whose address and size are the values of these tags; empty if there is none.
    pub(super) fn table<T: wire::Record>(
        &self,
        address: u64,
        size: u64,
    ) -> Result<&'data [T], Refusal> {
        let (Some(address), Some(size @ 1..)) = (self.tag(address), self.tag(size)) else {
            return Ok(&[]);
        };
        match self.bytes_at(address, size).map(<[T] as zerocopy::FromBytes>::ref_from_bytes) {
            Some(Ok(table)) => Ok(table),
            _ => refuse!("its relocation table at address {address:#x} is not all there"),
        }
    }
}

/// The bytes that a section or segment has in the file.
pub(super) trait Extent {
    fn offsets(&self) -> Range<u64>;
    fn addresses(&self) -> Range<u64>;
}

impl Extent for Section {
    fn offsets(&self) -> Range<u64> {
        let size = if self.kind == elf::SHT_NOBITS { 0 } else { self.size.get() };
        self.offset.get()..self.offset.get() + size
    }

    fn addresses(&self) -> Range<u64> {
        self.address.get()..self.address.get() + self.size.get()
    }
}

impl Extent for Segment {
    fn offsets(&self) -> Range<u64> {
        self.offset.get()..self.offset.get() + self.file_size.get()
    }

    fn addresses(&self) -> Range<u64> {
        self.address.get()..self.address.get() + self.file_size.get()
    }
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}
