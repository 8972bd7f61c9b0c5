//! A diff as one JSON object.

use offkit::diff::{Arch, Comparison, File, Pair};
use offkit::kernels::Kernel;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{FIGURES, arch_status, file_status, status};
use crate::output::report::{OriginJson, RemarksJson, SizesJson};

#[derive(Serialize)]
pub(super) struct DiffJson<'a> {
    old_size: u64,
    new_size: u64,
    files: Vec<FileJson<'a>>,
    kernels: Vec<KernelJson<'a>>,
    unchanged_kernels: usize,
    failures: Vec<FailureJson<'a>>,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

/// The `status`, `old` and `new` fields.
#[derive(Serialize)]
struct PairJson<T> {
    status: &'static str,
    old: Option<T>,
    new: Option<T>,
}

impl<T> PairJson<T> {
    fn new<'a, S>(pair: &'a Pair<S>, status: &'static str, side: impl Fn(&'a S) -> T) -> Self {
        let [old, new] = pair.sides().map(|value| value.map(&side));
        Self { status, old, new }
    }
}

#[derive(Serialize)]
struct FileJson<'a> {
    #[serde(flatten)]
    pair: PairJson<FileSideJson<'a>>,
    archs: Vec<ArchJson<'a>>,
}

#[derive(Serialize)]
struct FileSideJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    #[serde(flatten)]
    sizes: SizesJson,
}

#[derive(Serialize)]
struct ArchJson<'a> {
    arch: Option<&'a str>,
    kind: &'static str,
    #[serde(flatten)]
    pair: PairJson<ArchSideJson>,
}

#[derive(Serialize)]
struct ArchSideJson {
    kernels: usize,
    #[serde(flatten)]
    sizes: SizesJson,
}

#[derive(Serialize)]
struct KernelJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    arch: Option<&'a str>,
    kind: &'static str,
    demangled: &'a str,
    #[serde(flatten)]
    pair: PairJson<Map<String, Value>>,
}

#[derive(Serialize)]
struct FailureJson<'a> {
    gate: &'a str,
    message: &'a str,
}

impl<'a> DiffJson<'a> {
    pub(super) fn new(
        files: &'a [Comparison],
        kernels: &[&'a Pair<Kernel>],
        failures: &'a [(&str, Vec<String>)],
        remarks: RemarksJson<'a>,
    ) -> Self {
        let [old_size, new_size] = offkit::diff::sizes_on_disk(files);
        let failures = failures.iter().flat_map(|(gate, messages)| {
            messages.iter().map(|message| FailureJson { gate, message })
        });
        Self {
            old_size,
            new_size,
            files: files.iter().map(file).collect(),
            kernels: kernels.iter().copied().map(kernel).collect(),
            unchanged_kernels: files.iter().map(|file| file.unchanged_kernels).sum(),
            failures: failures.collect(),
            remarks,
        }
    }
}

fn file<'a>(comparison: &'a Comparison) -> FileJson<'a> {
    let side =
        |file: &'a File| FileSideJson { origin: (&file.origin).into(), sizes: file.sizes.into() };
    FileJson {
        pair: PairJson::new(&comparison.file, file_status(comparison), side),
        archs: comparison.archs.iter().map(arch).collect(),
    }
}

fn arch(pair: &Pair<Arch>) -> ArchJson<'_> {
    let side = |arch: &Arch| ArchSideJson { kernels: arch.kernels, sizes: arch.sizes.into() };
    ArchJson {
        arch: pair.latest().name.as_deref(),
        kind: pair.latest().kind.name(),
        pair: PairJson::new(pair, arch_status(pair), side),
    }
}

fn kernel(pair: &Pair<Kernel>) -> KernelJson<'_> {
    let side = |kernel: &Kernel| {
        let params = kernel.params.as_ref().map(|params| {
            Vec::from_iter(
                params.iter().map(|param| json!({ "offset": param.offset, "size": param.size })),
            )
        });
        let figures = FIGURES.iter().map(|figure| (figure.name, json!((figure.of)(kernel))));
        let others = [("name", json!(&*kernel.name)), ("params", json!(params))];
        figures.chain(others).map(|(name, value)| (name.to_owned(), value)).collect()
    };
    let Kernel { image, demangled, .. } = pair.latest();
    KernelJson {
        origin: (&image.origin).into(),
        arch: image.arch.as_deref(),
        kind: image.kind.name(),
        demangled,
        pair: PairJson::new(pair, status(pair, true), side),
    }
}
