//! Comparing compilation profiles.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec::Vec;

use super::{Change, Difference, Label, changed};
use crate::verify::Table;
use crate::{DexFile, DexProfile, DexSet, FileError, InlineCache, MethodFlags, Profile, TypeRef};

type Result<T> = core::result::Result<T, FileError>;

/// The differences between two profiles, given the old side's DEX files and the new side's.
///
/// Entries are paired by checksum, and the rest by key. The result is empty if at most the
/// compression or the arrangement of the bytes differs.
///
/// # Errors
///
/// If a DEX file is damaged.
pub fn profiles([old, new]: [&Profile; 2], dex_files: [&DexSet<'_>; 2]) -> Result<Vec<Difference>> {
    let pairs = pair_entries(&old.dex_files, &new.dex_files);
    let whole = [
        (old.version != new.version)
            .then_some(Change::Version { old: old.version, new: new.version }),
        (!pairs.iter().filter_map(|&[old, new]| old.and(new)).is_sorted())
            .then_some(Change::DexOrder),
        (old.other_sections != new.other_sections).then_some(Change::OtherSections),
    ];
    let mut differences: Vec<_> =
        whole.into_iter().flatten().map(|change| Difference { key: None, change }).collect();

    let [mut old, mut new] = [(old, dex_files[0]), (new, dex_files[1])].map(Side::new);
    for (number, &[old_position, new_position]) in pairs.iter().enumerate() {
        let [old_file, new_file] = naming_files([(&old, old_position), (&new, new_position)]);
        old.pairing.extend(old_position.map(|position| (position, (number, old_file))));
        new.pairing.extend(new_position.map(|position| (position, (number, new_file))));
    }
    let absent = DexProfile::default();
    for [old_position, new_position] in pairs {
        let (old, new) = (old.entry(old_position, &absent), new.entry(new_position, &absent));
        let mut changes = match (old_position, new_position) {
            (Some(_), Some(_)) => compare_heads(old.entry, new.entry),
            _ => alloc::vec![Change::Dex { added: old_position.is_none() }],
        };
        compare_contents(&old, &new, &mut changes)?;
        let key = if old_position.is_some() { &old.entry.key } else { &new.entry.key };
        differences.extend(
            changes.into_iter().map(|change| Difference { key: Some(key.clone()), change }),
        );
    }
    Ok(differences)
}

/// The positions of the entries that stand for the same DEX file, or of one that has no partner.
fn pair_entries(old: &[DexProfile], new: &[DexProfile]) -> Vec<[Option<usize>; 2]> {
    // What partners must share, tried from the surest on: the checksum, the file, the position.
    const RULES: [[bool; 3]; 5] = [
        [true, true, true],
        [true, false, true],
        [true, false, false],
        [false, true, true],
        [false, false, true],
    ];
    let mut partners = alloc::vec![None; old.len()];
    let mut unpaired: BTreeSet<_> = (0..new.len()).collect();
    let has_one_file = |entries: &[DexProfile]| {
        entries.iter().map(|entry| entry.parsed_key().file).collect::<BTreeSet<_>>().len() == 1
    };
    let position_suffices = has_one_file(old) && has_one_file(new);
    for [checksum, file, position] in RULES {
        if !(checksum || file || position_suffices) {
            continue;
        }
        let identity = |entry| {
            let key = DexProfile::parsed_key(entry);
            let checksum = if checksum { Some(entry.checksum?) } else { None };
            Some((
                checksum,
                file.then_some(key.file),
                position.then_some(key.position),
                key.annotation,
            ))
        };
        let mut candidates = BTreeMap::<_, VecDeque<usize>>::new();
        for (at, entry) in new.iter().enumerate().filter(|(at, _)| unpaired.contains(at)) {
            if let Some(identity) = identity(entry) {
                candidates.entry(identity).or_default().push_back(at);
            }
        }
        for (partner, entry) in partners.iter_mut().zip(old).filter(|(p, _)| p.is_none()) {
            *partner =
                identity(entry).and_then(|identity| candidates.get_mut(&identity)?.pop_front());
            partner.inspect(|at| _ = unpaired.remove(at));
        }
    }
    let paired = partners.into_iter().enumerate().map(|(at, partner)| [Some(at), partner]);
    paired.chain(unpaired.into_iter().map(|at| [None, Some(at)])).collect()
}

/// The DEX files that name a pair of entries: one for each entry, or none at all.
fn naming_files<'a>(pair: [(&Side<'a>, Option<usize>); 2]) -> [Option<DexFile<'a>>; 2] {
    let sets = pair.map(|(side, _)| side.dex_files);
    let files = pair.map(|(side, position)| {
        let entry = side.profile.dex_files.get(position?)?;
        // With a checksum, the other side's copy of the DEX file is as good.
        let others = sets.iter().filter(|_| entry.checksum.is_some());
        Some([&side.dex_files].into_iter().chain(others).find_map(|set| set.find_build(entry)))
    });
    if files.iter().flatten().all(Option::is_some) { files.map(Option::flatten) } else { [None; 2] }
}

struct Side<'a> {
    profile: &'a Profile,
    dex_files: &'a DexSet<'a>,
    /// For each entry's position, the number of its pair and the DEX file that names it.
    pairing: BTreeMap<usize, (usize, Option<DexFile<'a>>)>,
}

/// One half of a pair.
struct Entry<'a> {
    side: &'a Side<'a>,
    entry: &'a DexProfile,
    file: Option<DexFile<'a>>,
}

/// An inline cache in terms that mean the same on both sides.
#[derive(Clone, PartialEq)]
enum Cache {
    /// Classes by name, or by index with the number of their DEX file's pair.
    Types(BTreeSet<(Option<usize>, Label)>),
    Unlisted(InlineCache),
}

impl<'a> Side<'a> {
    fn new((profile, dex_files): (&'a Profile, &'a DexSet<'a>)) -> Self {
        Self { profile, dex_files, pairing: BTreeMap::new() }
    }

    fn entry(&'a self, position: Option<usize>, absent: &'a DexProfile) -> Entry<'a> {
        let entry = position.and_then(|at| self.profile.dex_files.get(at)).unwrap_or(absent);
        Entry { side: self, entry, file: position.and_then(|at| self.pairing.get(&at)?.1) }
    }

    fn cached_class(&self, TypeRef { dex, index }: TypeRef) -> Result<(Option<usize>, Label)> {
        let (number, file) = self.pairing.get(&dex.into()).copied().unzip();
        let name = match self.profile.dex_files.get(usize::from(dex)) {
            Some(entry) => self.profile.type_name(entry, index, file.flatten())?,
            None => None,
        };
        Ok((number.filter(|_| name.is_none()), Label::new(index.into(), name)))
    }
}

impl Entry<'_> {
    fn method(&self, index: u16) -> Result<Label> {
        let name = self.file.map_or(Ok(None), |file| file.method_name(index.into()))?;
        Ok(Label::new(index.into(), name))
    }

    fn methods(&self) -> Result<BTreeMap<Label, MethodFlags>> {
        self.entry.methods.iter().map(|(&index, &flags)| Ok((self.method(index)?, flags))).collect()
    }

    fn classes(&self) -> Result<BTreeMap<Label, bool>> {
        let Self { side, entry, file } = *self;
        let by_def = entry.lacks_type_indexes();
        let indexes = entry.class_defs.as_ref().filter(|_| by_def).unwrap_or(&entry.classes);
        let label = |&index: &u16| {
            let name = match file {
                Some(file) if by_def => file.class_def_name(index.into())?,
                None if by_def => None,
                _ => side.profile.type_name(entry, index, file)?,
            };
            Ok((Label::new(index.into(), name), true))
        };
        indexes.iter().map(label).collect()
    }

    fn caches(&self) -> Result<BTreeMap<Label, Vec<(u16, Cache)>>> {
        let mut by_method = BTreeMap::<_, Vec<_>>::new();
        for (site, cache) in &self.entry.inline_caches {
            let cache = match cache {
                InlineCache::Types(types) => Cache::Types(
                    types
                        .iter()
                        .map(|&class| self.side.cached_class(class))
                        .collect::<Result<_>>()?,
                ),
                unlisted => Cache::Unlisted(unlisted.clone()),
            };
            by_method.entry(self.method(site.method)?).or_default().push((site.dex_pc, cache));
        }
        Ok(by_method)
    }
}

/// Compares what both versions record about the DEX file itself.
fn compare_heads(old: &DexProfile, new: &DexProfile) -> Vec<Change> {
    let differing = |old: Option<u32>, new| old.zip(new).filter(|(old, new)| old != new);
    let count =
        |table, old, new| differing(old, new).map(|(old, new)| Change::Count { table, old, new });
    let changes = [
        (old.key != new.key).then(|| Change::Key { new: new.key.clone() }),
        differing(old.checksum, new.checksum).map(|(old, new)| Change::Checksum { old, new }),
        count(Table::Methods, old.method_count, new.method_count),
        count(Table::Types, old.type_count, new.type_count),
    ];
    changes.into_iter().flatten().collect()
}

fn compare_contents(old: &Entry<'_>, new: &Entry<'_>, changes: &mut Vec<Change>) -> Result<()> {
    let methods = [old.methods()?, new.methods()?];
    let method_changes = changed(&methods[0], &methods[1]).into_iter();
    changes.extend(method_changes.map(|(method, old, new)| Change::Method { method, old, new }));

    let mixes =
        |a: &Entry<'_>, b: &Entry<'_>| a.entry.lacks_type_indexes() && !b.entry.classes.is_empty();
    if old.file.is_none() && (mixes(old, new) || mixes(new, old)) {
        changes.push(Change::IncomparableClasses);
    } else {
        let classes = [old.classes()?, new.classes()?];
        let class_changes = changed(&classes[0], &classes[1]).into_iter();
        changes.extend(class_changes.map(|(class, _, added)| Change::Class { class, added }));
    }

    let caches = [old.caches()?, new.caches()?];
    changes.extend(
        changed(&caches[0], &caches[1])
            .into_iter()
            .map(|(method, ..)| Change::InlineCaches { method }),
    );
    Ok(())
}
