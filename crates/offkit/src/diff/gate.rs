//! Changes that a build should fail on.

use super::{Comparison, Pair, sizes_on_disk};
use crate::kernels::Kernel;

/// A class of changes for the worse.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Gate {
    /// A file lost the images of one architecture and kind, or is gone with them.
    LostArch,
    /// An architecture that both builds have lost a kernel.
    LostKernel,
    /// A kernel spills more or, where a build does not tell its spills, needs more stack.
    Spills,
    /// A kernel needs more stack.
    Stack,
    /// A kernel needs more registers; on AMD, more VGPRs.
    Registers,
    /// The [size on disk](sizes_on_disk) grew by more than this percentage.
    Size(f64),
}

impl Gate {
    /// Describes each such change in `comparisons`.
    pub fn failures(self, comparisons: &[Comparison]) -> Vec<String> {
        match self {
            Self::Size(percent) => {
                let [old, new] = sizes_on_disk(comparisons);
                let is_over = new.saturating_sub(old) as f64 * 100.0 > old as f64 * percent;
                Vec::from_iter(is_over.then(|| format!("the size grew from {old} to {new} bytes")))
            }
            Self::LostArch => comparisons.iter().flat_map(lost_archs).collect(),
            _ => {
                let kernels = comparisons.iter().flat_map(|comparison| &comparison.kernels);
                kernels.filter_map(|pair| self.kernel_failure(pair)).collect()
            }
        }
    }

    fn kernel_failure(self, pair: &Pair<Kernel>) -> Option<String> {
        let growth = |what: &str, figure: fn(&Kernel) -> Option<u32>| {
            let [old, new] = pair.sides().map(|kernel| kernel.and_then(figure));
            let (old, new) = old.zip(new).filter(|(old, new)| new > old)?;
            Some(format!("{what} grew from {old} to {new}"))
        };
        let change = match (self, pair) {
            (Self::LostKernel, Pair::Lost(_)) => Some("lost".to_owned()),
            (Self::Spills, Pair::Both(old, new)) if old.spills.and(new.spills).is_some() => {
                growth("spills", |kernel| kernel.spills)
            }
            (Self::Spills | Self::Stack, _) => growth("stack", |kernel| kernel.stack),
            (Self::Registers, _) => growth("registers", |kernel| kernel.registers),
            _ => None,
        }?;
        let Kernel { image, demangled, .. } = pair.latest();
        let arch = image.arch.as_deref().unwrap_or(image.kind.name());
        Some(format!("{} on {arch}: {change}: {demangled}", image.origin))
    }
}

fn lost_archs(comparison: &Comparison) -> impl Iterator<Item = String> {
    comparison.archs.iter().filter_map(|arch| match (arch, comparison.file.sides()) {
        (Pair::Lost(arch), [Some(old), _]) => Some(format!("{} lost {arch}", old.origin)),
        _ => None,
    })
}
