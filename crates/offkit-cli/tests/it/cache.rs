//! `offkit cache`.

use std::fs;
use std::path::{Path, PathBuf};

use offkit_testdata::{files, json, path, read, sha256};
use tempfile::TempDir;

use crate::run::{Run, command, offkit};

/// A scratch folder with the files `source` and `binary`.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        fs::write(scratch.join("source"), "abc").unwrap();
        fs::write(scratch.join("binary"), "code").unwrap();
        scratch
    }

    /// Also with a copy of a sample tree, named `cache`.
    fn with_tree(tree: &str) -> Self {
        let (scratch, tree) = (Self::new(), path("kernel-cache").join(tree));
        for file in files(&tree) {
            let copy = scratch.join("cache").join(file.strip_prefix(&tree).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, read(file)).unwrap();
        }
        scratch
    }

    fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `offkit cache` here, with arguments that are split at spaces.
    fn run(&self, arguments: &str) -> Run {
        Run::of(command().current_dir(&self.0).arg("cache").args(arguments.split(' ')))
    }

    fn snapshot(&self) -> Vec<(Vec<u8>, PathBuf)> {
        files(self.join("cache")).into_iter().map(|file| (read(&file), file)).collect()
    }
}

#[test]
fn the_samples_are_listed_extracted_and_stored_again() {
    let (scratch, root) = (Scratch::new(), path("kernel-cache"));
    offkit!("cache", "verify", root).exits(0).says("28 entries: 0 problems").says("note:");
    offkit!("cache", "ls", root).exits(0).says("v0-64/CLCache/Tahiti/0/5/0fa9ef");
    let listed = offkit!("cache", "ls", root, "--json").exits(0).json();
    let out = scratch.join("out");
    let extracted = offkit!("cache", "extract", root, "-o", out, "--json").exits(0).json();
    offkit!("cache", "extract", root, "-o", out).exits(2).says("--force");

    for tree in json("kernel-cache/expected.json")["trees"].as_array().unwrap() {
        for expected in tree["entries"].as_array().unwrap() {
            let [row, parts] = [&listed, &extracted].map(|report| {
                let mut rows = report["entries"].as_array().unwrap().iter();
                rows.find(|row| row["path"] == expected["path"]).unwrap()
            });
            assert_eq!([&row["layout"], &row["hash"]], [&tree["layout"], &tree["hash"]]);
            assert_eq!(row["word_size"], tree["word_bytes"]);
            assert_eq!(row["options"], expected["options"]);
            assert_eq!(row["binary"]["sha256"], expected["binary"]["sha256"]);

            let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
            let mut put = command();
            put.args(["cache", "put"]).arg(scratch.join(text(&tree["root"])));
            put.args(["--layout", &text(&row["layout"]), "--options", &text(&row["options"])]);
            put.args(["--word-size", &row["word_size"].to_string()]);
            for (at, source) in parts["sources"].as_array().unwrap().iter().enumerate() {
                assert_eq!(row["sources"][at]["sha256"], expected["sources"][at]["sha256"]);
                put.arg("--source").arg(out.join(text(&source["path"])));
            }
            Run::of(put.arg("--binary").arg(out.join(text(&parts["binary"]["path"])))).exits(0);
            let entry = text(&expected["path"]);
            assert_eq!(read(scratch.join(&entry)), read(root.join(entry)));
        }
    }
}

#[test]
fn get_finds_any_format_and_changes_nothing() {
    for tree in ["v0-32", "v0-64", "v1-32", "v1-64"] {
        let scratch = Scratch::with_tree(tree);
        let before = scratch.snapshot();
        let get = "get cache --source source -o out --options";
        scratch.run(&format!("{get}=-O2")).exits(1).says("no entry has this key");
        scratch.run(&format!("{get}=-O3 --compiler-version 1")).exits(1).says("compiler version");
        assert!(!scratch.join("out").exists());
        assert_eq!(scratch.run(&format!("{get} -O3 --json")).exits(0).json()["hit"], true);
        assert!(sha256(read(scratch.join("out"))).starts_with("c73f954a"));
        scratch.run(&format!("{get}=-O3")).exits(2).says("--force");
        assert_eq!(scratch.snapshot(), before);
    }
}

#[test]
fn put_follows_the_tree_and_never_wipes_it() {
    let scratch = Scratch::new();
    let put = "put cache --source source --binary binary --options";
    scratch.run(&format!("{put}=-O2 --hash FNV64-folded --compiler-version 7")).exits(0);
    assert_eq!(scratch.run(&format!("{put}=-O3")).exits(0).stdout, "c/5/a7c22e\n");

    let before = scratch.snapshot();
    scratch.run(&format!("{put}=-O1 --compiler-version 8")).exits(2).says("cache prune");
    scratch.run(&format!("{put}=-O1 --layout v0 --source source")).exits(2).says("one source");
    scratch.run(&format!("{put}=-O1 --hash gnu32 --word-size 8")).exits(2).says("--word-size");
    assert_eq!(scratch.snapshot(), before);

    fs::write(scratch.join("cache/cacheDir"), "").unwrap();
    scratch.run("verify cache").exits(1).says("cacheDir");
    scratch.run(&format!("{put}=-O1")).exits(0).says("rebuilding");
    scratch.run("verify cache").exits(0).says("3 entries");
}

#[test]
fn a_chip_is_chosen_or_made() {
    let scratch = Scratch::with_tree("v0-64/CLCache");
    let put = |place| scratch.run(&format!("put {place} --source source --binary binary"));
    put("cache").exits(0).says("Tahiti/");
    put("cache --chip Fiji").exits(0).says("Fiji/");
    put("cache").exits(2).says("--chip");
    put("cache --chip fiji").exits(0).says("Fiji/");
    put("cache/Fiji --chip Hawaii").exits(2);
    put("cache --chip ../Hawaii").exits(2);
    scratch.run("ls cache --chip Fiji").exits(0).says("1 entry");
    scratch.run("ls cache --chip Hawaii").exits(2).says("Tahiti");
}

#[test]
fn a_folder_without_a_cache_is_not_made_one() {
    let scratch = Scratch::new();
    scratch.run("ls .").exits(0).says("no kernel cache");
    scratch.run("verify .").exits(2);
    scratch.run("prune .").exits(2);
    scratch.run("ls missing").exits(2).says("missing");
    scratch.run("put . --source source --binary binary").exits(2).says("neither empty");
    assert_eq!(files(scratch.join("")).len(), 2);
}

#[test]
fn damage_is_named_and_pruned() {
    let scratch = Scratch::with_tree("v0-64/CLCache/Tahiti");
    let cut = scratch.join("cache/4/2/20e836");
    fs::write(&cut, &read(&cut)[..5000]).unwrap();
    fs::rename(scratch.join("cache/5/4/93de08"), scratch.join("cache/5/4/93de09")).unwrap();
    let listed = scratch.run("ls cache --json").exits(2).says("20e836: truncated").json();
    assert_eq!(listed["entries"].as_array().unwrap().len(), 5);
    assert_eq!(listed["problems"][0]["offset"], 211);
    scratch.run("verify cache").exits(1).says("93de09: the name").says("2 problems");
    scratch.run("verify cache/5/4/93de09").exits(1);
    scratch.run("ls cache/0/5/0fa9ef").exits(0).says("gnu64");

    let prune =
        |flags| scratch.run(&format!("prune cache {flags}")).exits(0).json()["chips"][0].take();
    assert_eq!(prune("--json")["removed"], 2);
    assert_eq!(scratch.run("verify cache").exits(0).stderr, "");
    assert_eq!(prune("--json --compiler-version 1800")["removed"], 0);
    assert!(prune("--json --max-size 9K")["size"].as_u64().unwrap() <= 9 << 10);
    assert_eq!(prune("--json --compiler-version 1801")["kept"], 0);
}

#[cfg(unix)]
mod failing_writes {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;

    const PUT: &str = "put cache --source source --binary binary";

    fn entries(scratch: &Scratch) -> Vec<(Vec<u8>, PathBuf)> {
        scratch
            .snapshot()
            .into_iter()
            .filter(|(_, path)| !path.ends_with("cacheError.log"))
            .collect()
    }

    /// A limit on file size stands in for a full disk, which takes privileges to set up.
    #[test]
    fn a_write_that_fails_half_way_leaves_the_old_entry() {
        let scratch = Scratch::new();
        scratch.run(PUT).exits(0);
        let before = entries(&scratch);
        fs::write(scratch.join("binary"), [0; 100_000]).unwrap();
        let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" cache {PUT}");
        let mut shell = Command::new("sh");
        shell.current_dir(&scratch.0).args(["-c", &script]).arg(command().get_program());
        Run::of(&mut shell).exits(2).says("too large");
        assert_eq!(entries(&scratch), before);
    }

    #[test]
    fn a_read_only_folder_is_an_error_and_can_still_be_read() {
        let scratch = Scratch::with_tree("v1-64/CLCache_rocm/AMD-AMDGPU-8-0-3");
        let before = scratch.snapshot();
        let set_mode = |name, mode| {
            fs::set_permissions(scratch.join(name), PermissionsExt::from_mode(mode)).unwrap();
        };
        set_mode("", 0o755);
        set_mode("cache", 0o555);
        // Modes do not bind root, and another user may be unable to reach the build folder.
        let is_root = scratch.join("source").metadata().unwrap().uid() == 0;
        let mut copy = Command::new("cp");
        Run::of(copy.arg(command().get_program()).arg(scratch.join("offkit"))).exits(0);
        let run = |arguments: &str| {
            let mut command = Command::new(scratch.join("offkit"));
            if is_root {
                command.uid(65534);
            }
            Run::of(command.current_dir(&scratch.0).arg("cache").args(arguments.split(' ')))
        };
        run(PUT).exits(2).says("Permission denied");
        run("verify cache").exits(0);
        set_mode("cache", 0o755);
        assert_eq!(scratch.snapshot(), before);
    }
}
