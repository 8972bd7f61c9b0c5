//! `.profm` files, which hold what an APK's profile needs to become another version.

use alloc::vec::Vec;

use super::stream::{Budget, Coding, INDEX_COUNT, Reader, Writer};
use super::{DexProfile, Version};
use crate::{Result, WriteError};

pub(super) fn read(
    mut reader: Reader<'_>,
    version: Version,
    budget: &mut Budget,
) -> Result<Vec<DexProfile>> {
    let count = reader.position(version, "the count of DEX files")?;
    reader.inflate_last(budget, |reader, budget| {
        if version == Version::Metadata001 {
            let heads: Vec<_> = (0..count).map(|_| read_001_head(reader)).collect::<Result<_>>()?;
            heads.into_iter().map(|head| read_classes(reader, head, budget)).collect()
        } else {
            let entry =
                |_| read_002_head(reader).and_then(|head| read_classes(reader, head, budget));
            (0..count).map(entry).collect()
        }
    })
}

/// An entry, and how many classes it is to have.
type Head = (DexProfile, u16);

fn read_001_head(reader: &mut Reader<'_>) -> Result<Head> {
    let key_len = reader.u16("a key's length")?;
    let class_count = reader.u16("a count of classes")?;
    Ok((DexProfile::new(reader.key(key_len)?), class_count))
}

fn read_002_head(reader: &mut Reader<'_>) -> Result<Head> {
    // This need not be the position in the profile: entries are joined by key.
    reader.u16("a position")?;
    let key_len = reader.u16("a key's length")?;
    let mut entry = DexProfile::new(reader.key(key_len)?);
    entry.type_count = Some(reader.id_count("a count of types")?);
    Ok((entry, reader.u16("a count of classes")?))
}

fn read_classes(
    reader: &mut Reader<'_>,
    (entry, count): Head,
    budget: &mut Budget,
) -> Result<DexProfile> {
    budget.spend_items(reader.offset(), count.into())?;
    Ok(DexProfile {
        class_defs: Some(reader.indexes(count, Coding::Deltas, INDEX_COUNT)?),
        ..entry
    })
}

/// Writes version 002.
pub(super) fn write(entries: &[DexProfile]) -> Result<Vec<u8>, WriteError> {
    let mut out = Writer::default();
    for (position, entry) in entries.iter().enumerate() {
        let class_defs = entry.class_defs.iter().flatten().copied();
        out.count16(position, "DEX files")?;
        out.string(&entry.key)?;
        out.u32(entry.needed_type_count()?);
        out.count16(class_defs.clone().count(), "classes")?;
        out.deltas(class_defs);
    }
    out.into_file(Version::Metadata002, entries.len())
}
