//! Shortening a linked ELF file.
//!
//! The modules of a section move together, and the pages that this frees are cut out of the file by
//! splitting their segment. No other code or data changes its address.

mod area;
mod code;
mod layout;
mod linked;
mod pointers;
mod references;
mod room;

use std::collections::BTreeMap;
use std::ops::Range;

use area::Area;
use layout::Layout;
pub(super) use linked::is_linked;
use linked::{Extent, Linked};
use offkit_core::elf::{Elf, Header};
use references::References;
use zerocopy::{Immutable, IntoBytes};

use super::splice::{Edit, Splice};

/// Why a file cannot be shortened safely.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) String);

impl From<offkit_core::Error> for Refusal {
    fn from(error: offkit_core::Error) -> Self {
        Self(error.to_string())
    }
}

macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err(Refusal(format!($($reason)*)))
    };
}
use refuse;

pub(super) struct Compacted<'data> {
    /// The changes to the file; none if not a page can be cut.
    pub(super) edits: Vec<Edit<'data>>,
    /// How many modules had to stay where they were.
    pub(super) pinned: usize,
    /// The bytes that stay free between those.
    pub(super) trapped: u64,
}

/// Plans the shorter file.
///
/// `modules` are all those of the sections to pack, in file order, each with its new bytes.
pub(super) fn compact<'data>(
    data: &'data [u8],
    modules: &[Edit<'data>],
) -> Result<Compacted<'data>, Refusal> {
    let file = Linked::parse(data)?;
    let page = layout::page_size(&file)?;
    let mut areas = Area::all(&file, modules)?;
    areas.retain(|area| area.free_in(area.addresses.clone()) >= page);
    if areas.is_empty() {
        return Ok(Compacted { edits: Vec::new(), pinned: 0, trapped: 0 });
    }
    let references = References::trace(&file, &mut areas)?;
    areas.iter_mut().for_each(Area::pack);
    let edits = match Layout::new(&file, &areas, page)? {
        Some(layout) => {
            let mut patches = Patches { elf: file.elf, bytes: BTreeMap::new() };
            references.patch(&file, &areas, &mut patches)?;
            layout.evicted.patch(&file, layout.refuge.0, &mut patches)?;
            assemble(&file, &areas, &layout, patches)?
        }
        None => Vec::new(),
    };

    let stuck =
        areas.iter().filter(|area| area.tenants.iter().filter(|tenant| tenant.stays()).count() > 1);
    Ok(Compacted {
        edits,
        pinned: stuck
            .clone()
            .flat_map(|area| &area.tenants)
            .filter(|tenant| tenant.stays())
            .count(),
        trapped: stuck.map(|area| area.free_in(area.packed())).filter(|&free| free >= page).sum(),
    })
}

fn assemble<'data>(
    file: &Linked<'data>,
    areas: &[Area<'_, 'data>],
    layout: &Layout<'data>,
    mut patches: Patches<'data>,
) -> Result<Vec<Edit<'data>>, Refusal> {
    let Elf { data, header, sections, .. } = file.elf;
    let (evicted, segments) = (&layout.evicted.offsets, layout.segments(file));
    let (phoff, shoff) = (layout.offset(header.phoff.get()), layout.offset(header.shoff.get()));
    let phnum = (segments.len() as u16).into();
    patches.set(header, Header { phoff: phoff.into(), shoff: shoff.into(), phnum, ..*header });
    for section in sections.iter().skip(1) {
        patches.set(section, layout.section(section, areas));
    }
    let Some(block) = Splice::edited(data, evicted.clone(), patches.take(evicted.clone())) else {
        refuse!("a table reaches past the end of its section");
    };

    let mut table = Splice::of(data, segments.as_bytes());
    table.pad_to(evicted.end - header.phoff.get());
    let mut edits = patches.take(0..u64::MAX);
    edits.push((header.phoff.get()..evicted.end, table));
    for area in areas {
        let old = area.offset_of(area.addresses.start)..area.offset_of(area.addresses.end);
        let tenants =
            area.tenants.iter().map(|tenant| (area.offset_of(tenant.address), tenant.bytes));
        let guest = Some((layout.refuge.1, &block))
            .filter(|(offset, _)| old.contains(offset) && !evicted.is_empty());
        let mut parts: Vec<_> = tenants.chain(guest).collect();
        parts.sort_by_key(|&(offset, _)| offset);
        let (mut contents, start) = (Splice::new(data), layout.offset(old.start));
        for (offset, bytes) in parts {
            contents.pad_to(layout.offset(offset) - start);
            contents.append(bytes.clone());
        }
        contents.pad_to(layout.offset(old.end) - start);
        edits.push((old, contents));
    }
    Ok(edits)
}

/// New values for fields of a file, by their offsets.
struct Patches<'data> {
    elf: Elf<'data>,
    bytes: BTreeMap<u64, Vec<u8>>,
}

impl<'data> Patches<'data> {
    /// Gives `field`, which is borrowed from the file, another value.
    fn set<T: IntoBytes + Immutable>(&mut self, field: &'data T, value: T) {
        self.bytes.insert(self.elf.offset_of(field), value.as_bytes().to_vec());
    }

    fn take(&mut self, offsets: Range<u64>) -> Vec<Edit<'data>> {
        let mut taken = self.bytes.split_off(&offsets.start);
        self.bytes.append(&mut taken.split_off(&offsets.end));
        let edit = |(offset, bytes): (u64, Vec<u8>)| {
            (offset..offset + bytes.len() as u64, Splice::of(self.elf.data, &bytes))
        };
        taken.into_iter().map(edit).collect()
    }
}

/// The offsets, in ascending order, that the relocations of a linked file are known to lead to.
pub(super) fn pointed_at(data: &[u8]) -> Vec<u64> {
    let mut offsets = Vec::new();
    if let Some(Ok(file)) = is_linked(data).then(|| Linked::parse(data)) {
        // What cannot be understood rules out compacting, but not slimming in place.
        let _ = file.relocations(|pointer| {
            offsets.extend(pointer.target.and_then(|target| file.offset_of(target, 1)))
        });
    }
    offsets.sort_unstable();
    offsets
}

/// What the loader makes of a linked file, for comparing it with its compacted copy.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Loaded {
    /// The address of each wrapper's pointer, and the index of the module that it leads to.
    wrappers: Vec<(u64, Option<usize>)>,
    /// For each loaded section, whether its address leads to its bytes.
    sections: Vec<bool>,
}

impl Loaded {
    /// `modules` are the offsets of the file's modules, in ascending order.
    pub(super) fn of(data: &[u8], modules: &[u64]) -> Result<Self, Refusal> {
        let file = Linked::parse(data)?;
        let module_at = |address| modules.binary_search(&file.offset_of(address, 1)?).ok();
        let mut wrappers = Vec::new();
        let mut visit = |pointer: pointers::Pointer<'_>| {
            if file.is_wrapper_slot(pointer.slot) {
                wrappers.push((pointer.slot, pointer.target.and_then(module_at)));
            }
        };
        file.relocations(&mut visit)?;
        file.unmarked_pointers(|address| module_at(address).is_some(), &mut visit)?;
        let is_reached = |section: &offkit_core::elf::Section| {
            file.offset_of(section.address.get(), section.size.get())
                == Some(section.offsets().start)
        };
        Ok(Self { wrappers, sections: file.loaded_sections().map(is_reached).collect() })
    }
}
