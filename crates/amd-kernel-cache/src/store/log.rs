//! `cacheError.log`, in the words of AMD's runtime.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::{fmt, format};

use super::{LOG, sys};
use crate::Miss;

/// A log of this size starts afresh.
const MAX_SIZE: u64 = 1 << 20;

pub(super) fn miss(folder: &Path, miss: Miss) {
    let collision = match miss {
        Miss::Absent | Miss::Busy | Miss::CompilerVersion(_) => return,
        Miss::NotAnEntry | Miss::Damaged(_) => return line(folder, "Not a valid cache file"),
        Miss::FormatVersion => "Caching machinery version does not match",
        Miss::Bitness => "Stack bitness does not match",
        Miss::SourceCount => "Number of sources does not match",
        Miss::OptionsLength => "Build option lengths do not match",
        Miss::Options => "Build options do not match",
        Miss::SourceLength(_) => "Data size does not match",
        Miss::Source(_) => "Size matches, contents do not",
    };
    line(folder, format_args!("Cache collision: {collision}"));
}

/// Adds a line unless the log is busy or cannot be written, which must not fail a build.
pub(super) fn line(folder: &Path, text: impl fmt::Display) {
    let _ = append(&folder.join(LOG), &format!("{text}\n"));
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = sys::open_exclusive(path, true)?;
    if file.seek(SeekFrom::End(0))? >= MAX_SIZE {
        file.set_len(0)?;
        file.rewind()?;
    }
    file.write_all(line.as_bytes())
}
