//! The addresses that a linked file holds as data.

use std::ops::Range;

use offkit_core::elf::{self, Rela, Symbol};
use zerocopy::little_endian::U64;

use super::linked::{Linked, Machine, overlap};
use super::{Refusal, refuse};

const DT_SYMTAB: u64 = 6;
/// The tags of the address and the size of each table of relocations.
const DT_RELA: (u64, u64) = (7, 8);
const DT_JMPREL: (u64, u64) = (23, 2);
const DT_RELR: (u64, u64) = (36, 35);
/// REL, CREL, Android's packed REL, RELA and RELR, and AArch64's signed RELR.
const DT_OTHER_RELOCATIONS: [u64; 6] =
    [17, 0x4000_0026, 0x6000_000f, 0x6000_0011, 0x6fff_e000, 0x7000_0012];
pub(super) const SHF_EXECINSTR: u64 = 4;

/// A word in memory that the loader fills in, or that is a wrapper's in a fixed executable.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pointer<'data> {
    /// The address of the word.
    pub(super) slot: u64,
    /// The address that it gets, if that is one in this file.
    pub(super) target: Option<u64>,
    pub(super) source: Source<'data>,
}

/// Where the file keeps a pointer's target.
#[derive(Debug, Clone, Copy)]
pub(super) enum Source<'data> {
    Addend(&'data Rela),
    Slot,
    /// In a symbol, to which this is added.
    Symbol(i64),
}

impl Pointer<'_> {
    /// Whether it lies in `addresses` or leads there.
    pub(super) fn involves(&self, addresses: &Range<u64>) -> bool {
        overlap(addresses, &(self.slot..self.slot.saturating_add(8)))
            || self.target.is_some_and(|target| addresses.contains(&target))
    }
}

impl<'data> Linked<'data> {
    /// Visits what each dynamic relocation does.
    pub(super) fn relocations(&self, mut visit: impl FnMut(Pointer<'data>)) -> Result<(), Refusal> {
        if let Some(tag) = DT_OTHER_RELOCATIONS.into_iter().find(|&tag| self.tag(tag).is_some()) {
            refuse!("its relocations are in a form that is not understood (dynamic tag {tag:#x})");
        }
        let symbols = self.dynamic_symbols()?;
        for (address, size) in [DT_RELA, DT_JMPREL] {
            for relocation in self.table::<Rela>(address, size)? {
                visit(self.explain(relocation, symbols)?);
            }
        }
        // An even entry is an address. An odd one is a bitmap of the 63 words that come next.
        let mut next = 0_u64;
        for entry in self.table::<U64>(DT_RELR.0, DT_RELR.1)?.iter().map(|entry| entry.get()) {
            let (first, bits, count) =
                if entry & 1 == 0 { (entry, 1, 1) } else { (next, entry >> 1, 63) };
            for index in (0..count).filter(|index| bits >> index & 1 == 1) {
                let slot = first.wrapping_add(8 * index);
                let target = self.word_at(slot).map(|word| word.get());
                visit(Pointer { slot, target, source: Source::Slot });
            }
            next = first.wrapping_add(8 * count);
        }
        Ok(())
    }

    /// Visits the words of a fixed executable's data whose values `is_wanted`.
    ///
    /// Nothing marks the pointers among them, so some may only look like one.
    pub(super) fn unmarked_pointers(
        &self,
        is_wanted: impl Fn(u64) -> bool,
        mut visit: impl FnMut(Pointer<'data>),
    ) -> Result<(), Refusal> {
        let holds_data = |section: &&elf::Section| {
            section.kind == elf::SHT_PROGBITS
                && section.flags.get() & SHF_EXECINSTR == 0
                && !is_wanted(section.address.get())
        };
        for section in self.loaded_sections().filter(|_| self.is_fixed()).filter(holds_data) {
            let first = section.address.get().next_multiple_of(8);
            let bytes = self.elf.section_bytes(section)?;
            let (words, _) =
                offkit_core::wire::tail(bytes, first - section.address.get()).as_chunks();
            for (slot, word) in (first..).step_by(8).zip(words) {
                let target = u64::from_le_bytes(*word);
                if is_wanted(target) {
                    visit(Pointer { slot, target: Some(target), source: Source::Slot });
                }
            }
        }
        Ok(())
    }

    /// Whether the word at `slot` is the one by which a wrapper leads to its module.
    pub(super) fn is_wrapper_slot(&self, slot: u64) -> bool {
        self.bytes_at(slot.wrapping_sub(8), nv_fatbin::Wrapper::LEN as u64).is_some_and(|record| {
            nv_fatbin::Wrapper::parse(record).is_ok()
                || offload_bundle::Wrapper::parse(record).is_ok()
        })
    }

    fn dynamic_symbols(&self) -> Result<&'data [Symbol], Refusal> {
        match (self.tag(DT_SYMTAB), self.elf.section_of_kind(elf::SHT_DYNSYM)) {
            (None, _) => Ok(&[]),
            (Some(address), Some(section)) if section.address == address => {
                Ok(self.elf.section_table(section)?)
            }
            _ => refuse!("no section describes its dynamic symbols"),
        }
    }

    fn explain(
        &self,
        relocation: &'data Rela,
        symbols: &[Symbol],
    ) -> Result<Pointer<'data>, Refusal> {
        use Machine::{Aarch64, X86_64};
        let (slot, addend) = (relocation.rel.offset.get(), relocation.addend.get());
        let (target, source) = match (self.machine, relocation.rel.kind.get()) {
            // RELATIVE and IRELATIVE.
            (X86_64, 8 | 37) | (Aarch64, 1027 | 1032) => {
                (Some(addend.cast_unsigned()), Source::Addend(relocation))
            }
            // ABS64, GLOB_DAT and JUMP_SLOT.
            (X86_64, 1 | 6 | 7) | (Aarch64, 257 | 1025 | 1026) => {
                let Some(symbol) = symbols.get(relocation.rel.symbol.get() as usize) else {
                    refuse!("the relocation of address {slot:#x} names no symbol");
                };
                let target = symbol.value.get().wrapping_add_signed(addend);
                ((symbol.section != 0).then_some(target), Source::Symbol(addend))
            }
            // NONE, COPY and those of thread-local storage.
            (X86_64, 0 | 5 | 16..=18 | 36) | (Aarch64, 0 | 1024 | 1028..=1031) => {
                (None, Source::Slot)
            }
            (_, kind) => refuse!("the relocation of address {slot:#x} has the unknown type {kind}"),
        };
        Ok(Pointer { slot, target, source })
    }
}
