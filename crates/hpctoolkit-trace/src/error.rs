//! What can go wrong.

use std::{fmt, io};

use crate::ParseError;

/// The result of reading a trace.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a trace could not be read.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file is something else, damaged, or of an unknown version.
    Parse(ParseError),
    /// The file could not be read, or a writer refused it.
    Io(io::Error),
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        Self::Parse(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parse(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
