//! Comparing boot profiles.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::{Change, Difference, Label, changed};
use crate::location::Location;
use crate::{BootProfile, DexSet, FileError};

type Method<'a> = (Location<'a>, Label);

/// The differences between two boot profiles, given the old side's DEX files and the new side's.
///
/// # Errors
///
/// If a DEX file is damaged.
pub fn boot_profiles(
    [old, new]: [&BootProfile<'_>; 2],
    dex_files: [&DexSet<'_>; 2],
) -> Result<Vec<Difference>, FileError> {
    let (old_methods, new_methods) = (methods(old, 0, dex_files)?, methods(new, 1, dex_files)?);
    let (old_counts, new_counts) = (counts(&old_methods), counts(&new_methods));
    let mut differences: Vec<_> = changed(&old_counts, &new_counts)
        .into_iter()
        .map(|((location, method), old, new)| Difference {
            key: Some(location.to_vec()),
            change: Change::BootMethod { method: method.clone(), old, new },
        })
        .collect();

    let is_shared = |method: &&Method<'_>| old_counts.get(method) == new_counts.get(method);
    let mut shared = old_methods.iter().filter(is_shared).zip(new_methods.iter().filter(is_shared));
    if let Some(position) = shared.position(|(old, new)| old != new) {
        differences.push(Difference { key: None, change: Change::MethodOrder { position } });
    } else if differences.is_empty() && old.locations().ne(new.locations()) {
        differences.push(Difference { key: None, change: Change::DexOrder });
    }
    Ok(differences)
}

fn methods<'a>(
    profile: &BootProfile<'a>,
    side: usize,
    dex_files: [&DexSet<'_>; 2],
) -> Result<Vec<Method<'a>>, FileError> {
    let slot = |location| {
        let files = dex_files.map(|set| set.find_location(location));
        let file = files.get(side).copied().flatten().filter(|_| files.iter().all(Option::is_some));
        (Location::parse(location), file)
    };
    let slots: Vec<_> = profile.locations().map(slot).collect();
    let located = profile.methods().filter_map(|m| Some((slots.get(m.slot as usize)?, m.index)));
    located
        .map(|(&(location, file), index)| {
            let name = file.map_or(Ok(None), |file| file.method_name(index))?;
            Ok((location, Label::new(index, name)))
        })
        .collect()
}

fn counts<'m, 'a>(methods: &'m [Method<'a>]) -> BTreeMap<&'m Method<'a>, usize> {
    let mut counts = BTreeMap::new();
    for method in methods {
        let count: &mut usize = counts.entry(method).or_default();
        *count = count.saturating_add(1);
    }
    counts
}
