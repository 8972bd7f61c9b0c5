//! The errors that carry names.

use alloc::string::String;
use core::fmt;

/// A refusal to write something that ART could not read back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WriteError(pub(crate) String);

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl core::error::Error for WriteError {}

#[cfg(feature = "std")]
impl From<WriteError> for std::io::Error {
    fn from(error: WriteError) -> Self {
        offkit_core::wire::refusal(error.0)
    }
}

/// An [`Error`](crate::Error), and the zip member or DEX file in which it lies.
#[cfg(feature = "dex")]
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileError {
    /// What the error's offset counts from, or `None` for the input itself.
    pub member: Option<String>,
    /// What is wrong.
    pub error: crate::Error,
}

#[cfg(feature = "dex")]
impl FileError {
    pub(crate) fn inside(member: impl AsRef<[u8]>, error: crate::Error) -> Self {
        Self { member: Some(String::from_utf8_lossy(member.as_ref()).into()), error }
    }
}

#[cfg(feature = "dex")]
impl From<crate::Error> for FileError {
    fn from(error: crate::Error) -> Self {
        Self { member: None, error }
    }
}

#[cfg(feature = "dex")]
impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.member {
            Some(member) => write!(f, "{member}: {}", self.error),
            None => self.error.fmt(f),
        }
    }
}

#[cfg(feature = "dex")]
impl core::error::Error for FileError {}
