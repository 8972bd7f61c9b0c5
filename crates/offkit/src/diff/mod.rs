//! What changed between two builds.
//!
//! ```
//! use nv_fatbin::{Compression, FatbinWriter, Kind, NewImage};
//! use offkit::diff::Gate;
//! use offkit::{Input, Options};
//!
//! let build = |arch: &str| -> Result<_, Box<dyn std::error::Error>> {
//!     let (mut fatbin, text) = (FatbinWriter::new(), format!(".version 8.0 .target {arch}"));
//!     fatbin.push(&NewImage::new(Kind::PTX, arch.parse()?), text.as_bytes(), Compression::None)?;
//!     Ok(fatbin.to_vec()?)
//! };
//! let (old, new) = (build("sm_80")?, build("sm_90")?);
//!
//! let report = offkit::diff(&Input::bytes("a", &old), &Input::bytes("b", &new), &Options::default());
//! assert_eq!(Gate::LostArch.failures(&report.items), ["a lost sm_80 ptx"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod files;
mod gate;
mod kernels;

use std::collections::BTreeMap;
use std::fmt;

pub use gate::Gate;

use self::files::Snapshot;
use crate::kernels::{Kernel, Names};
use crate::size::Sizes;
use crate::{Input, Kind, Options, Origin, Report};

/// Something in the old build, in the new one, or in both.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pair<T> {
    /// Only the old build has it.
    Lost(T),
    /// Only the new build has it.
    Gained(T),
    /// As it is in the old build, and in the new one.
    Both(T, T),
}

impl<T> Pair<T> {
    fn of(old: Option<T>, new: Option<T>) -> Option<Self> {
        match (old, new) {
            (Some(old), Some(new)) => Some(Self::Both(old, new)),
            (old, new) => old.map(Self::Lost).or(new.map(Self::Gained)),
        }
    }

    /// Its old side and its new side.
    pub fn sides(&self) -> [Option<&T>; 2] {
        match self {
            Self::Lost(old) => [Some(old), None],
            Self::Gained(new) => [None, Some(new)],
            Self::Both(old, new) => [Some(old), Some(new)],
        }
    }

    /// Its new side or, failing that, its old one.
    pub fn latest(&self) -> &T {
        let (Self::Lost(latest) | Self::Gained(latest) | Self::Both(_, latest)) = self;
        latest
    }
}

/// One file or member in the two builds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Comparison {
    /// The file. What a zip or an archive takes beyond its members counts as a file.
    pub file: Pair<File>,
    /// Its architectures, changed or not.
    pub archs: Vec<Pair<Arch>>,
    /// The kernels that were gained, lost or changed, on the architectures that both builds have.
    pub kernels: Vec<Pair<Kernel>>,
    /// How many other kernels those architectures have.
    pub unchanged_kernels: usize,
}

/// A file or member of one build.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct File {
    /// Where it is.
    pub origin: Origin,
    /// What it takes.
    pub sizes: Sizes,
}

/// The images of one architecture and kind in a [`File`]. It displays like `sm_90 cubin`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arch {
    /// The architecture, if the images name one.
    pub name: Option<String>,
    /// What the images are.
    pub kind: Kind,
    /// How many kernels they define.
    pub kernels: usize,
    /// What they take.
    pub sizes: Sizes,
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::size::Label::Arch(self.name.clone(), self.kind).fmt(f)
    }
}

/// Compares two builds, file by file. Files without device code are compared by size.
///
/// Files are matched by their names inside the inputs, then by those names without version numbers.
/// Kernels are matched by their demangled names, less the scopes that differ between builds. They
/// count as changed when a figure that both builds tell differs; their code is not compared.
pub fn diff(old: &Input<'_>, new: &Input<'_>, options: &Options) -> Report<Comparison> {
    let names = Names::default();
    let read = |input| Snapshot::of_input(input, options, &names);
    let (mut report, new) = rayon::join(|| read(old), || read(new));
    let old_count = report.items.len();
    report.append(new);
    report.map(|mut old| {
        let new = old.split_off(old_count);
        files::pair(old, new).into_iter().map(compare).collect()
    })
}

fn compare(pair: Pair<Snapshot>) -> Comparison {
    let (file, mut old, mut new) = match pair {
        Pair::Lost(old) => (Pair::Lost(old.file), old.archs, BTreeMap::new()),
        Pair::Gained(new) => (Pair::Gained(new.file), BTreeMap::new(), new.archs),
        Pair::Both(old, new) => (Pair::Both(old.file, new.file), old.archs, new.archs),
    };
    let mut keys: Vec<_> = old.keys().chain(new.keys()).cloned().collect();
    keys.sort();
    keys.dedup();

    let mut comparison =
        Comparison { file, archs: Vec::new(), kernels: Vec::new(), unchanged_kernels: 0 };
    for key in keys {
        let (old_arch, old_kernels) = old.remove(&key).unzip();
        let (new_arch, new_kernels) = new.remove(&key).unzip();
        comparison.archs.extend(Pair::of(old_arch, new_arch));
        if let (Some(old), Some(new)) = (old_kernels, new_kernels) {
            comparison.unchanged_kernels += kernels::compare(old, new, &mut comparison.kernels);
        }
    }
    comparison
}

/// What the old and the new input take on disk.
pub fn sizes_on_disk(comparisons: &[Comparison]) -> [u64; 2] {
    [0, 1].map(|side| {
        let files = comparisons.iter().filter_map(|comparison| comparison.file.sides()[side]);
        files
            .map(|file| file.sizes.zipped.unwrap_or(file.sizes.stored))
            .fold(0, u64::saturating_add)
    })
}
