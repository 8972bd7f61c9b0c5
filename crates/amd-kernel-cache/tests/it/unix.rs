//! Modes, links and locks.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use amd_kernel_cache::{Miss, StoreError, default_root};
use rustix::fs::{FlockOperation, fcntl_lock};

use crate::store::{fresh, get, options, put, try_put};

/// Takes the classic `fcntl` lock that AMD's runtime takes to write.
fn lock_as_the_runtime_does(path: &Path) -> File {
    let file = File::options().write(true).open(path).unwrap();
    fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).unwrap();
    file
}

#[test]
fn the_default_root_is_in_a_home_folder() {
    let root = default_root("_rocm").unwrap();
    assert!(root.is_absolute() && root.ends_with(".AMD/CLCache_rocm"), "{root:?}");
}

#[test]
fn only_the_owner_has_access() {
    let scratch = tempfile::tempdir().unwrap();
    fs::set_permissions(scratch.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let store = options(1).open(scratch.path()).unwrap();
    let entry = put(&store, 1);
    fs::write(&entry, "damaged").unwrap();
    get(&store, 1).unwrap_err();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([scratch.path(), entry.parent().unwrap()].map(mode), [0o700; 2]);
    let files = offkit_testdata::files(scratch.path());
    assert_eq!(files.iter().map(|file| mode(file)).collect::<Vec<_>>(), [0o600; 3]);
}

#[test]
fn links_are_never_followed() {
    let (scratch, store) = fresh();
    let (elsewhere, other) = fresh();
    let [behind_folder, behind_file] = [1, 2].map(|build| put(&other, build));
    let link_to = |target: &Path| {
        let link = scratch.path().join(target.strip_prefix(elsewhere.path()).unwrap());
        let _ = fs::remove_dir(&link);
        symlink(target, link).unwrap();
    };
    link_to(behind_folder.parent().unwrap());
    link_to(&behind_file);
    symlink(&behind_file, scratch.path().join("cacheError.log")).unwrap();

    assert_eq!(get(&store, 2), Err(Miss::NotAnEntry));
    assert!(try_put(&store, 1).unwrap_err().to_string().contains("a link"));
    assert_eq!(store.prune(0).unwrap().entries, 0);
    options(2).open(scratch.path()).unwrap();
    assert_eq!([1, 2].map(|build| get(&other, build)), [Ok(()); 2]);
}

#[test]
fn a_locked_entry_is_a_miss_and_is_replaced_whole() {
    let (_scratch, store) = fresh();
    let _lock = lock_as_the_runtime_does(&put(&store, 1));
    assert_eq!(get(&store, 1), Err(Miss::Busy));
    put(&store, 1);
    assert_eq!(get(&store, 1), Ok(()));
}

#[test]
fn a_locked_index_holds_up_writers_but_not_readers() {
    let scratch = tempfile::tempdir().unwrap();
    // This process's classic lock ends when it closes the file anywhere, so a retry would win.
    let store = options(1).with_lock_timeout(Duration::ZERO).open(scratch.path()).unwrap();
    put(&store, 1);
    let _lock = lock_as_the_runtime_does(&scratch.path().join("cacheDir"));
    assert_eq!(get(&store, 1), Ok(()));
    assert!(matches!(try_put(&store, 2), Err(StoreError::Busy(_))));
    assert_eq!(store.folder().usage().unwrap().entries, 1);
}
