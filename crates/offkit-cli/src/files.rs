//! Opening inputs and writing outputs, with errors that name the file.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use offkit::fs::{InputFile, OutputFile};

/// Opens `path`, or standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<InputFile> {
    InputFile::open(path).with_context(|| path.display().to_string())
}

/// Has `fill` write a file, which takes the name `path` only if `fill` succeeds.
pub(crate) fn write<T>(
    path: &Path,
    force: bool,
    fill: impl FnOnce(&mut OutputFile) -> Result<T>,
) -> Result<T> {
    let named = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            anyhow!("{} already exists; pass --force to replace it", path.display())
        }
        _ => anyhow::Error::new(error).context(format!("cannot write {}", path.display())),
    };
    let mut file = OutputFile::create(path, force).map_err(named)?;
    let value = fill(&mut file)?;
    file.commit().map_err(named)?;
    Ok(value)
}
