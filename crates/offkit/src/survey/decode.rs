//! Decoding the images of a survey, across threads and into reused buffers.

use cubin::Cubin;
use offkit_core::{Error, ErrorKind, Result};

use super::compressed::stored_in;
use super::lister::{Lister, Part, Source, place};
use super::{Module, Survey};
use crate::context::Workspace;
use crate::walk::{Unit, largest_first};
use crate::{Image, Kind, Report};

/// Neighbouring parts are decoded and released together, up to about this many stored bytes.
const BATCH: usize = 512 << 10;

/// Takes an image and its bytes, which an opaque one lacks. Its errors count from the image's start.
pub(crate) trait Visitor<T>: Fn(&Image, Option<&[u8]>) -> Result<T> + Sync {}

impl<T, F: Fn(&Image, Option<&[u8]>) -> Result<T> + Sync> Visitor<T> for F {}

impl Survey<'_> {
    /// Decodes the images that are `wanted`, and reports what `visit` makes of each, in file order.
    pub(crate) fn decode<T: Send>(
        &self,
        unit: &Unit<'_>,
        wanted: impl Fn(&Image) -> bool + Sync,
        visit: impl Fn(&Image, Option<&[u8]>) -> Result<T> + Sync,
    ) -> Report<T> {
        let mut batches: Vec<Batch<'_, '_>> = Vec::new();
        for module in &self.modules {
            for part in module
                .parts
                .iter()
                .filter(|part| module.images[part.images.clone()].iter().any(&wanted))
            {
                unit.context.options.progress.expect(part.stored().len());
                match batches.last_mut().filter(|batch| batch.stored_size < BATCH) {
                    Some(batch) => batch.push(module, part),
                    None => batches.push(Batch {
                        parts: vec![(module, part)],
                        stored_size: part.stored().len(),
                    }),
                }
            }
        }
        // Those of about the usual size keep their order, so that the file is read from start to end.
        let size = |batch: &Batch<'_, '_>| (batch.stored_size / (4 * BATCH)) as u64;
        Report::concat(largest_first(&batches, size, |batch| batch.decode(unit, &wanted, &visit)))
    }
}

struct Batch<'a, 'data> {
    parts: Vec<(&'a Module<'data>, &'a Part<'data>)>,
    stored_size: usize,
}

impl<'a, 'data> Batch<'a, 'data> {
    fn push(&mut self, module: &'a Module<'data>, part: &'a Part<'data>) {
        self.parts.push((module, part));
        self.stored_size += part.stored().len();
    }

    fn decode<T>(
        &self,
        unit: &Unit<'_>,
        wanted: &dyn Fn(&Image) -> bool,
        visit: &dyn Visitor<T>,
    ) -> Report<T> {
        let mut sink = Sink { unit, wanted, visit, report: Report::default() };
        let mut released = unit.offset_of(self.parts[0].1.stored());
        for (position, (module, part)) in self.parts.iter().enumerate() {
            let decoded = unit.context.with_workspace(|workspace| {
                sink.decode(part, &module.images[part.images.clone()], workspace)
            });
            sink.report
                .problems
                .extend(decoded.err().map(|error| unit.problem(error.at(part.offset))));

            let end = unit.offset_of(part.stored()) + part.stored().len();
            if position + 1 == self.parts.len() || end.abs_diff(released) > 8 * BATCH {
                unit.release(unit.data.get(released..end).unwrap_or(part.stored()));
                released = end;
            }
        }
        unit.context.options.progress.advance(self.stored_size);
        sink.report
    }
}

struct Sink<'a, T> {
    unit: &'a Unit<'a>,
    wanted: &'a dyn Fn(&Image) -> bool,
    visit: &'a dyn Visitor<T>,
    report: Report<T>,
}

impl<T> Sink<'_, T> {
    /// Errors count from the part's offset.
    fn decode(
        &mut self,
        part: &Part<'_>,
        images: &[Image],
        workspace: &mut Workspace,
    ) -> Result<()> {
        let Some(first) = images.first() else { return Ok(()) };
        match part.source {
            Source::Plain(bytes) => self.yield_image(first, Ok(Some(bytes))),
            Source::Frame(frame) => {
                let cubin = frame.decode(&mut workspace.decoder, &mut workspace.buffer)?;
                self.yield_image(first, Ok(Some(cubin.as_bytes())));
            }
            Source::Entry(entry) if entry.is_opaque() => {
                images.iter().for_each(|image| self.yield_image(image, Ok(None)))
            }
            Source::Entry(entry) => {
                let decoded = entry.decode(&mut workspace.decoder, &mut workspace.buffer)?;
                for (image, stored) in images.iter().zip(entry.images().flatten()) {
                    let payload = stored.payload(decoded)?;
                    self.yield_image(image, without_padding(image.kind, payload).map(Some));
                }
            }
            Source::Compressed(bundle, nesting) => {
                let outer =
                    Lister { section: first.section.clone(), ..Lister::new(self.unit, None) };
                let Lister { images, parts, errors, .. } =
                    outer.open(bundle, nesting, workspace)?;
                let images = images
                    .into_iter()
                    .map(|image| Image { module: first.module, ..stored_in(bundle, image) });
                let images: Vec<_> = place(
                    images.collect(),
                    first.index,
                    first.offset,
                    bundle.as_bytes().len() as u64,
                )
                .collect();
                let (mut failure, wanted) = (errors.first().copied(), self.wanted);
                // Not one of the shared workspaces, or twice as many would grow to the largest stream.
                let mut nested = Workspace::new(self.unit.context.options);
                for inner in
                    parts.iter().filter(|inner| images[inner.images.clone()].iter().any(wanted))
                {
                    let decoded = self.decode(inner, &images[inner.images.clone()], &mut nested);
                    failure = failure.or(decoded.err());
                }
                return failure.map_or(Ok(()), |error| Err(error.with_offset(0)));
            }
        }
        Ok(())
    }

    fn yield_image(&mut self, image: &Image, payload: Result<Option<&[u8]>>) {
        if !(self.wanted)(image) {
            return;
        }
        match payload.and_then(|payload| (self.visit)(image, payload)) {
            Ok(value) => self.report.items.push(value),
            Err(error) => self.report.problems.push(image.problem(error)),
        }
    }
}

/// A fatbin pads its cubins, and only their ELF tables tell by how much.
fn without_padding(kind: Kind, payload: &[u8]) -> Result<&[u8], Error> {
    match (kind == Kind::Cubin && Cubin::sniff(payload)).then(|| Cubin::parse(payload)) {
        Some(Ok(cubin)) => Ok(cubin.as_bytes()),
        Some(Err(error)) if error.kind() != ErrorKind::Unsupported => Err(error),
        _ => Ok(payload),
    }
}
