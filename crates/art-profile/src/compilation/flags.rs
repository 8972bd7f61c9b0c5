//! Why a method is in a profile.

use core::fmt::{self, Write};
use core::ops::{BitAnd, BitOr, BitOrAssign};

/// The flags of a method. They are independent: a startup method need not be hot.
///
/// They display as in profile text, such as `HSP`, with any boot flags after them in hex.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MethodFlags(pub u16);

impl MethodFlags {
    /// No flag: the method is not in the profile.
    pub const NONE: Self = Self(0);
    /// `H`: the method runs often.
    pub const HOT: Self = Self(1);
    /// `S`: the method runs during startup.
    pub const STARTUP: Self = Self(2);
    /// `P`: the method runs after startup.
    pub const POST_STARTUP: Self = Self(4);
    /// The flags that only 012 and 016 store: word size, kind of thread, and phase of the boot.
    pub const BOOT: Self = Self(!7);

    pub(crate) const REGULAR: Self = Self(7);
    pub(crate) const LETTERS: [(Self, char); 3] =
        [(Self::HOT, 'H'), (Self::STARTUP, 'S'), (Self::POST_STARTUP, 'P')];

    /// Whether every flag of `other` is set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether no flag is set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The set flags that take a plane of a bitmap, which is all but "hot", lowest first.
    pub(crate) fn planes(self) -> impl Iterator<Item = Self> {
        (1..u16::BITS).map(|bit| Self(1 << bit)).filter(move |&flag| self.contains(flag))
    }
}

impl BitOr for MethodFlags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for MethodFlags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for MethodFlags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for MethodFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = Self::LETTERS.iter().filter(|(flag, _)| self.contains(*flag));
        set.try_for_each(|&(_, letter)| f.write_char(letter))?;
        match *self & Self::BOOT {
            Self::NONE => Ok(()),
            Self(boot) => write!(f, "+{boot:#06x}"),
        }
    }
}
