//! NVIDIA driver releases, and what each one can load.

use core::fmt;
use core::str::FromStr;

use crate::ParseError;
use crate::target::{digits, normalize};

/// A version of PTX or CUDA, such as 8.4.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Version {
    /// The number before the dot.
    pub major: u16,
    /// The number after it.
    pub minor: u16,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }
}

impl FromStr for Version {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parsed = text
            .split_once('.')
            .and_then(|(major, minor)| Some(Self::new(digits(major)?, digits(minor)?)));
        parsed.ok_or_else(|| ParseError::new(text, "a version such as 8.4"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// An NVIDIA driver release. Later ones compare greater.
///
/// It parses from a driver version (`550`, `550.54.15`) or from the CUDA version that
/// `nvidia-smi` shows beside it (`12.4`).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Driver {
    /// For a branch newer than the table, the newest version that it is known to support.
    cuda: Version,
    branch: Option<u16>,
}

/// Each driver branch, its CUDA version, and the newest PTX that it compiles.
#[rustfmt::skip]
const RELEASES: &[(u16, [u16; 2], [u16; 2])] = &[
    (384, [9, 0], [6, 0]), (390, [9, 1], [6, 1]), (396, [9, 2], [6, 2]),
    (410, [10, 0], [6, 3]), (418, [10, 1], [6, 4]), (440, [10, 2], [6, 5]),
    (450, [11, 0], [7, 0]), (455, [11, 1], [7, 1]), (460, [11, 2], [7, 2]),
    (465, [11, 3], [7, 3]), (470, [11, 4], [7, 4]), (495, [11, 5], [7, 5]),
    (510, [11, 6], [7, 6]), (515, [11, 7], [7, 7]), (520, [11, 8], [7, 8]),
    (525, [12, 0], [8, 0]), (530, [12, 1], [8, 1]), (535, [12, 2], [8, 2]),
    (545, [12, 3], [8, 3]), (550, [12, 4], [8, 4]), (555, [12, 5], [8, 5]),
    (560, [12, 6], [8, 5]), (565, [12, 7], [8, 6]), (570, [12, 8], [8, 7]),
    (575, [12, 9], [8, 8]), (580, [13, 0], [9, 0]), (590, [13, 1], [9, 1]),
    (595, [13, 2], [9, 2]),
];

impl Driver {
    /// The first driver that reads fatbin entries compressed with zstd.
    pub const FIRST_WITH_ZSTD: Self = Self { cuda: Version::new(12, 4), branch: Some(550) };

    /// No older driver reads groups (`nvcc --concat`). It is a lower bound: 580 was seen to skip them.
    pub const MIN_FOR_GROUPS: Self = Self { cuda: Version::new(13, 1), branch: Some(590) };

    /// The first driver that compiles this version of PTX.
    pub fn first_for_ptx(ptx: Version) -> Self {
        let known = releases().find(|&(_, newest)| newest >= ptx).map(|(driver, _)| driver);
        // Since CUDA 13 the two versions have moved in step.
        known.unwrap_or(Self {
            cuda: Version::new(ptx.major.saturating_add(4), ptx.minor),
            branch: None,
        })
    }

    /// The CUDA version that it supports.
    pub fn cuda(self) -> Version {
        self.cuda
    }

    /// Its branch, such as 550, where that is known.
    pub fn branch(self) -> Option<u16> {
        self.branch
    }

    /// Whether it is at least `required`; `None` if both are too new to compare.
    pub fn meets(self, required: Self) -> Option<bool> {
        let newest_known = releases().filter_map(|(driver, _)| driver.branch).max();
        let meets = self.cuda >= required.cuda;
        (meets || self.branch <= newest_known).then_some(meets)
    }

    fn from_normalized(name: &str) -> Option<Self> {
        let name =
            ["cuda", "r", "v"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let numbers = name.trim_start().split('.').map(digits::<u16>);
        match *numbers.collect::<Option<alloc::vec::Vec<_>>>()? {
            [branch, ..] if branch >= 100 => {
                let older = releases()
                    .map(|(driver, _)| driver)
                    .rfind(|driver| driver.branch <= Some(branch));
                Some(Self { cuda: older.map(Self::cuda).unwrap_or_default(), branch: Some(branch) })
            }
            [major, ref rest @ ..] => {
                let cuda = Version::new(major, rest.first().copied().unwrap_or(0));
                let known = releases().map(|(driver, _)| driver).find(|driver| driver.cuda == cuda);
                Some(known.unwrap_or(Self { cuda, branch: None }))
            }
            [] => None,
        }
    }
}

fn releases() -> impl DoubleEndedIterator<Item = (Driver, Version)> {
    RELEASES.iter().map(|&(branch, cuda, ptx)| {
        let driver = Driver { cuda: Version::new(cuda[0], cuda[1]), branch: Some(branch) };
        (driver, Version::new(ptx[0], ptx[1]))
    })
}

impl FromStr for Driver {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::from_normalized(&normalize(text)).ok_or_else(|| {
            ParseError::new(text, "a driver version such as 550.54, or a CUDA version such as 12.4")
        })
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.branch {
            Some(branch) => write!(f, "{branch} (CUDA {})", self.cuda),
            None => write!(f, "CUDA {}", self.cuda),
        }
    }
}
