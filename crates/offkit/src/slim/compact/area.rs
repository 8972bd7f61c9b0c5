//! A section of modules, and where each of them goes.

use std::ops::Range;

use offkit_core::elf::{Section, Segment};

use super::linked::{Extent, Linked, overlap};
use super::{Refusal, refuse};
use crate::slim::splice::{Edit, Splice, is_zero};

/// A linker makes one section of each name, and every reference is compared with each.
const MOST_AREAS: usize = 16;

pub(super) struct Area<'a, 'data> {
    pub(super) section: &'data Section,
    pub(super) load: &'data Segment,
    /// The addresses of the section, and of the padding behind it.
    pub(super) addresses: Range<u64>,
    pub(super) tenants: Vec<Tenant<'a, 'data>>,
}

/// A module in an [`Area`].
pub(super) struct Tenant<'a, 'data> {
    pub(super) old_address: u64,
    pub(super) address: u64,
    pub(super) bytes: &'a Splice<'data>,
    pub(super) has_wrapper: bool,
    /// Whether something that cannot be patched may refer to it.
    pub(super) is_pinned: bool,
}

impl<'a, 'data> Area<'a, 'data> {
    /// The sections that hold `modules`, which are in file order and have only zeros between them.
    pub(super) fn all(
        file: &Linked<'data>,
        mut modules: &'a [Edit<'data>],
    ) -> Result<Vec<Self>, Refusal> {
        let mut areas = Vec::new();
        while let Some((Range { start, .. }, _)) = modules.first() {
            let section = file.loaded_sections().find(|section| section.offsets().contains(start));
            let Some(section) = section else {
                refuse!("the module at offset {start:#x} is not loaded")
            };
            if areas.len() == MOST_AREAS {
                refuse!("its modules lie in more than {MOST_AREAS} sections");
            }
            let count = modules.partition_point(|(old, _)| old.start < section.offsets().end);
            let (inside, rest) = modules.split_at(count);
            areas.push(Self::new(file, section, inside)?);
            modules = rest;
        }
        Ok(areas)
    }

    fn new(
        file: &Linked<'data>,
        section: &'data Section,
        modules: &'a [Edit<'data>],
    ) -> Result<Self, Refusal> {
        let (offsets, Range { start, end }) = (section.offsets(), section.addresses());
        let is_in_place = file.offset_of(start, end - start) == Some(offsets.start);
        let Some(load) = file.load_of(&(start..end)).filter(|_| is_in_place) else {
            refuse!("the section at offset {:#x} is not loaded as its header says", offsets.start);
        };
        let sections = file.elf.sections.iter().map(Extent::offsets);
        let segments = file.elf.segments.iter().map(Extent::offsets);
        if sections.chain(segments).filter(|other| overlap(other, &offsets)).count() != 2 {
            refuse!(
                "the section at offset {:#x} overlaps another section or segment",
                offsets.start
            );
        }

        let later =
            file.loaded_sections().map(|other| other.address.get()).filter(|&other| other >= end);
        let next = later.fold(load.addresses().end, u64::min);
        let is_padding = file.bytes_at(end, next - end).is_some_and(is_zero);
        let tenant = |(old, bytes): &'a Edit<'data>| {
            let address = start + (old.start - offsets.start);
            Tenant { old_address: address, address, bytes, has_wrapper: false, is_pinned: false }
        };
        let addresses = start..if is_padding { next } else { end };
        Ok(Self { section, load, addresses, tenants: modules.iter().map(tenant).collect() })
    }

    pub(super) fn offset_of(&self, address: u64) -> u64 {
        self.section.offset.get() + (address - self.section.address.get())
    }

    /// The modules that started in `addresses`.
    pub(super) fn starting_in(&self, addresses: Range<u64>) -> Range<usize> {
        let before = |address| self.tenants.partition_point(|tenant| tenant.old_address < address);
        before(addresses.start)..before(addresses.end)
    }

    pub(super) fn tenant_at(&self, old_address: u64) -> Option<usize> {
        self.tenants.binary_search_by_key(&old_address, |tenant| tenant.old_address).ok()
    }

    /// Moves the modules, in their order, up against the first that has to stay.
    pub(super) fn pack(&mut self) {
        let section_align = self.section.align.get().max(8).next_power_of_two();
        let align =
            |tenant: &Tenant<'_, '_>| 1 << (tenant.old_address | section_align).trailing_zeros();
        let anchor = self.tenants.iter().position(Tenant::stays).unwrap_or(0);
        let (before, after) = self.tenants.split_at_mut(anchor);
        let (mut start, mut end) = (after[0].address, after[0].address);
        for tenant in before.iter_mut().rev() {
            let latest = start - tenant.bytes.len();
            tenant.address = latest - latest % align(tenant);
            start = tenant.address;
        }
        for tenant in after {
            if !tenant.stays() {
                tenant.address = end.next_multiple_of(align(tenant));
            }
            end = tenant.address + tenant.bytes.len();
        }
    }

    /// How many of `addresses`, which take in all the modules, are not theirs.
    pub(super) fn free_in(&self, addresses: Range<u64>) -> u64 {
        let used: u64 = self.tenants.iter().map(|tenant| tenant.bytes.len()).sum();
        (addresses.end - addresses.start).saturating_sub(used)
    }

    /// The addresses that the section needs after packing.
    pub(super) fn packed(&self) -> Range<u64> {
        let (first, last) = (&self.tenants[0], &self.tenants[self.tenants.len() - 1]);
        let start = first.address - first.address % self.section.align.get().max(1);
        start.max(self.addresses.start)..last.address + last.bytes.len()
    }
}

impl Tenant<'_, '_> {
    /// A module without a wrapper is reached in some way that is not known.
    pub(super) fn stays(&self) -> bool {
        self.is_pinned || !self.has_wrapper
    }
}
