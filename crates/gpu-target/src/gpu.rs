//! Devices, and which build of a module each one loads.

use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use crate::{Gfx, ParseError, Sm, Suffix, Target, Vendor, products};

/// A device: one architecture, named directly or by a product such as `H100` or `MI300X`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu(Target);

/// One of the alternative builds of a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Build {
    /// What it was built for.
    pub target: Target,
    /// Whether the driver compiles it at load time, as it does PTX and SPIR-V.
    pub portable: bool,
}

impl Build {
    /// Machine code: a cubin or a code object.
    pub const fn native(target: Target) -> Self {
        Self { target, portable: false }
    }

    /// Code that the driver compiles: PTX or SPIR-V.
    pub const fn portable(target: Target) -> Self {
        Self { target, portable: true }
    }
}

impl Gpu {
    /// The device of this architecture. Generic targets and SPIR-V name none.
    ///
    /// An NVIDIA suffix describes code and not a device, so it is dropped.
    pub fn new(target: Target) -> Option<Self> {
        match target {
            Target::Nvidia(sm) => Some(Self(sm.with_suffix(Suffix::None).into())),
            Target::Amd(gfx) => gfx.is_specific().then_some(Self(target)),
        }
    }

    /// Reads architectures and products split by commas, semicolons or white space.
    ///
    /// ```
    /// let gpus = gpu_target::Gpu::parse_list("NVIDIA GeForce RTX 4090 9.0; mi300x")?;
    /// let names: Vec<_> = gpus.iter().map(ToString::to_string).collect();
    /// assert_eq!(names, ["sm_89", "sm_90", "gfx942"]);
    /// # Ok::<(), gpu_target::ParseError>(())
    /// ```
    pub fn parse_list(text: &str) -> Result<Vec<Self>, ParseError> {
        let mut gpus = Vec::new();
        for item in text.split([',', ';', '\n']) {
            let found = products::resolve(item).into_iter().map(|target| Self::new(target?));
            for gpu in found {
                gpus.push(gpu.ok_or_else(|| ParseError::new(item.trim(), EXPECTED))?);
            }
        }
        if gpus.is_empty() { Err(ParseError::new(text, EXPECTED)) } else { Ok(gpus) }
    }

    /// Its architecture.
    pub fn target(self) -> Target {
        self.0
    }

    /// Who makes it.
    pub fn vendor(self) -> Vendor {
        self.0.vendor()
    }

    /// Whether it can run `build`. An AMD feature that it leaves open matches either sign.
    pub fn runs(self, build: Build) -> bool {
        !self.select(&[build]).is_empty()
    }

    /// The indexes, in ascending order, of the builds that it would load. None means no fit.
    ///
    /// Machine code beats portable code, and then the nearest architecture wins. There is more than
    /// one index only where the choice is open: an AMD feature that this GPU does not set, or
    /// NVIDIA builds that differ in nothing but their suffix.
    pub fn select(self, builds: &[Build]) -> Vec<usize> {
        let mut chosen = match self.0 {
            Target::Nvidia(sm) => select_nvidia(sm, builds),
            Target::Amd(gfx) => gfx.settings().filter_map(|gpu| select_amd(gpu, builds)).collect(),
        };
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

fn select_nvidia(gpu: Sm, builds: &[Build]) -> Vec<usize> {
    let fitting = builds.iter().enumerate().filter_map(|(index, build)| match build.target {
        Target::Nvidia(sm) if sm.runs_on(gpu, build.portable) => {
            Some(((!build.portable, sm.number()), sm.suffix(), index))
        }
        _ => None,
    });
    let Some(best @ (native, _)) = fitting.clone().map(|(rank, ..)| rank).max() else {
        return Vec::new();
    };
    let pick = |wanted| {
        let mut equals =
            fitting.clone().filter(|&(rank, suffix, _)| (rank, suffix) == (best, wanted));
        // Among equals the driver takes the first cubin, but the last PTX.
        if native { equals.next() } else { equals.next_back() }.map(|(.., index)| index)
    };
    [Suffix::None, Suffix::Family, Suffix::Exact].into_iter().filter_map(pick).collect()
}

fn select_amd(gpu: Gfx, builds: &[Build]) -> Option<usize> {
    let ranked = builds.iter().enumerate().filter_map(|(index, build)| match build.target {
        Target::Amd(gfx) => Some((index, (!build.portable, gfx.rank_on(gpu)?))),
        Target::Nvidia(_) => None,
    });
    ranked.rev().max_by_key(|&(_, rank)| rank).map(|(index, _)| index)
}

const EXPECTED: &str = "a GPU such as sm_90, gfx942, H100, RTX 4090 or MI300X";

impl FromStr for Gpu {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match *Self::parse_list(text)? {
            [gpu] => Ok(gpu),
            _ => Err(ParseError::new(text, "a single GPU")),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
