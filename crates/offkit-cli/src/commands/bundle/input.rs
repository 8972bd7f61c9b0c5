//! The bundles of an input file, and their entries.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail};
use offload_bundle::{
    Absence, Bundle, CompressedBundle, Decoder, Entry, EntryId, ErrorKind, Found, Stored, Table,
};

use crate::output;

pub(super) type Module<'data> = Found<'data, Stored<'data>>;

/// Whether `data` is a bundle, or several in a row, with no host file around them.
pub(super) fn is_bare(data: &[u8]) -> bool {
    Bundle::sniff(data) || CompressedBundle::sniff(data)
}

/// Every bundle of a bare or host file, and the damage between them. It is never empty.
pub(super) fn modules(data: &[u8]) -> Vec<Result<Module<'_>>> {
    // In anything else, such as an archive, a search would find some bundles and miss others.
    let is_in_place = |module: &Module<'_>| {
        is_bare(data) || module.section.is_some() || matches!(module.value, Stored::Sections(_))
    };
    let found = offload_bundle::find(data).filter(|found| found.as_ref().map_or(true, is_in_place));
    let mut modules: Vec<_> = found.map(|found| Ok(found?)).collect();
    match modules.last() {
        None => modules.push(Err(why_none(data))),
        Some(Ok(last)) if is_bare(data) => {
            let end = last.offset as usize + stored_bytes(last).map_or(0, <[u8]>::len);
            if data[end..].iter().any(|&byte| byte != 0) {
                let error = anyhow!("the bytes at offset {end:#x} are no part of the bundle");
                modules.push(Err(error));
            }
        }
        Some(_) => {}
    }
    modules
}

fn why_none(data: &[u8]) -> anyhow::Error {
    anyhow::Error::msg(match Absence::of(data) {
        Some(Absence::Kpack) => "kpack has moved its bundles to .kpack archives",
        Some(Absence::DebugFile) => "a debug file, which keeps no bundles",
        _ if data.is_empty() => "the file is empty",
        _ => "no offload bundle found; `offkit ls` reads archives, wheels and other containers",
    })
}

/// The bytes of a bundle, unless it is spread over sections.
pub(super) fn stored_bytes<'data>(module: &Module<'data>) -> Option<&'data [u8]> {
    match &module.value {
        Stored::Plain(bundle) => Some(bundle.as_bytes()),
        Stored::Compressed(bundle) => Some(bundle.as_bytes()),
        _ => None,
    }
}

/// An entry, without its payload.
#[derive(Debug)]
pub(super) struct Row {
    id: Vec<u8>,
    /// Where the payload lies: in the decoded bytes of a compressed bundle, or else in the file.
    pub(super) range: Range<u64>,
}

impl Row {
    fn new(id: EntryId<'_>, offset: u64, size: u64) -> Self {
        Self { id: id.as_bytes().to_vec(), range: offset..offset.saturating_add(size) }
    }

    fn of(entry: &Entry<'_>, base: u64) -> Self {
        Self::new(entry.id(), base.saturating_add(entry.offset()), entry.payload().len() as u64)
    }

    pub(super) fn id(&self) -> EntryId<'_> {
        EntryId::new(&self.id)
    }

    pub(super) fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// The entries of `module`. Of a compressed binary bundle, only the table is decoded.
pub(super) fn rows(module: &Module<'_>, decoder: &mut Decoder) -> Result<Vec<Row>> {
    let offset = module.offset;
    match &module.value {
        Stored::Plain(bundle) => Ok(bundle.entries().map(|e| Row::of(&e, offset)).collect()),
        Stored::Sections(entries) => Ok(entries.iter().map(|entry| Row::of(entry, 0)).collect()),
        Stored::Compressed(bundle) => {
            let place = || format!("in the compressed bundle at offset {offset:#x}");
            let (rows, len) = compressed_rows(bundle, decoder).with_context(place)?;
            let size = bundle.size();
            if len > size {
                bail!("truncated: the entries {} take {len} bytes, but it holds {size}", place());
            }
            let ends = rows.iter().map(|row| row.range.end);
            if let surplus @ 1.. = size.saturating_sub(ends.fold(len, u64::max)) {
                let place = place();
                output::warning(format_args!(
                    "{surplus} bytes follow the entries {place}; decompress it to read them"
                ));
            }
            Ok(rows)
        }
        _ => bail!("the bundle at offset {offset:#x} is stored in an unsupported way"),
    }
}

/// The entries of `bundle`, and the length of the plain bundle that they make.
fn compressed_rows(
    bundle: &CompressedBundle<'_>,
    decoder: &mut Decoder,
) -> offload_bundle::Result<(Vec<Row>, u64)> {
    let (mut reader, mut buffer) = (bundle.reader(decoder)?, Vec::new());
    match Table::read(&mut reader, &mut buffer) {
        Ok(table) => {
            let rows = table.rows().map(|row| Row::new(row.id, row.offset, row.size));
            Ok((rows.collect(), table.bundle_len()))
        }
        Err(error) if error.kind() == ErrorKind::WrongFormat => {
            if !Bundle::sniff(&buffer) {
                return Err(error);
            }
            // A text bundle has no table.
            reader.extend(&mut buffer, u64::MAX)?;
            let text = Bundle::parse(&buffer)?;
            let rows = text.entries().map(|entry| Row::of(&entry, 0));
            Ok((rows.collect(), text.as_bytes().len() as u64))
        }
        Err(error) => Err(error),
    }
}
