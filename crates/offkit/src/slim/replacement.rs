//! The new contents of a zip's member, held in a temporary file until the zip is written.

use std::io::{self, Seek, Write};

use offkit_core::wire;
use tempfile::{SpooledData, SpooledTempFile};
use zlib_rs::{Deflate, DeflateFlush, Status};

use super::record;
use crate::fs::InputFile;
use crate::walk::zip::Member;

const CHUNK: usize = 1 << 20;

/// New contents, stored by the method of the old ones.
pub(super) struct Replacement {
    pub(super) stored: InputFile,
    pub(super) size: u64,
    pub(super) crc: u32,
    /// Its hash and size, as `RECORD` has them.
    pub(super) record_fields: String,
}

impl Replacement {
    pub(super) fn new(contents: InputFile, old: &Member<'_>) -> io::Result<Self> {
        let mut crc = 0;
        let record_fields = record::fields(&contents, |part| {
            crc = zlib_rs::crc32::crc32(crc, part);
            contents.release(part);
        });
        let size = contents.len() as u64;
        let stored =
            if old.is_stored() { contents } else { spooled(|out| deflate(&contents, out))? };
        Ok(Self { stored, size, crc, record_fields })
    }
}

fn deflate(contents: &InputFile, out: &mut dyn Write) -> io::Result<()> {
    let (mut state, mut buffer) = (Deflate::new(6, false, 15), vec![0; 64 << 10]);
    loop {
        let (read, written) = (state.total_in(), state.total_out());
        let input = wire::head(wire::tail(contents, read), CHUNK as u64);
        let flush = if input.is_empty() { DeflateFlush::Finish } else { DeflateFlush::NoFlush };
        let status = state
            .compress(input, &mut buffer, flush)
            .map_err(|error| io::Error::other(error.as_str()))?;
        out.write_all(wire::head(&buffer, state.total_out() - written))?;
        contents.release(wire::head(input, state.total_in() - read));
        if status == Status::StreamEnd {
            return Ok(());
        }
    }
}

/// What `fill` writes: in memory if it is short, and else in an unnamed temporary file.
pub(super) fn spooled(
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<InputFile> {
    let mut out = io::BufWriter::new(SpooledTempFile::new(CHUNK));
    fill(&mut out)?;
    let mut spool = out.into_inner()?;
    spool.rewind()?;
    match spool.into_inner() {
        SpooledData::InMemory(bytes) => InputFile::spool(bytes),
        SpooledData::OnDisk(file) => InputFile::map(&file),
    }
}
