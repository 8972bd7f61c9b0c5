//! NVIDIA architectures.

use core::fmt;
use core::str::FromStr;

use crate::ParseError;
use crate::target::{digits, normalize};

/// An NVIDIA architecture, such as `sm_90a`.
///
/// It also parses from `SM90A`, `90a`, `9.0a` and `compute_90a`, and from the spellings of build
/// systems, `9.0+PTX` and `90-real`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sm {
    number: u32,
    suffix: Suffix,
}

/// The letter that narrows where code for an [`Sm`] runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Suffix {
    /// No letter.
    None,
    /// `f`: only within the family.
    Family,
    /// `a`: only on exactly this architecture.
    Exact,
}

impl Sm {
    /// The architecture with this number, such as 90, and no suffix.
    pub const fn new(number: u32) -> Self {
        Self { number, suffix: Suffix::None }
    }

    /// The same number with another suffix.
    #[must_use]
    pub const fn with_suffix(self, suffix: Suffix) -> Self {
        Self { suffix, ..self }
    }

    /// The number, whose last digit is the minor version.
    pub const fn number(self) -> u32 {
        self.number
    }

    /// The suffix.
    pub const fn suffix(self) -> Suffix {
        self.suffix
    }

    /// Whether a cubin, or PTX if `portable`, for this architecture runs on `gpu`.
    pub(crate) fn runs_on(self, gpu: Self, portable: bool) -> bool {
        let newer = gpu.number >= self.number;
        let same_major = gpu.number / 10 == self.number / 10;
        match (self.suffix, portable) {
            (Suffix::Exact, _) => gpu.number == self.number,
            // sm_101, later renamed sm_110, is a family of its own.
            (Suffix::Family, _) => {
                newer && same_major && (gpu.number == 101) == (self.number == 101)
            }
            (Suffix::None, false) => newer && same_major,
            (Suffix::None, true) => newer,
        }
    }

    fn from_normalized(name: &str) -> Option<Self> {
        let name = ["+ptx", "-real", "-virtual"]
            .iter()
            .find_map(|end| name.strip_suffix(end))
            .unwrap_or(name);
        let unprefixed = ["sm", "compute"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let name = unprefixed.map_or(name, |rest| rest.strip_prefix(['_', '-']).unwrap_or(rest));
        let (name, suffix) = match (name.strip_suffix('a'), name.strip_suffix('f')) {
            (Some(name), _) => (name, Suffix::Exact),
            (_, Some(name)) => (name, Suffix::Family),
            _ => (name, Suffix::None),
        };
        let number = match name.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => {
                digits::<u32>(major)?.checked_mul(10)?.checked_add(digits(minor)?)?
            }
            _ => digits(name)?,
        };
        // A bare 942 is more likely an AMD processor without its `gfx`.
        let plausible = if unprefixed.is_some() { 10..1000 } else { 10..300 };
        plausible.contains(&number).then_some(Self { number, suffix })
    }
}

impl FromStr for Sm {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::from_normalized(&normalize(text))
            .ok_or_else(|| ParseError::new(text, "an NVIDIA architecture such as sm_90a"))
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Exact => "a",
        };
        write!(f, "sm_{}{suffix}", self.number)
    }
}
