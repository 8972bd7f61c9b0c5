//! The modules of one file, from its headers.

mod compressed;
mod decode;
mod held;
mod lister;
mod search;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use amdgpu_object::CodeObject;
use cubin::Cubin;
pub(crate) use held::Held;
use lister::{Lister, Part};
use offkit_core::wire::Bytes;
use offkit_host::Host;
use offkit_host::search::{Recognizer, Region};
use offload_bundle::{Absence, Stored};

use crate::walk::{Reach, Unit, largest_first};
use crate::{Container, Image, Kind, Note, NoteKind, Problem, Report, Vendor};

/// Whether a file that starts like this may hold device code.
pub(crate) fn sniff(start: &[u8], reach: Reach) -> bool {
    Host::sniff(start)
        || Held::sniff(start)
        || match Kind::sniff(start) {
            Kind::Ptx => true,
            // These are as often host code or graphics shaders, so only a named file counts.
            Kind::Bitcode | Kind::Spirv => reach == Reach::Named,
            _ => false,
        }
}

#[derive(Default)]
pub(crate) struct Survey<'data> {
    /// The modules that have images, in file order.
    pub(crate) modules: Vec<Module<'data>>,
    /// The containers without images in the usual sections, by their place in the unit.
    pub(crate) empty: Vec<Range<usize>>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) absence: Option<Absence>,
    /// Whether the file is a host file, and not a bare container or image.
    pub(crate) is_host: bool,
}

/// A bundle, a fatbin, a loose image, or a run of OffloadBinaries for different targets.
pub(crate) struct Module<'data> {
    /// The container; of a run, the first.
    pub(crate) held: Held<'data>,
    pub(crate) section: Option<&'data [u8]>,
    /// Its place in the unit. A bundle made of sections has an empty range.
    pub(crate) range: Range<usize>,
    /// Whether it lies where compilers put containers: in their own section, or in a bare file.
    pub(crate) is_in_usual_place: bool,
    /// Whether it is undamaged and holds no other container, so that `images` are its entries.
    pub(crate) is_simple: bool,
    pub(crate) images: Vec<Image>,
    parts: Vec<Part<'data>>,
}

impl<'data> Survey<'data> {
    pub(crate) fn of(unit: &Unit<'data>) -> Self {
        let data = unit.data;
        let is_image = Cubin::sniff(data) || CodeObject::sniff(data);
        let mut survey = if unit.reach != Reach::Range && !is_image && Host::sniff(data) {
            Self::of_host(unit)
        } else if Held::sniff(data) {
            search::walk(unit, Region::whole(data))
        } else if is_image && unit.reach != Reach::Range {
            search::bare_image(unit)
        } else {
            let mut survey = Self::default();
            survey.add(unit, Region::whole(data), 0..data.len(), Held::Image(Bytes(data)), true);
            survey
        };
        survey.number_modules();
        if !survey.modules.is_empty() {
            unit.has_code.store(true, Relaxed);
        }
        survey
    }

    fn of_host(unit: &Unit<'data>) -> Self {
        let host = Host::parse(unit.data);
        let (mut regions, damage) = Region::of_host(unit.data, &host);
        let mut sections = host.iter().flat_map(Host::sections);
        let lacks_fatbins =
            sections.any(|section| section.is_absent() && cubin::Recognizer::owns(section.name()));
        let absence = Absence::of(unit.data).or(lacks_fatbins.then_some(Absence::DebugFile));
        let mut survey = Self { absence, is_host: true, ..Self::default() };
        survey.problems.extend(damage.map(|error| unit.problem(error)));
        if let Some(sections) = host.ok().and_then(|host| Stored::sections_of(&host)) {
            survey.add(unit, Region::whole(unit.data), 0..0, Held::Amd(sections), true);
            regions.retain(|region| {
                !region.section.is_some_and(|name| name.starts_with(&offload_bundle::Bundle::MAGIC))
            });
        }
        let size = |region: &Region<'_>| region.data.0.len() as u64;
        let found = largest_first(&regions, size, |&region| search::section(unit, region));
        found.into_iter().for_each(|found| survey.append(found));
        survey
    }

    /// Lists the container at `range` of `region`.
    fn add(
        &mut self,
        unit: &Unit<'data>,
        region: Region<'data>,
        range: Range<usize>,
        held: Held<'data>,
        is_in_usual_place: bool,
    ) {
        let range = region.offset as usize + range.start..region.offset as usize + range.end;
        let mut lister = Lister::new(unit, region.section);
        lister.add_container(&held, range.start as u64);
        let Lister { images, parts, errors, has_nested, .. } = lister;
        let is_simple = errors.is_empty() && !has_nested;
        self.problems.extend(errors.into_iter().map(|error| unit.problem(error)));
        if !images.is_empty() {
            self.modules.push(Module {
                held,
                section: region.section,
                range,
                is_in_usual_place,
                is_simple,
                images,
                parts,
            });
        } else if is_in_usual_place {
            self.empty.push(range);
        }
    }

    fn append(&mut self, mut other: Self) {
        self.modules.append(&mut other.modules);
        self.problems.append(&mut other.problems);
        if self.empty.is_empty() {
            self.empty = other.empty;
        } else {
            self.empty.append(&mut other.empty);
        }
    }

    fn number_modules(&mut self) {
        self.modules.dedup_by(|next, run| run.absorb(next));
        for (position, module) in self.modules.iter_mut().enumerate() {
            let number =
                position + self.empty.partition_point(|empty| empty.start < module.range.start);
            module.images.iter_mut().for_each(|image| image.module = number);
        }
    }

    /// A report with the survey's problems and notes.
    pub(crate) fn report<T>(&self, unit: &Unit<'_>) -> Report<T> {
        let note = self.absence.map(|absence| Note {
            origin: unit.origin.clone(),
            kind: if absence == Absence::Kpack { NoteKind::Kpack } else { NoteKind::DebugFile },
        });
        Report {
            items: Vec::new(),
            problems: self.problems.clone(),
            notes: note.into_iter().collect(),
        }
    }
}

impl Module<'_> {
    /// Whether anything says that it is for the GPUs of `vendor`.
    pub(crate) fn serves_vendor(&self, vendor: Vendor) -> bool {
        self.images.iter().any(|image| match (image.target, image.container) {
            (Some(target), _) => target.vendor() == vendor,
            (None, Container::Fatbin) => vendor == Vendor::Nvidia,
            (None, _) if image.kind == Kind::CodeObject => vendor == Vendor::Amd,
            (None, _) => {
                let triple = if vendor == Vendor::Amd { "-amd" } else { "-nvptx" };
                image.id.as_ref().is_some_and(|id| id.contains(triple))
            }
        })
    }

    /// Whether it is the input of a device link, and is not loaded by itself.
    pub(crate) fn is_relocatable(&self) -> bool {
        match self.held {
            Held::Amd(Stored::Sections(_)) => true,
            Held::Binary(_) => self.images.iter().any(|image| image.kind == Kind::Bitcode),
            _ => matches!(self.section, Some(b"__nv_relfatbin" | b"__nv_rel")),
        }
    }

    pub(crate) fn is_loose(&self) -> bool {
        self.images.iter().all(|image| image.container == Container::None)
    }

    /// An OffloadBinary holds one build, so those of one translation unit lie side by side. A
    /// repeated target starts the next.
    fn absorb(&mut self, next: &mut Self) -> bool {
        const MOST_TARGETS: usize = 256;
        let is_new = |image: &Image| self.images.iter().all(|known| known.arch != image.arch);
        let continues = matches!((&self.held, &next.held), (Held::Binary(_), Held::Binary(_)))
            && self.section == next.section
            && self.images.len() < MOST_TARGETS
            && next.images.iter().all(is_new);
        if continues {
            let shift = self.images.len();
            self.parts.extend(next.parts.drain(..).map(|part| part.shifted(shift)));
            self.images.extend(
                next.images.drain(..).map(|image| Image { index: image.index + shift, ..image }),
            );
            self.range.end = next.range.end;
            self.is_simple &= next.is_simple;
        }
        continues
    }
}
