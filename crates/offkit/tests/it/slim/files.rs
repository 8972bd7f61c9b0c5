//! Outputs on disk.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use offkit::{Input, Options};
use offkit_testdata::read;

use super::{keeping, slimmed};

fn slim(input: &Path, output: &Path, replace: bool) -> std::io::Result<usize> {
    let settings = keeping("sm_80").with_replace(replace);
    Ok(offkit::slim(&Input::path(input), output, &settings, &Options::default())?.items.len())
}

#[test]
fn a_folder_keeps_its_links_and_modes() {
    let root = tempfile::tempdir().unwrap();
    let (input, output) = (root.path().join("in"), root.path().join("out"));
    fs::create_dir_all(input.join("lib/empty")).unwrap();
    fs::write(input.join("lib/libk.so.1"), read("cuda/libmulti.so")).unwrap();
    fs::set_permissions(input.join("lib/libk.so.1"), PermissionsExt::from_mode(0o555)).unwrap();
    fs::write(input.join("notes.txt"), "notes").unwrap();
    fs::hard_link(input.join("lib/libk.so.1"), input.join("twin")).unwrap();
    symlink("libk.so.1", input.join("lib/libk.so")).unwrap();
    symlink("nowhere", input.join("dangling")).unwrap();

    assert_eq!(slim(&input, &output, false).unwrap(), 1);
    let library = output.join("lib/libk.so.1");
    assert!(read(&library) == slimmed(&read("cuda/libmulti.so"), &keeping("sm_80")).0);
    assert_eq!(library.metadata().unwrap().mode() & 0o777, 0o555);
    assert_eq!(library.metadata().unwrap().ino(), output.join("twin").metadata().unwrap().ino());
    assert_eq!(output.join("lib/libk.so").read_link().unwrap(), Path::new("libk.so.1"));
    assert_eq!(output.join("dangling").read_link().unwrap(), Path::new("nowhere"));
    assert_eq!(read(output.join("notes.txt")), b"notes");
    assert!(output.join("lib/empty").is_dir());

    assert_eq!(slim(&input, &output, true).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(
        slim(&input, &input.join("lib/out"), true).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    assert_eq!(root.path().read_dir().unwrap().count(), 2);
}

#[test]
fn the_input_is_never_replaced_and_an_output_only_on_request() {
    let root = tempfile::tempdir().unwrap();
    let [input, link, output] = ["in", "link", "out"].map(|name| root.path().join(name));
    fs::write(&input, read("cuda/plain.fatbin")).unwrap();
    symlink("in", &link).unwrap();
    assert_eq!(slim(&link, &input, true).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(read(&input) == read("cuda/plain.fatbin"));

    fs::write(&output, "old").unwrap();
    assert_eq!(slim(&input, &output, false).unwrap_err().kind(), ErrorKind::AlreadyExists);
    slim(&input, &output, true).unwrap();
    assert!(read(&output) == slimmed(&read(&input), &keeping("sm_80")).0);
}
