//! Will it run on these GPUs?

mod baseline;
mod facts;
mod judge;

use std::fmt;
use std::sync::Arc;

pub use baseline::{Baseline, Loss};
use gpu_target::Build;
pub(crate) use judge::{Judge, Outcome};

use crate::context::Context;
use crate::survey::Survey;
use crate::{Driver, Gpu, Image, Input, Kind, Options, Origin, Report, walk};

/// The GPUs to check for.
#[derive(Debug, Clone)]
pub struct Machines {
    gpus: Vec<Gpu>,
    driver: Option<Driver>,
}

impl Machines {
    /// These GPUs, with a driver that is new enough for anything.
    pub fn new(gpus: impl IntoIterator<Item = Gpu>) -> Self {
        let mut unique = Vec::new();
        for gpu in gpus {
            if !unique.contains(&gpu) {
                unique.push(gpu);
            }
        }
        Self { gpus: unique, driver: None }
    }

    /// Counts a module as missing if this NVIDIA driver cannot read its compression or its PTX.
    #[must_use]
    pub fn with_driver(self, driver: Driver) -> Self {
        Self { driver: Some(driver), ..self }
    }

    /// The GPUs, each once.
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }
}

/// How much of a file runs on a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Every module is served, natively or by JIT.
    Full,
    /// Some modules are served and some are not.
    Partial,
    /// No module is served.
    None,
    /// The bytes cannot tell.
    Unknown,
}

impl Verdict {
    /// Its name in JSON, such as `partial`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Partial => "partial",
            Self::None => "none",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The verdict on one file for one GPU.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Coverage {
    /// The file or member.
    pub origin: Origin,
    /// The GPU.
    pub gpu: Gpu,
    /// The verdict.
    pub verdict: Verdict,
    /// Modules with machine code for the GPU.
    pub native: usize,
    /// Modules that the driver compiles at load time.
    pub jit: usize,
    /// Modules with nothing for the GPU.
    pub missing: usize,
    /// Modules of which the bytes cannot tell.
    pub unknown: usize,
    /// Loose images that the verdict leaves out, because the host code picks among them.
    pub loose: usize,
    /// How many of those fit the GPU.
    pub loose_fitting: usize,
    /// Why modules are missing or unknown, for people to read.
    pub reasons: Vec<String>,
    /// The mangled names of the kernels of the missing modules, sorted.
    pub missing_kernels: Vec<Arc<str>>,
    /// The oldest NVIDIA driver that the compression and PTX of the chosen images allow, if they
    /// rule out any.
    pub min_driver: Option<Driver>,
    served_kernels: Vec<Arc<str>>,
}

/// Judges each file of `inputs` for each GPU, module by module.
///
/// Modules without kernels are left out. So are relocatable modules, and then loose images, unless
/// the file has nothing else. A file with no kernels for a GPU's vendor gets no result for it.
/// Filters on targets and kinds do not apply.
pub fn check(inputs: &[Input<'_>], machines: &Machines, options: &Options) -> Report<Coverage> {
    walk::files(&Context::new(options), inputs, |unit| {
        let survey = Survey::of(unit);
        let mut report = survey.report(unit);
        let (judge, problems) = Judge::new(unit, &survey, machines);
        report.problems.extend(problems);
        report.items.extend(machines.gpus.iter().filter_map(|&gpu| judge.coverage(gpu)));
        report
    })
}

/// Which of one module's `images` would `gpu` load? Gives their indexes; none means no fit.
///
/// Like the driver, this goes by the container's headers. See [`Gpu::select`] for the rules, and
/// for when there is more than one answer.
pub fn select(images: &[Image], gpu: Gpu) -> Vec<usize> {
    let loadable =
        images.iter().enumerate().filter_map(|(index, image)| Some((index, build_of(image)?)));
    let (indexes, builds): (Vec<_>, Vec<_>) = loadable.unzip();
    gpu.select(&builds).into_iter().map(|chosen| indexes[chosen]).collect()
}

/// What an image is to a driver, if drivers are known to load its kind.
pub(crate) fn build_of(image: &Image) -> Option<Build> {
    let target = image.target.filter(|_| !image.is_opaque)?;
    match image.kind {
        Kind::Cubin | Kind::CodeObject => Some(Build::native(target)),
        Kind::Ptx | Kind::Spirv => Some(Build::portable(target)),
        _ => None,
    }
}
