//! The store, on every system.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use amd_kernel_cache::{
    ChipFolder, FindingKind, Index, Inputs, Layout, Miss, Store, StoreError, StoreOptions,
};
use tempfile::TempDir;

/// With this binary, an entry of [`put`] takes 100 bytes.
pub const BINARY: [u8; 59] = [7; 59];

pub fn options(version: u32) -> StoreOptions {
    StoreOptions::new(version).with_sync(false)
}

pub fn fresh() -> (TempDir, Store) {
    let scratch = tempfile::tempdir().unwrap();
    let store = options(1).open(scratch.path()).unwrap();
    (scratch, store)
}

pub fn try_put(store: &Store, build: u8) -> Result<PathBuf, StoreError> {
    let key = store.put(&Inputs::new(b"", &[&[build]]), &BINARY)?;
    Ok(store.folder().path().join(key.path()))
}

pub fn put(store: &Store, build: u8) -> PathBuf {
    try_put(store, build).unwrap()
}

pub fn get(store: &Store, build: u8) -> Result<(), Miss> {
    let hit = store.get(&Inputs::new(b"", &[&[build]])).unwrap().into_result()?;
    assert_eq!(hit.binary(), BINARY);
    Ok(())
}

fn modified(path: &Path) -> SystemTime {
    path.metadata().unwrap().modified().unwrap()
}

fn age(path: &Path, minutes: u64) -> SystemTime {
    let time = SystemTime::now() - Duration::from_secs(60 * minutes);
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    modified(path)
}

fn counter(store: &Store) -> u64 {
    store.folder().index().unwrap().size_counter()
}

#[test]
fn every_leaf_is_made_and_a_lost_one_comes_back() {
    let (scratch, store) = fresh();
    assert!((0..256).all(|n| scratch.path().join(format!("{:x}/{:x}", n / 16, n % 16)).is_dir()));
    fs::remove_dir_all(put(&store, 1).ancestors().nth(2).unwrap()).unwrap();
    assert_eq!(get(&store, 1), Err(Miss::Absent));
    put(&store, 1);
    assert_eq!(get(&store, 1), Ok(()));
}

#[test]
fn a_store_outlives_the_deletion_of_its_folder() {
    let (scratch, store) = fresh();
    fs::remove_dir_all(scratch.path()).unwrap();
    assert_eq!(get(&store, 1), Err(Miss::Absent));
    put(&store, 1);
    assert_eq!((get(&store, 1), counter(&store)), (Ok(()), 100));
}

#[test]
fn a_replaced_entry_counts_once() {
    let (_scratch, store) = fresh();
    for (len, size) in [(59, 100), (59, 100), (159, 200), (9, 50)] {
        store.put(&Inputs::new(b"", &[b"s"]), &vec![0; len]).unwrap();
        assert_eq!(counter(&store), size);
    }
}

#[test]
fn damage_is_a_logged_miss_that_the_next_put_mends() {
    let (scratch, store) = fresh();
    let path = put(&store, 1);
    let sound = fs::read(&path).unwrap();
    let miss_with = |at: usize, byte| {
        let mut bytes = sound.clone();
        bytes[at] = byte;
        fs::write(&path, bytes).unwrap();
        get(&store, 1).unwrap_err()
    };
    assert_eq!(miss_with(0, b'X'), Miss::NotAnEntry);
    assert_eq!(miss_with(4, 2), Miss::FormatVersion);
    assert!(matches!(miss_with(31, 0x7f), Miss::Damaged(_)));
    assert_eq!(miss_with(40, 2), Miss::Source(0));
    assert_eq!(
        fs::read_to_string(scratch.path().join("cacheError.log")).unwrap(),
        "Not a valid cache file\nCache collision: Caching machinery version does not match\n\
         Not a valid cache file\nCache collision: Size matches, contents do not\n"
    );
    put(&store, 1);
    assert_eq!(get(&store, 1), Ok(()));
}

#[test]
fn a_damaged_or_missing_index_is_rebuilt_and_the_entries_stay() {
    let (scratch, store) = fresh();
    put(&store, 1);
    let index = scratch.path().join("cacheDir");
    for contents in [Some(&[][..]), Some(&[9; 5]), Some(&[9; 40]), None] {
        contents.map_or_else(|| fs::remove_file(&index), |bytes| fs::write(&index, bytes)).unwrap();
        assert!(ChipFolder::sniff(scratch.path()));
        assert!(store.folder().verify().unwrap().findings[0].kind.is_damage());
        let store = options(1).open(scratch.path()).unwrap();
        assert_eq!((get(&store, 1), counter(&store)), (Ok(()), 100));
    }
}

#[test]
fn another_version_empties_the_folder_and_shuts_out_the_first() {
    let (scratch, old) = fresh();
    let entry = put(&old, 1);
    let kept = [entry.with_file_name("notes.txt"), scratch.path().join("abcdef")];
    kept.iter().for_each(|path| fs::write(path, "mine").unwrap());

    let refused = options(2).with_invalidation(false).open(scratch.path());
    assert!(matches!(refused, Err(StoreError::CompilerVersion { found: 1, .. })));
    assert_eq!(get(&old, 1), Ok(()));

    let new = options(2).open(scratch.path()).unwrap();
    assert_eq!((get(&new, 1), counter(&new)), (Err(Miss::Absent), 0));
    assert!(kept.iter().all(|path| path.exists()));
    put(&new, 1);
    assert_eq!(get(&old, 1), Err(Miss::CompilerVersion(2)));
    assert!(matches!(try_put(&old, 2), Err(StoreError::CompilerVersion { found: 2, .. })));
}

#[test]
fn reading_changes_nothing() {
    let (scratch, store) = fresh();
    age(&put(&store, 1), 600);
    fs::write(put(&store, 2), "damaged").unwrap();
    let snapshot = || -> Vec<_> {
        let files = offkit_testdata::files(scratch.path()).into_iter();
        files.map(|path| (fs::read(&path).unwrap(), modified(&path), path)).collect()
    };
    let check = |version, expected| {
        let before = snapshot();
        let reader = options(version).open_read_only(scratch.path()).unwrap();
        assert_eq!(get(&reader, 1), expected);
        assert!(get(&reader, 2).is_err());
        assert!(matches!(try_put(&reader, 3), Err(StoreError::ReadOnly)));
        assert!(matches!(reader.prune(0), Err(StoreError::ReadOnly)));
        reader.folder().verify().unwrap();
        assert_eq!(snapshot(), before);
    };
    check(1, Ok(()));
    check(2, Err(Miss::CompilerVersion(1)));
    fs::remove_file(scratch.path().join("cacheDir")).unwrap();
    check(1, Ok(()));
}

#[test]
fn a_hit_refreshes_its_entry_at_most_hourly() {
    let (_scratch, store) = fresh();
    let entry = put(&store, 1);
    for (minutes, refreshed) in [(55, false), (65, true)] {
        let before = age(&entry, minutes);
        get(&store, 1).unwrap();
        assert_eq!(modified(&entry) > before, refreshed);
    }
}

#[test]
fn the_least_recently_used_entries_are_evicted() {
    let scratch = tempfile::tempdir().unwrap();
    let store = options(1).with_size_limit(2000).open(scratch.path()).unwrap();
    for build in 0..20 {
        age(&put(&store, build), 200 - u64::from(build));
    }
    get(&store, 0).unwrap();
    put(&store, 20);
    let evicted: Vec<_> = (0..=20).filter(|&build| get(&store, build).is_err()).collect();
    assert_eq!((evicted, counter(&store)), (vec![1, 2], 1900));

    let too_large = store.put(&Inputs::new(b"", &[]), &[0; 2000]);
    assert!(matches!(too_large, Err(StoreError::TooLarge { size: 2032, limit: 2000, .. })));
    assert_eq!(store.folder().usage().unwrap().entries, 19);
}

#[test]
fn a_counter_that_is_too_high_costs_no_entry() {
    let (scratch, store) = fresh();
    put(&store, 1);
    let index = Index::new(Layout::ALL[0], 1).with_size_counter(u64::MAX);
    fs::write(scratch.path().join("cacheDir"), index.to_vec()).unwrap();
    put(&store, 2);
    assert_eq!((get(&store, 1), counter(&store)), (Ok(()), 200));
}

#[test]
fn prune_removes_what_verify_calls_damage() {
    let (_scratch, store) = fresh();
    let [sound, empty, misnamed] = [1, 2, 3].map(|build| put(&store, build));
    fs::write(&empty, "").unwrap();
    fs::copy(&sound, &misnamed).unwrap();
    let findings = store.folder().verify().unwrap().findings;
    let kind_of = |path| &findings.iter().find(|finding| finding.path == path).unwrap().kind;
    assert!(matches!(kind_of(empty), FindingKind::Damaged(_)));
    assert!(matches!(kind_of(misnamed), FindingKind::Misnamed));

    assert_eq!(store.prune(100).unwrap().entries, 1);
    assert_eq!(get(&store, 1), Ok(()));
    assert!(store.folder().verify().unwrap().findings.is_empty());
}

#[test]
fn only_abandoned_drafts_are_swept() {
    let (scratch, _store) = fresh();
    let drafts = [("old", 90), ("new", 1)].map(|(name, minutes)| {
        let path = scratch.path().join(format!(".cacheDraft-{name}"));
        fs::write(&path, "AMD").unwrap();
        age(&path, minutes);
        path
    });
    options(1).open(scratch.path()).unwrap();
    assert_eq!(drafts.map(|path| path.exists()), [false, true]);
}

#[test]
fn a_folder_of_other_files_is_left_alone() {
    let scratch = tempfile::tempdir().unwrap();
    fs::create_dir_all(scratch.path().join("a/b")).unwrap();
    fs::write(scratch.path().join("a/b/notes"), "mine").unwrap();
    assert!(!ChipFolder::sniff(scratch.path()));
    assert!(matches!(options(1).open(scratch.path()), Err(StoreError::NotACache(_))));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_foreign_file_named_like_the_index_is_left_alone() {
    let scratch = tempfile::tempdir().unwrap();
    let index = scratch.path().join("cacheDir");
    let check = |contents: &str| {
        fs::write(&index, contents).unwrap();
        assert!(!ChipFolder::sniff(scratch.path()));
        assert!(matches!(options(1).open(scratch.path()), Err(StoreError::NotACache(_))));
        assert_eq!(fs::read_to_string(&index).unwrap(), contents);
    };
    check("a setting of some other program");
    fs::write(scratch.path().join("Makefile"), "").unwrap();
    check("./cache\n");
}
