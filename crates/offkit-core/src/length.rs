//! Learning a container's length from its first bytes.

use crate::Result;

/// What a prefix tells about the length of the container that it starts.
///
/// A caller that holds only a pointer starts with an empty prefix and extends it as told. For a
/// sound container it is never told to read past the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// The container takes this many bytes, which may be more than the prefix has.
    Total(u64),
    /// Ask again with at least this many more bytes.
    NeedMore(u64),
}

impl Length {
    /// Turns the outcome of measuring `prefix` into an answer, where truncation is no fault.
    #[doc(hidden)]
    pub fn from_measure(prefix: &[u8], measured: Result<u64>) -> Result<Self> {
        measured.map(Self::Total).or_else(|error| {
            let missing = error.needed_len().and_then(|len| len.checked_sub(prefix.len() as u64));
            missing.filter(|&missing| missing > 0).map(Self::NeedMore).ok_or(error)
        })
    }
}
