//! Little-endian ELF64, as both vendors use it for device code. Not part of the stable API.
//!
//! General ELF readers refuse these files over their versions, alignments and section types.
#![allow(missing_docs)] // The fields are those of the System V ABI.

use zerocopy::little_endian::{I64, U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::{Error, Result, wire};

pub const MAGIC: [u8; 4] = *b"\x7fELF";
pub const ET_REL: u16 = 1;
pub const SHT_PROGBITS: u32 = 1;
pub const SHT_SYMTAB: u32 = 2;
pub const SHT_RELA: u32 = 4;
pub const SHT_NOTE: u32 = 7;
pub const SHT_NOBITS: u32 = 8;
pub const SHT_REL: u32 = 9;
pub const SHT_DYNSYM: u32 = 11;
pub const SHT_SYMTAB_SHNDX: u32 = 18;
pub const SHN_LORESERVE: u16 = 0xff00;
pub const SHN_XINDEX: u16 = 0xffff;
pub const PT_NOTE: u32 = 4;
pub const STT_FUNC: u8 = 2;

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 4],
    pub class: u8,
    pub byte_order: u8,
    pub ident_version: u8,
    pub os_abi: u8,
    pub abi_version: u8,
    pub padding: [u8; 7],
    pub kind: U16,
    pub machine: U16,
    pub version: U32,
    pub entry: U64,
    pub phoff: U64,
    pub shoff: U64,
    pub flags: U32,
    pub ehsize: U16,
    pub phentsize: U16,
    pub phnum: U16,
    pub shentsize: U16,
    pub shnum: U16,
    pub shstrndx: U16,
}

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Section {
    pub name: U32,
    pub kind: U32,
    pub flags: U64,
    pub address: U64,
    pub offset: U64,
    pub size: U64,
    pub link: U32,
    pub info: U32,
    pub align: U64,
    pub entry_size: U64,
}

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Segment {
    pub kind: U32,
    pub flags: U32,
    pub offset: U64,
    pub address: U64,
    pub physical_address: U64,
    pub file_size: U64,
    pub memory_size: U64,
    pub align: U64,
}

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Symbol {
    pub name: U32,
    pub info: u8,
    pub other: u8,
    pub section: U16,
    pub value: U64,
    pub size: U64,
}

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Rel {
    pub offset: U64,
    pub kind: U32,
    pub symbol: U32,
}

#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Rela {
    pub rel: Rel,
    pub addend: I64,
}

/// The `e_machine` of a little-endian ELF file of either class.
pub fn machine(data: &[u8]) -> Option<u16> {
    match data {
        [0x7f, b'E', b'L', b'F', _, 1, ..] => Some(wire::record::<U16>(data, 18, "").ok()?.get()),
        _ => None,
    }
}

/// An ELF file whose header and tables are present.
#[derive(Clone, Copy)]
pub struct Elf<'data> {
    pub data: &'data [u8],
    pub header: &'data Header,
    pub sections: &'data [Section],
    pub segments: &'data [Segment],
}

impl<'data> Elf<'data> {
    /// Reads the header and locates the tables, in constant time.
    pub fn parse(data: &'data [u8], format: &'static str, wanted: u16) -> Result<Self> {
        wire::expect_magic(data, &MAGIC, format)?;
        let header = wire::record::<Header>(data, 0, "the ELF header")?;
        if machine(data) != Some(wanted) {
            return Err(Error::wrong_format(format));
        } else if header.class != 2 {
            return Err(Error::unsupported(4, "ELF class", Some(header.class.into())));
        }

        let (shoff, phnum) = (header.shoff.get(), header.phnum.get().into());
        if (shoff != 0 && header.shentsize != 64) || (phnum != 0 && header.phentsize != 56) {
            return Err(Error::malformed(54, "ELF64 table entry sizes"));
        }
        let shnum = match header.shnum.get() {
            _ if shoff == 0 => 0,
            0 => wire::record::<Section>(data, shoff, "the section table")?.size.get(),
            count => count.into(),
        };
        if shoff != 0 && shnum == 0 {
            return Err(Error::malformed(60, "a section table that counts its own first entry"));
        }
        let sections = wire::table(data, shoff, shnum, "the section table")?;
        let segments = wire::table(data, header.phoff.get(), phnum, "the program header table")?;
        if sections.is_empty() && segments.is_empty() {
            return Err(Error::malformed(32, "a section table or a program header table"));
        }
        Ok(Self { data, header, sections, segments })
    }

    /// The length of the file: the last byte of its tables and of the sections that `has_bytes`.
    pub fn measure(&self, has_bytes: impl Fn(u32) -> bool) -> u64 {
        let sections = self.sections.iter().skip(1).filter(|section| has_bytes(section.kind.get()));
        let sections = sections.map(|section| (section.offset.get(), section.size.get()));
        // Segments say nothing new where there are sections, and a cubin's can overstate.
        let segments = self.segments.iter().filter(|_| self.sections.is_empty());
        let segments = segments.map(|segment| (segment.offset.get(), segment.file_size.get()));
        let ends = sections.chain(segments).filter(|&(_, size)| size != 0);
        ends.map(|(offset, size)| offset.saturating_add(size)).fold(self.tables_end(), u64::max)
    }

    /// Cuts `data` to the length that [`measure`](Self::measure) gives.
    pub fn trimmed(self, has_bytes: impl Fn(u32) -> bool) -> Result<Self> {
        let len = self.measure(has_bytes);
        match wire::bytes(self.data, 0, len, "") {
            Ok(data) => Ok(Self { data, ..self }),
            // A search charges a false start by its error's offset, so this names the table read.
            Err(_) => {
                let end = self.tables_end();
                let (needed, present) = (len.saturating_sub(end), wire::tail(self.data, end).len());
                Err(Error::truncated(end, "the rest of the ELF file", needed, present as u64))
            }
        }
    }

    fn tables_end(&self) -> u64 {
        let end = |start: U64, len: usize| {
            if len == 0 { 0 } else { start.get().saturating_add(len as u64) }
        };
        let sections = end(self.header.shoff, size_of_val(self.sections));
        sections.max(end(self.header.phoff, size_of_val(self.segments))).max(64)
    }

    pub fn section(&self, index: u32) -> Option<&'data Section> {
        self.sections.get(index as usize)
    }

    pub fn section_bytes(&self, section: &Section) -> Result<&'data [u8]> {
        wire::bytes(self.data, section.offset.get(), section.size.get(), "a section")
    }

    /// A section as a table of records.
    pub fn section_table<T: wire::Record>(&self, section: &Section) -> Result<&'data [T]> {
        let count = section.size.get().checked_div(size_of::<T>() as u64).unwrap_or(0);
        wire::table(self.data, section.offset.get(), count, "a section")
    }

    /// The string table in section `index`; empty if there is none.
    pub fn strings(&self, index: u32) -> Strings<'data> {
        let bytes = self.section(index).and_then(|section| self.section_bytes(section).ok());
        Strings(wire::Bytes(bytes.unwrap_or_default()))
    }

    pub fn section_names(&self) -> Strings<'data> {
        self.strings(match (self.header.shstrndx.get(), self.sections.first()) {
            (SHN_XINDEX, Some(first)) => first.link.get(),
            (index, _) => index.into(),
        })
    }

    pub fn section_named(&self, name: &[u8]) -> Option<&'data Section> {
        let names = self.section_names();
        self.sections.iter().find(|section| names.is(section.name, name))
    }

    pub fn section_of_kind(&self, kind: u32) -> Option<&'data Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// Where a record or slice that was borrowed from this file lies in it.
    pub fn offset_of<T: ?Sized>(&self, part: &T) -> u64 {
        core::ptr::from_ref(part).addr().wrapping_sub(self.data.as_ptr().addr()) as u64
    }
}

impl core::fmt::Debug for Elf<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Elf({} bytes, {} sections)", self.data.len(), self.sections.len())
    }
}

/// A string table. The comparisons read no further than the name that they are given.
#[derive(Debug, Clone, Copy)]
pub struct Strings<'data>(wire::Bytes<'data>);

impl<'data> Strings<'data> {
    pub fn get(self, offset: U32) -> &'data [u8] {
        wire::until_nul(self.from(offset))
    }

    pub fn is(self, offset: U32, name: &[u8]) -> bool {
        self.from(offset).strip_prefix(name).is_some_and(|rest| matches!(rest, [] | [0, ..]))
    }

    pub fn starts_with(self, offset: U32, prefix: &[u8]) -> bool {
        self.from(offset).starts_with(prefix)
    }

    fn from(self, offset: U32) -> &'data [u8] {
        wire::tail(self.0.0, offset.get().into())
    }
}

/// A note, with its name and contents each padded to four bytes.
#[derive(Debug, Clone, Copy)]
pub struct Note<'data> {
    pub owner: &'data [u8],
    pub kind: u32,
    pub contents: &'data [u8],
}

impl<'data> Note<'data> {
    /// Reads the note at `offset`, and gives the offset of the next.
    pub fn parse(data: &'data [u8], offset: u64) -> Result<(Self, u64)> {
        let [owner_len, len, kind] =
            wire::record::<[U32; 3]>(data, offset, "a note")?.map(U32::get);
        let after = |start: u64, len: u32| start.saturating_add(u64::from(len).next_multiple_of(4));
        let owner_at = after(offset, 12);
        let contents_at = after(owner_at, owner_len);
        let owner = wire::until_nul(wire::bytes(data, owner_at, owner_len.into(), "a note")?);
        let contents = wire::bytes(data, contents_at, len.into(), "a note")?;
        Ok((Self { owner, kind, contents }, after(contents_at, len)))
    }
}
