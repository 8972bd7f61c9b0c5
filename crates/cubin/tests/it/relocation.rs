//! Relocated cubins, as ordinary symbol and DWARF readers see them.

use std::collections::BTreeSet;
use std::ops::Range;

use cubin::{Cubin, Decoder};
use gimli::{DebugLine, DebugLineOffset, LittleEndian};
use object::elf::FileHeader64;
use object::read::elf::ElfFile;
use object::{Object, ObjectSection, ObjectSymbol};
use offkit_testdata::read;

type Elf<'data> = ElfFile<'data, FileHeader64<object::LittleEndian>>;

fn addresses(elf: &Elf<'_>, function: &str) -> Range<u64> {
    let symbol = elf.symbol_by_name(function).unwrap();
    symbol.address()..symbol.address() + symbol.size()
}

/// The source lines of the code at `addresses`.
fn lines(elf: &Elf<'_>, addresses: Range<u64>) -> Vec<u64> {
    let table = elf.section_by_name(".debug_line").unwrap().data().unwrap();
    let program = DebugLine::new(table, LittleEndian).program(DebugLineOffset(0), 8, None, None);
    let (mut rows, mut lines) = (program.unwrap().rows(), BTreeSet::new());
    while let Some((_, row)) = rows.next_row().unwrap() {
        if !row.end_sequence() && addresses.contains(&row.address()) {
            lines.extend(row.line().map(u64::from));
        }
    }
    lines.into_iter().collect()
}

#[test]
fn each_function_maps_to_its_own_source_lines() {
    let original = read("cuda/cuda13-lineinfo.cubin");
    let relocated = Cubin::parse(&original).unwrap().relocate().unwrap();
    let (before, after) = (Elf::parse(&*original).unwrap(), Elf::parse(&*relocated).unwrap());
    for (function, expected) in [
        ("$_Z5tiledc3BoxPf$_Z4polyf", &[3][..]),
        ("saxpy", &[4, 5, 6, 7]),
        ("_Z5tiledc3BoxPf", &[9, 12, 13, 14, 15, 16]),
    ] {
        assert_eq!(lines(&after, addresses(&after, function)), expected, "{function}");
    }
    assert!(lines(&before, addresses(&before, "saxpy")).contains(&12));
}

#[test]
fn a_functions_address_is_the_offset_of_its_code() {
    let original = read("cuda/cuda13-lineinfo.cubin");
    let relocated = Cubin::parse(&original).unwrap().relocate().unwrap();
    let elf = Elf::parse(&*relocated).unwrap();
    assert_eq!(addresses(&elf, "saxpy"), 0x2880..0x2a00);
    assert_eq!(elf.section_by_name(".text.saxpy").unwrap().address(), 0x2880);
    assert_eq!(relocated[0x2880..0x2a00], original[0x2880..0x2a00]);
}

#[test]
fn a_debug_builds_entries_point_at_the_moved_code() {
    let (fatbin, mut buffer) = (read("cuda/debug.fatbin"), Vec::new());
    let stored = cubin::find(&fatbin).next().unwrap().unwrap().value;
    let cubin = stored.decode(&mut Decoder::default(), &mut buffer).unwrap();
    let relocated = cubin.relocate().unwrap();
    let elf = Elf::parse(&*relocated).unwrap();
    let code = addresses(&elf, str::from_utf8(cubin.kernels().unwrap()[0].name).unwrap());

    let section = |id: gimli::SectionId| {
        let data = elf.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        data.map(|data| gimli::EndianSlice::new(data, LittleEndian))
    };
    let dwarf = gimli::Dwarf::load(section).unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut entries, mut functions) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        if entry.tag() == gimli::DW_TAG_subprogram {
            let range = dwarf.die_ranges(&unit, entry).unwrap().next().unwrap();
            functions.extend(range.map(|range| range.begin..range.end));
        }
    }
    assert_eq!(functions, [code]);
}
