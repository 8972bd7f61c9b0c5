//! The section tables of ELF, PE and COFF files.

use alloc::vec::Vec;

use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, FileKind, LittleEndian, elf, pe};
use offkit_core::wire::{self, Bytes};
use offkit_core::{Error, Result};

/// Longer section names are cut, so that many sections cannot share one huge name.
const LONGEST_NAME: u64 = 1024;

/// The format of a host file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// ELF, of either class and byte order.
    Elf,
    /// A Windows executable or DLL.
    Pe,
    /// A Windows object file, ordinary or bigobj.
    Coff,
}

/// An ELF, PE or COFF file.
#[derive(Debug, Clone)]
pub struct Host<'data> {
    format: Format,
    sections: Vec<Section<'data>>,
    signed: bool,
}

/// A section of a [`Host`].
#[derive(Debug, Clone, Copy)]
pub struct Section<'data> {
    file: Bytes<'data>,
    name: &'data [u8],
    offset: u64,
    size: u64,
    contents: Contents,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Contents {
    Data,
    /// Symbols, strings or relocations, which only a linker fills.
    LinkerTable,
    Absent,
}

impl<'data> Host<'data> {
    /// Whether `data` starts like a host file.
    pub fn sniff(data: &[u8]) -> bool {
        match FileKind::parse(data) {
            // Two bytes of magic are too few, but an object also has no optional header.
            Ok(FileKind::Coff) => data.get(16..18) == Some(&[0, 0]),
            Ok(FileKind::CoffBig | FileKind::Pe32 | FileKind::Pe64) => true,
            _ => data.starts_with(&elf::ELFMAG),
        }
    }

    /// Reads the section table.
    pub fn parse(data: &'data [u8]) -> Result<Self> {
        if !Self::sniff(data) {
            return Err(Error::wrong_format("an ELF, PE or COFF file"));
        }
        match FileKind::parse(data) {
            Ok(FileKind::Coff) => Self::parse_coff::<pe::ImageFileHeader>(data),
            Ok(FileKind::CoffBig) => Self::parse_coff::<pe::AnonObjectHeaderBigobj>(data),
            Ok(FileKind::Pe32) => Self::parse_pe::<pe::ImageNtHeaders32>(data),
            Ok(FileKind::Pe64) => Self::parse_pe::<pe::ImageNtHeaders64>(data),
            Ok(FileKind::Elf32) => Self::parse_elf::<elf::FileHeader32<Endianness>>(data),
            _ => Self::parse_elf::<elf::FileHeader64<Endianness>>(data),
        }
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its sections, in table order. An ELF file may have none.
    pub fn sections(&self) -> &[Section<'data>] {
        &self.sections
    }

    /// Whether it is a PE file with an Authenticode signature, which any change invalidates.
    pub fn is_signed(&self) -> bool {
        self.signed
    }

    fn parse_elf<Header: FileHeader<Endian = Endianness>>(data: &'data [u8]) -> Result<Self> {
        wire::bytes(data, 0, size_of::<Header>() as u64, "the ELF header")?;
        let (header, endian) = Header::parse(data)
            .and_then(|header| Ok((header, header.endian()?)))
            .map_err(|_| Error::malformed(4, "a known ELF class, byte order and version"))?;
        let table_at = header.e_shoff(endian).into();
        let table = header.section_headers(endian, data).map_err(|_| {
            let count = header.shnum(endian, data).unwrap_or(1);
            table_error(data, table_at, count.into(), size_of::<Header::SectionHeader>())
        })?;

        let names = header.shstrndx(endian, data).ok().and_then(|index| table.get(index as usize));
        let names = names.and_then(|names| names.data(endian, data).ok()).unwrap_or_default();
        let section = |header: &Header::SectionHeader| Section {
            file: Bytes(data),
            name: name_at(names, header.sh_name(endian)),
            offset: header.sh_offset(endian).into(),
            size: header.sh_size(endian).into(),
            contents: match header.sh_type(endian) {
                elf::SHT_NOBITS | elf::SHT_NULL => Contents::Absent,
                elf::SHT_SYMTAB
                | elf::SHT_DYNSYM
                | elf::SHT_STRTAB
                | elf::SHT_REL
                | elf::SHT_RELA => Contents::LinkerTable,
                _ => Contents::Data,
            },
        };
        let sections = table.iter().skip(1).map(section).collect();
        Ok(Self { format: Format::Elf, sections, signed: false })
    }

    fn parse_pe<Headers: ImageNtHeaders>(data: &'data [u8]) -> Result<Self> {
        let dos =
            pe::ImageDosHeader::parse(data).map_err(|_| Error::malformed(0, "a DOS header"))?;
        let start = dos.nt_headers_offset().into();
        let mut table_at = start;
        let (headers, directories) = Headers::parse(data, &mut table_at)
            .map_err(|_| Error::malformed(start, "whole PE headers"))?;
        let sections = coff_sections(data, headers.file_header(), table_at, |section| {
            Some(section.pe_file_range()).filter(|&(offset, _)| offset != 0)
        })?;
        let signed = directories.get(pe::IMAGE_DIRECTORY_ENTRY_SECURITY).is_some();
        Ok(Self { format: Format::Pe, sections, signed })
    }

    fn parse_coff<Header: CoffHeader>(data: &'data [u8]) -> Result<Self> {
        let mut table_at = 0;
        let header = Header::parse(data, &mut table_at)
            .map_err(|_| Error::malformed(0, "a whole COFF header"))?;
        let sections =
            coff_sections(data, header, table_at, pe::ImageSectionHeader::coff_file_range)?;
        Ok(Self { format: Format::Coff, sections, signed: false })
    }
}

fn coff_sections<'data, Header: CoffHeader>(
    data: &'data [u8],
    header: &Header,
    table_at: u64,
    file_range: impl Fn(&pe::ImageSectionHeader) -> Option<(u32, u32)>,
) -> Result<Vec<Section<'data>>> {
    let table = header.sections(data, table_at).map_err(|_| {
        let count = header.number_of_sections().into();
        table_error(data, table_at, count, size_of::<pe::ImageSectionHeader>())
    })?;
    // Long names lie in the string table, which follows the symbols.
    let symbols_len = u64::from(header.number_of_symbols())
        .saturating_mul(size_of::<Header::SymbolBytes>() as u64);
    let names =
        wire::tail(data, symbols_len.saturating_add(header.pointer_to_symbol_table().into()));
    let section = |section: &'data pe::ImageSectionHeader| {
        let range = file_range(section);
        let (offset, size) = range.unwrap_or((0, section.virtual_size.get(LittleEndian)));
        Section {
            file: Bytes(data),
            name: match section.name_offset() {
                Ok(Some(offset)) => name_at(names, offset),
                _ => section.raw_name(),
            },
            offset: offset.into(),
            size: size.into(),
            contents: if range.is_some() { Contents::Data } else { Contents::Absent },
        }
    };
    Ok(table.iter().map(section).collect())
}

fn name_at(names: &[u8], offset: u32) -> &[u8] {
    wire::until_nul(wire::head(wire::tail(names, offset.into()), LONGEST_NAME))
}

/// Says why a section table could not be read.
fn table_error(data: &[u8], offset: u64, count: u64, entry_size: usize) -> Error {
    let table =
        wire::bytes(data, offset, count.saturating_mul(entry_size as u64), "the section table");
    table
        .err()
        .unwrap_or(Error::malformed(offset, "a section table with entries of the usual size"))
}

impl<'data> Section<'data> {
    /// Its name. A PE file keeps only the first eight bytes of one.
    pub fn name(&self) -> &'data [u8] {
        self.name
    }

    /// Where its bytes start in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether it has no bytes in the file, as with `SHT_NOBITS`.
    pub fn is_absent(&self) -> bool {
        self.contents == Contents::Absent
    }

    /// Its bytes; none if it is absent. Fails if the file ends before the section does.
    pub fn data(&self) -> Result<&'data [u8]> {
        let size = if self.is_absent() { 0 } else { self.size };
        wire::bytes(self.file.0, self.offset, size, "a section")
    }

    /// The part of it that the file has, if device code could have been put there.
    pub(crate) fn searchable(&self) -> Option<&'data [u8]> {
        let holds_data = self.contents == Contents::Data && !self.name.starts_with(b".debug_");
        holds_data.then(|| wire::head(wire::tail(self.file.0, self.offset), self.size))
    }
}
