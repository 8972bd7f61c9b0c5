//! The parts of a library report that every GPU command prints the same way.

use std::borrow::Cow;

use offkit::size::Sizes;
use offkit::{Image, Origin, Problem, Report};
use serde::Serialize;

use crate::Status;

/// Tells the report's notes and problems on standard error, and gives the status that they call for.
pub(crate) fn tell<T>(report: &Report<T>) -> Status {
    report.notes.iter().for_each(super::note);
    report.problems.iter().for_each(super::error);
    if report.problems.is_empty() { Status::Done } else { Status::Failed }
}

/// Names `origins` for a table. If all lie in one file, a member's own name is enough.
pub(crate) fn short_names<'a>(
    mut origins: impl Iterator<Item = &'a Origin>,
) -> impl Fn(&Origin) -> String {
    let first = origins.next().map(Origin::file);
    let is_one_file = origins.all(|origin| Some(origin.file()) == first);
    move |origin| {
        origin.member().filter(|_| is_one_file).map_or_else(|| origin.to_string(), Into::into)
    }
}

/// The `file` and `member` fields.
#[derive(Serialize)]
pub(crate) struct OriginJson<'a> {
    file: Cow<'a, str>,
    member: Option<&'a str>,
}

impl<'a> From<&'a Origin> for OriginJson<'a> {
    fn from(origin: &'a Origin) -> Self {
        Self { file: origin.file().to_string_lossy(), member: origin.member() }
    }
}

/// The `stored_size`, `size` and `zipped_size` fields.
#[derive(Serialize)]
pub(crate) struct SizesJson {
    stored_size: u64,
    size: u64,
    zipped_size: Option<u64>,
}

impl From<Sizes> for SizesJson {
    fn from(sizes: Sizes) -> Self {
        Self { stored_size: sizes.stored, size: sizes.decoded, zipped_size: sizes.zipped }
    }
}

/// The `problems` and `notes` fields.
#[derive(Serialize)]
pub(crate) struct RemarksJson<'a> {
    problems: Vec<RemarkJson<'a>>,
    notes: Vec<RemarkJson<'a>>,
}

#[derive(Serialize)]
struct RemarkJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    offset: Option<u64>,
    message: &'a str,
}

impl<'a, T> From<&'a Report<T>> for RemarksJson<'a> {
    fn from(report: &'a Report<T>) -> Self {
        let problem = |problem: &'a Problem| RemarkJson {
            origin: (&problem.origin).into(),
            offset: problem.offset,
            message: &problem.message,
        };
        let notes = report.notes.iter().map(|note| RemarkJson {
            origin: (&note.origin).into(),
            offset: None,
            message: note.kind.message(),
        });
        Self { problems: report.problems.iter().map(problem).collect(), notes: notes.collect() }
    }
}

#[derive(Serialize)]
pub(crate) struct ImageJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    section: Option<&'a str>,
    module: usize,
    container: &'static str,
    kind: &'static str,
    arch: Option<&'a str>,
    id: Option<&'a str>,
    compression: &'static str,
    offset: u64,
    stored_size: u64,
    size: u64,
    opaque: bool,
    ptx_version: Option<String>,
    uri: Option<String>,
}

impl<'a> From<&'a Image> for ImageJson<'a> {
    fn from(image: &'a Image) -> Self {
        Self {
            origin: (&image.origin).into(),
            section: image.section.as_deref(),
            module: image.module,
            container: image.container.name(),
            kind: image.kind.name(),
            arch: image.arch.as_deref(),
            id: image.id.as_deref(),
            compression: image.compression.name(),
            offset: image.offset,
            stored_size: image.stored_size,
            size: image.size,
            opaque: image.is_opaque,
            ptx_version: image.ptx_version.map(|version| version.to_string()),
            uri: image.uri(),
        }
    }
}

/// The object of `ls`, `extract` and `verify`.
#[derive(Serialize)]
pub(crate) struct ImagesJson<'a, Row> {
    images: Vec<Row>,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

impl<'a, Row> ImagesJson<'a, Row> {
    pub(crate) fn new<T>(report: &'a Report<T>, row: impl Fn(&'a T) -> Row) -> Self {
        Self { images: report.items.iter().map(row).collect(), remarks: report.into() }
    }
}
