//! Listing, visiting and verifying images.

use amdgpu_object::CodeObject;
use cubin::{Cubin, Ptx};
use offkit_core::{ErrorKind, Result};

use crate::context::Context;
use crate::survey::Survey;
use crate::{Image, Input, Kind, Options, Report, walk};

/// Lists the images of `inputs` from their headers, without decoding them.
pub fn list(inputs: &[Input<'_>], options: &Options) -> Report<Image> {
    walk::files(&Context::new(options), inputs, |unit| {
        let survey = Survey::of(unit);
        let report = survey.report(unit);
        let images = survey.modules.into_iter().flat_map(|module| module.images);
        Report { items: images.filter(|image| options.wants(image)).collect(), ..report }
    })
}

/// Decodes each image and reports what `visitor` makes of it. An opaque image has no bytes.
///
/// `visitor` runs on several threads, and the bytes are valid only while it does.
pub fn visit<T: Send>(
    inputs: &[Input<'_>],
    options: &Options,
    visitor: impl Fn(&Image, Option<&[u8]>) -> T + Sync,
) -> Report<T> {
    decode(inputs, options, |_, image, bytes| Ok(visitor(image, bytes)))
}

/// Decodes every image, checks sizes and hashes, and reads the tables of machine code.
///
/// The items are the images that passed; opaque ones pass unread.
pub fn verify(inputs: &[Input<'_>], options: &Options) -> Report<Image> {
    decode(inputs, options, |_, image, bytes| {
        let checked = match (image.kind, bytes) {
            (Kind::Cubin, Some(bytes)) => {
                Cubin::parse(bytes).and_then(|cubin| cubin.kernels().map(drop))
            }
            (Kind::CodeObject, Some(bytes)) => {
                CodeObject::parse(bytes).and_then(|object| object.kernels().map(drop))
            }
            (Kind::Ptx | Kind::RelocPtx, Some(bytes)) => Ptx::parse(bytes).map(drop),
            _ => Ok(()),
        };
        match checked {
            Err(error) if error.kind() != ErrorKind::Unsupported => Err(error),
            _ => Ok(image.clone()),
        }
    })
}

/// Decodes the images that `options` let through.
pub(crate) fn decode<T: Send>(
    inputs: &[Input<'_>],
    options: &Options,
    visit: impl Fn(&walk::Unit<'_>, &Image, Option<&[u8]>) -> Result<T> + Sync,
) -> Report<T> {
    walk::files(&Context::thorough(options), inputs, |unit| {
        let survey = Survey::of(unit);
        let mut report = survey.report(unit);
        report.append(survey.decode(
            unit,
            |image| options.wants(image),
            |image, bytes| visit(unit, image, bytes),
        ));
        // What listing found wrong in a compressed bundle, decoding finds again.
        let mut seen = std::collections::HashSet::new();
        report.problems.retain(|problem| seen.insert(problem.message.clone()));
        report
    })
}
