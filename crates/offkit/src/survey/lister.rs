//! Turning a container into a list of images, without decoding them.

use std::ops::Range;
use std::sync::Arc;

use amdgpu_object::CodeObject;
use cubin::{Cubin, Frame, Ptx};
use nv_fatbin::Fatbin;
use offkit_core::{Error, wire};
use offkit_host::search::Walk;
use offload_binary::OffloadBinary;
use offload_bundle::{Bundle, CompressedBundle, EntryId, Stored};

use super::Held;
use super::held::AnyRecognizer;
use crate::walk::{Unit, share};
use crate::{Compression, Container, Image, Kind, Target};

/// Bytes that are decoded in one go, and the images that come out.
#[derive(Clone)]
pub(super) struct Part<'data> {
    pub(super) source: Source<'data>,
    /// Where its errors count from.
    pub(super) offset: u64,
    /// Its images, by their numbers in the module.
    pub(super) images: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'data> {
    Plain(&'data [u8]),
    Entry(nv_fatbin::Entry<'data>),
    Frame(Frame<'data>),
    Compressed(CompressedBundle<'data>, Nesting),
}

impl<'data> Part<'data> {
    pub(super) fn shifted(self, shift: usize) -> Self {
        Self { images: self.images.start + shift..self.images.end + shift, ..self }
    }

    pub(super) fn stored(&self) -> &'data [u8] {
        match self.source {
            Source::Plain(bytes) => bytes,
            Source::Entry(entry) => entry.as_bytes(),
            Source::Frame(frame) => frame.as_bytes(),
            Source::Compressed(bundle, _) => bundle.as_bytes(),
        }
    }
}

/// How deep a container lies, and how much it may expand there.
#[derive(Clone, Copy)]
pub(super) struct Nesting {
    pub(super) depth: u32,
    /// In decoded bytes: what they may expand to in all, and how many there are. A container there
    /// gets only its share, or nesting would multiply the limit.
    pub(super) allowance: Option<(u64, u64)>,
}

/// Lists one module. Offsets count from the start of the bytes that hold it.
pub(super) struct Lister<'a, 'data> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) section: Option<Arc<str>>,
    pub(super) nesting: Nesting,
    pub(super) images: Vec<Image>,
    pub(super) parts: Vec<Part<'data>>,
    pub(super) errors: Vec<Error>,
    pub(super) has_nested: bool,
}

impl<'a, 'data> Lister<'a, 'data> {
    pub(super) fn new(unit: &'a Unit<'a>, section: Option<&[u8]>) -> Self {
        Self {
            unit,
            section: section.map(|name| String::from_utf8_lossy(name).into()),
            nesting: Nesting { depth: unit.depth, allowance: None },
            images: Vec::new(),
            parts: Vec::new(),
            errors: Vec::new(),
            has_nested: false,
        }
    }

    pub(super) fn add_container(&mut self, held: &Held<'data>, offset: u64) {
        match held {
            Held::Nvidia(cubin::Container::Fatbin(fatbin)) => self.add_fatbin(fatbin, offset),
            Held::Nvidia(cubin::Container::Raw(cubin)) => {
                self.add_image(self.image(Container::None), cubin.as_bytes(), offset)
            }
            Held::Nvidia(cubin::Container::Frame(frame)) => self.add_frame(*frame, offset),
            Held::Image(bytes) => self.add_image(self.image(Container::None), bytes.0, offset),
            Held::Binary(binary) => self.add_binary(binary, offset),
            Held::Amd(Stored::Compressed(bundle)) => self.add_compressed(*bundle, offset),
            Held::Amd(Stored::Plain(bundle)) => {
                let entries = bundle
                    .entries()
                    .map(|entry| (entry.id(), offset + entry.offset(), entry.payload()));
                self.add_bundle(entries, bundle.as_bytes().len(), offset);
            }
            Held::CutBundle(table, data) => {
                let whole = |row: offload_bundle::Row<'data>| {
                    Some((
                        row.id,
                        offset + row.offset,
                        wire::bytes(data.0, row.offset, row.size, "").ok()?,
                    ))
                };
                self.add_bundle(table.rows().filter_map(whole), data.0.len(), offset);
            }
            Held::Amd(Stored::Sections(entries)) => {
                let entries =
                    entries.iter().map(|entry| (entry.id(), entry.offset(), entry.payload()));
                self.add_bundle(entries, self.unit.data.len(), 0);
                for image in &mut self.images {
                    let id = image.id.as_deref().unwrap_or_default();
                    image.section = Some(format!("{}{id}", Bundle::MAGIC.escape_ascii()).into());
                }
            }
            Held::Nvidia(_) | Held::Amd(_) => {
                self.errors.push(Error::unsupported(offset, "container", None))
            }
        }
    }

    /// An image with nothing filled in but where it belongs.
    pub(super) fn image(&self, container: Container) -> Image {
        Image {
            origin: self.unit.origin.clone(),
            section: self.section.clone(),
            module: 0,
            index: 0,
            container,
            kind: Kind::Other,
            arch: None,
            target: None,
            id: None,
            ptx_version: None,
            compression: Compression::None,
            is_opaque: false,
            offset: 0,
            stored_size: 0,
            size: 0,
            is_addressable: false,
            is_grouped: false,
        }
    }

    pub(super) fn bundle_image(&self, id: EntryId<'_>) -> Image {
        let arch = id.target_id().map(str::to_owned);
        Image {
            id: Some(id.to_string()),
            arch,
            target: id.target(),
            ..self.image(Container::Bundle)
        }
    }

    /// Adds images that share the `stored_size` bytes at `stored_at`.
    pub(super) fn add_part(
        &mut self,
        source: Source<'data>,
        offset: u64,
        stored: (u64, usize),
        images: Vec<Image>,
    ) {
        let first = self.images.len();
        self.images.extend(place(images, first, self.unit.base + stored.0, stored.1 as u64));
        if self.images.len() > first {
            self.parts.push(Part { source, offset, images: first..self.images.len() });
        }
    }

    fn add_bundle(
        &mut self,
        entries: impl Iterator<Item = (EntryId<'data>, u64, &'data [u8])> + Clone,
        len: usize,
        offset: u64,
    ) {
        let entries = entries.filter(|(id, ..)| !id.is_host());
        if self.may_overlap(entries.clone().map(|(.., payload)| payload), len, offset) {
            entries.for_each(|(id, offset, payload)| {
                self.add_payload(self.bundle_image(id), payload, offset)
            });
        }
    }

    fn add_binary(&mut self, binary: &OffloadBinary<'data>, offset: u64) {
        if !self.may_overlap(
            binary.entries().flatten().map(|entry| entry.payload()),
            binary.as_bytes().len(),
            offset,
        ) {
            return;
        }
        for entry in binary.entries() {
            match entry {
                Ok(entry) if entry.payload().is_empty() && binary.version() > 1 => {}
                Ok(entry) => {
                    let arch = entry.get(b"arch").filter(|arch| !arch.is_empty());
                    let arch = arch
                        .map(|arch| String::from_utf8_lossy(wire::head(arch, 256)).into_owned());
                    let target = arch.as_deref().and_then(|arch| arch.parse().ok());
                    let image = Image { arch, target, ..self.image(Container::OffloadBinary) };
                    self.add_payload(image, entry.payload(), offset + entry.offset());
                }
                Err(error) => self.errors.push(error.at(offset)),
            }
        }
    }

    /// A few entries may share a payload. Containers may not, nor may all entries, or the work
    /// would no longer be in line with the input.
    fn may_overlap(
        &mut self,
        payloads: impl Iterator<Item = &'data [u8]> + Clone,
        len: usize,
        offset: u64,
    ) -> bool {
        let total =
            payloads.clone().fold(0_usize, |total, payload| total.saturating_add(payload.len()));
        let is_harmless =
            total <= len || (total / 16 <= len && !payloads.into_iter().any(Held::sniff));
        if !is_harmless {
            self.errors.push(Error::malformed(offset, "entries that do not overlap"));
        }
        is_harmless
    }

    fn add_fatbin(&mut self, fatbin: &Fatbin<'data>, offset: u64) {
        for entry in fatbin.entries().flatten() {
            let limit = self.unit.context.options.limits.max_expanded;
            if entry.compression() != Compression::None && entry.size() > limit {
                let stored_at = offset + entry.stored_offset();
                self.errors.push(Error::limit_exceeded(
                    stored_at,
                    "the expanded size of the stream",
                    limit,
                ));
                continue;
            }
            let mut images = Vec::new();
            for image in entry.images() {
                match image {
                    Ok(image) => images.push(self.fatbin_image(&entry, &image)),
                    Err(error) => self.errors.push(error.at(offset)),
                }
            }
            let stored_at = offset + entry.stored_offset();
            let is_readable = entry.compression() == Compression::None && !entry.is_opaque();
            if is_readable
                && matches!(&*images, [Image { kind: Kind::Other, .. }])
                && Held::sniff(entry.stored())
            {
                self.add_nested(entry.stored(), stored_at);
            } else {
                self.add_part(
                    Source::Entry(entry),
                    offset,
                    (stored_at, entry.stored().len()),
                    images,
                );
            }
        }
    }

    fn fatbin_image(&self, entry: &nv_fatbin::Entry<'_>, image: &nv_fatbin::Image<'_>) -> Image {
        let (kind, target) = (Kind::of_fatbin(image.kind()), image.target().map(Target::from));
        Image {
            kind,
            arch: target.map(|target| target.to_string()),
            target,
            id: image.identifier().map(|id| String::from_utf8_lossy(id).into_owned()),
            ptx_version: matches!(kind, Kind::Ptx | Kind::RelocPtx).then(|| image.version()),
            compression: entry.compression(),
            is_opaque: entry.is_opaque(),
            is_grouped: entry.kind() == nv_fatbin::Kind::GROUP,
            size: image.size(),
            ..self.image(Container::Fatbin)
        }
    }

    fn add_frame(&mut self, frame: Frame<'data>, offset: u64) {
        let image = Image {
            kind: Kind::Cubin,
            arch: Some(frame.target().to_string()),
            target: Some(frame.target().into()),
            compression: Compression::Zstd,
            size: frame.size(),
            ..self.image(Container::None)
        };
        self.add_part(Source::Frame(frame), offset, (offset, frame.as_bytes().len()), vec![image]);
    }

    fn add_payload(&mut self, image: Image, payload: &'data [u8], offset: u64) {
        if Held::sniff(payload) {
            self.add_nested(payload, offset)
        } else {
            self.add_image(image, payload, offset)
        }
    }

    fn add_image(&mut self, mut image: Image, payload: &'data [u8], offset: u64) {
        (image.kind, image.size, image.is_addressable) =
            (Kind::sniff(payload), payload.len() as u64, self.unit.is_on_disk);
        image.ptx_version =
            Ptx::parse(payload).ok().filter(|_| image.kind == Kind::Ptx).map(|ptx| ptx.version());
        if image.arch.is_none() {
            (image.target, image.arch) = own_target(image.kind, payload);
        }
        self.add_part(Source::Plain(payload), offset, (offset, payload.len()), vec![image]);
    }

    fn add_nested(&mut self, payload: &'data [u8], offset: u64) {
        self.has_nested = true;
        self.nesting.depth += 1;
        self.add_run(payload, offset);
        self.nesting.depth -= 1;
    }

    /// Adds the containers that fill `data`.
    pub(super) fn add_run(&mut self, data: &'data [u8], offset: u64) {
        if let Err(error) = self.unit.check_depth(self.nesting.depth) {
            return self.errors.push(error.at(offset));
        }
        let (mut walk, mut recognizer) = (Walk::new(data), AnyRecognizer::default());
        while let Some(hit) = walk.next(&mut recognizer) {
            match hit {
                Ok(hit) => self.add_container(&hit.value, offset + hit.start as u64),
                Err(error) => return self.errors.push(error.at(offset)),
            }
        }
    }
}

/// Numbers `images` from `first` and divides the `stored_size` bytes at `offset` among them.
pub(super) fn place(
    images: Vec<Image>,
    first: usize,
    offset: u64,
    stored_size: u64,
) -> impl Iterator<Item = Image> {
    let total = images.iter().fold(0_u64, |total, image| total.saturating_add(image.size));
    let (mut sizes_so_far, mut stored_so_far) = (0_u64, 0);
    images.into_iter().zip(first..).map(move |(image, index)| {
        // Rounding the running total makes the shares add up exactly.
        sizes_so_far = sizes_so_far.saturating_add(image.size);
        let stored_before =
            std::mem::replace(&mut stored_so_far, share(stored_size, sizes_so_far, total));
        Image { index, offset, stored_size: stored_so_far - stored_before, ..image }
    })
}

/// The target that an image names itself, and its spelling.
fn own_target(kind: Kind, payload: &[u8]) -> (Option<Target>, Option<String>) {
    let target = match kind {
        Kind::Cubin => Cubin::parse(payload).ok().map(|cubin| cubin.target().into()),
        Kind::Ptx => Ptx::parse(payload).ok().map(|ptx| ptx.target().into()),
        Kind::CodeObject => {
            match CodeObject::parse(payload).map(|object| object.target().ok_or(object.mach())) {
                Ok(Err(mach)) => return (None, Some(format!("mach-{mach:#04x}"))),
                parsed => parsed.ok().and_then(Result::ok).map(Target::from),
            }
        }
        _ => None,
    };
    (target, target.map(|target: Target| target.to_string()))
}
