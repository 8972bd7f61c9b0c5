//! Whether a profile belongs to some DEX files.
//!
//! Each function returns what speaks against it. A profile need not mention every DEX file.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::location::Location;
use crate::{BootProfile, DexFile, DexProfile, DexSet, InlineCache, Profile};

/// One way in which a profile does not fit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The key or location under which the profile lists the DEX file.
    pub key: Vec<u8>,
    /// What is wrong.
    pub kind: MismatchKind,
}

/// What is wrong in a [`Mismatch`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum MismatchKind {
    /// No DEX file has the entry's checksum or name.
    MissingDex,
    /// The DEX file is the right one, but at the `location` given for it ART would not look it up.
    Key { location: Vec<u8> },
    /// The DEX file is another build: the `profile` and the `dex` file have different checksums.
    Checksum { profile: u32, dex: u32 },
    /// The `profile` and the `dex` file count the items of a `table` differently.
    Count { table: Table, profile: u32, dex: u32 },
    /// The profile's highest `index` into a `table` is not below the DEX file's `count`.
    Index { table: Table, index: u32, count: u32 },
}

/// A table of a DEX file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Table {
    /// `method_ids`.
    Methods,
    /// `type_ids`.
    Types,
    /// `class_defs`.
    ClassDefs,
}

/// Checks that each location has a DEX file with all of its methods.
///
/// A boot profile has no checksums, so another build of the same JAR may pass.
pub fn boot_profile(profile: &BootProfile<'_>, dex_files: &DexSet<'_>) -> Vec<Mismatch> {
    let mut highest = alloc::vec![None; profile.locations().len()];
    for method in profile.methods() {
        if let Some(highest) = highest.get_mut(method.slot as usize) {
            *highest = Some(method.index).max(*highest);
        }
    }
    let mismatch = |(location, highest): (&[u8], _)| {
        let kind = match dex_files.find_location(location) {
            Some(file) => beyond(Table::Methods, highest, file.dex().method_count())?,
            None => MismatchKind::MissingDex,
        };
        Some(Mismatch { key: location.into(), kind })
    };
    profile.locations().zip(highest).filter_map(mismatch).collect()
}

/// Checks the checksum, counts and indexes of each entry against its DEX file.
pub fn profile(profile: &Profile, dex_files: &DexSet<'_>) -> Vec<Mismatch> {
    let highest_types = highest_types(profile);
    let mut mismatches = Vec::new();
    for (position, entry) in profile.dex_files.iter().enumerate() {
        let kinds = match dex_files.find(entry) {
            Some(file) => compare(entry, highest_types.get(&position).copied(), file),
            None => alloc::vec![MismatchKind::MissingDex],
        };
        mismatches.extend(kinds.into_iter().map(|kind| Mismatch { key: entry.key.clone(), kind }));
    }
    mismatches
}

/// Checks the `.profm` of `profile`, which lends it the checksums that metadata lacks.
pub fn metadata(metadata: &Profile, profile: &Profile, dex_files: &DexSet<'_>) -> Vec<Mismatch> {
    let checksums: BTreeMap<_, _> =
        profile.dex_files.iter().map(|e| (&e.key, e.checksum)).collect();
    let mut joined = metadata.clone();
    for entry in &mut joined.dex_files {
        entry.checksum = checksums.get(&entry.key).copied().flatten();
    }
    let mut mismatches = self::profile(&joined, dex_files);
    mismatches.retain(|mismatch| !matches!(mismatch.kind, MismatchKind::Checksum { .. }));
    mismatches
}

/// For each entry's position, the highest type index that the DEX file itself has to name.
fn highest_types(profile: &Profile) -> BTreeMap<usize, u32> {
    let mut highest = BTreeMap::new();
    let mut note = |position: usize, index: u16| {
        let entry = profile.dex_files.get(position);
        if entry.is_some_and(|entry| profile.extra_descriptor(entry, index).is_none()) {
            let highest = highest.entry(position).or_default();
            *highest = u32::from(index).max(*highest);
        }
    };
    for (position, entry) in profile.dex_files.iter().enumerate() {
        entry.classes.iter().for_each(|&class| note(position, class));
        for cache in entry.inline_caches.values() {
            if let InlineCache::Types(types) = cache {
                types.iter().for_each(|class| note(class.dex.into(), class.index));
            }
        }
    }
    highest
}

fn compare(entry: &DexProfile, highest_type: Option<u32>, file: DexFile<'_>) -> Vec<MismatchKind> {
    let dex = file.dex();
    let (key, location) = (entry.parsed_key(), Location::parse(file.location()));
    // Only a whole path tells the name on the device, and an APK's own keys change on installing.
    let is_misnamed = key.file.is_some() && location != location.base() && !key.names(location);
    let checksum = entry.checksum.filter(|&checksum| !file.has_checksum(checksum));
    let count = |table, profile: Option<u32>, dex| {
        profile.filter(|&count| count != dex).map(|profile| MismatchKind::Count {
            table,
            profile,
            dex,
        })
    };
    let highest_method = entry.methods.last_key_value().map(|(&index, _)| index.into());
    let highest_def = entry.class_defs.as_ref().and_then(|defs| Some((*defs.last()?).into()));
    let kinds = [
        is_misnamed.then(|| MismatchKind::Key { location: file.location().into() }),
        checksum.map(|profile| MismatchKind::Checksum { profile, dex: file.checksum() }),
        count(Table::Methods, entry.method_count, dex.method_count()),
        count(Table::Types, entry.type_count, dex.type_count()),
        beyond(Table::Methods, highest_method, dex.method_count()),
        beyond(Table::Types, highest_type, dex.type_count()),
        beyond(Table::ClassDefs, highest_def, dex.class_def_count()),
    ];
    kinds.into_iter().flatten().collect()
}

fn beyond(table: Table, highest: Option<u32>, count: u32) -> Option<MismatchKind> {
    highest.filter(|&index| index >= count).map(|index| MismatchKind::Index { table, index, count })
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", String::from_utf8_lossy(&self.key), self.kind)
    }
}

impl fmt::Display for MismatchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingDex => f.write_str("no DEX file matches"),
            Self::Key { location } => {
                let location = String::from_utf8_lossy(location);
                write!(f, "ART would not find this key for the DEX file at {location}")
            }
            Self::Checksum { profile, dex } => {
                write!(
                    f,
                    "the checksum is {profile:08x} in the profile, but {dex:08x} in the DEX file"
                )
            }
            Self::Count { table, profile, dex } => {
                write!(f, "the profile counts {profile} {table}, but the DEX file has {dex}")
            }
            Self::Index { table, index, count } => {
                write!(f, "index {index} is beyond the DEX file's {count} {table}")
            }
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Methods => "methods",
            Self::Types => "types",
            Self::ClassDefs => "class definitions",
        })
    }
}
