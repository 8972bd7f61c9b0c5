//! Files that are written under a temporary name, and renamed once they are whole.
//!
//! They lie at the top of the chip folder, where one short listing finds those of killed writers.

use std::fs::{self, DirEntry, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::TempPath;

use super::error::{At, Result};
use super::is_older_than;

const PREFIX: &str = ".cacheDraft-";

/// A draft that has not changed for this long has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// Has `fill` write a file that only its owner can read. Dropping the result removes it.
pub(super) fn write(
    folder: &Path,
    sync: bool,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<TempPath> {
    let draft = tempfile::Builder::new().prefix(PREFIX).tempfile_in(folder)?;
    let mut out = BufWriter::new(draft.as_file());
    fill(&mut out)?;
    out.flush()?;
    drop(out);
    if sync {
        draft.as_file().sync_data()?;
    }
    Ok(draft.into_temp_path())
}

pub(super) fn is_draft(child: &DirEntry) -> bool {
    child.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
        && child.file_type().is_ok_and(|kind| kind.is_file())
}

pub(super) fn remove_abandoned(folder: &Path) -> Result<()> {
    for draft in fs::read_dir(folder).at(folder)?.flatten().filter(is_draft) {
        if draft.metadata().is_ok_and(|metadata| is_older_than(&metadata, ABANDONED_AFTER)) {
            // One that stays does no harm, and the next writer tries again.
            let _ = fs::remove_file(draft.path());
        }
    }
    Ok(())
}
