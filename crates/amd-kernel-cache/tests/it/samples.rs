//! The trees that AMD's own code wrote.

use std::fs;

use amd_kernel_cache::{
    ChipFolder, Entry, FindingKind, Format, Inputs, Key, KeyHash, Miss, StoreOptions,
};
use offkit_testdata::{json, path, read, sha256};
use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn sample(name: &Value) -> std::path::PathBuf {
    path("kernel-cache").join(name.as_str().unwrap())
}

fn unhex(text: &Value) -> Vec<u8> {
    let pairs = text.as_str().unwrap().as_bytes().chunks(2);
    pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

/// Each tree's description, format and store options.
fn trees() -> Vec<(Value, Format, StoreOptions)> {
    let describe = |tree: &Value| {
        let is_it = |format: &Format| {
            tree["layout"] == format.layout().generation.to_string()
                && tree["hash"] == format.hash().to_string()
        };
        let format = Format::all().find(is_it).unwrap();
        let version = tree["index"]["version"].as_u64().unwrap() as u32;
        (tree.clone(), format, StoreOptions::new(version).with_format(format))
    };
    let trees: Vec<_> =
        list(&json("kernel-cache/expected.json")["trees"]).iter().map(describe).collect();
    assert_eq!(trees.len(), 5);
    trees
}

#[test]
fn hashes_match_the_vectors() {
    let expected = json("kernel-cache/expected.json");
    assert!(!list(&expected["hash_vectors"]).is_empty());
    for vector in list(&expected["hash_vectors"]) {
        for hash in KeyHash::ALL {
            let wanted = u64::from_str_radix(vector[hash.to_string()].as_str().unwrap(), 16);
            assert_eq!(Ok(hash.hash(&unhex(&vector["input_hex"]))), wanted, "{hash} {vector}");
        }
    }
}

#[test]
fn entries_have_the_expected_contents_and_names() {
    for (tree, format, _) in trees() {
        for expected in list(&tree["entries"]) {
            let file = read(sample(&expected["path"]));
            let entry = Entry::parse(&file).unwrap();
            assert_eq!(expected["file_size"], file.len());
            assert_eq!(entry.layout(), format.layout());
            assert_eq!(tree["word_bytes"], entry.layout().word_size.bytes());
            assert_eq!(entry.options(), unhex(&expected["options_hex"]));
            assert_eq!(entry.sources().len(), list(&expected["sources"]).len());
            let wanted = list(&expected["sources"]).iter().chain([&expected["binary"]]);
            for (part, wanted) in entry.sources().chain([entry.binary()]).zip(wanted) {
                assert_eq!(wanted["size"], part.len());
                assert_eq!(wanted["sha256"], sha256(part));
            }

            let sources: Vec<_> = entry.sources().collect();
            let key = format.key(&Inputs::new(entry.options(), &sources));
            assert_eq!(expected["key"], key.to_string());
            assert_eq!(sample(&tree["root"]).join(key.path()), sample(&expected["path"]));
            assert_eq!(Key::from_path(expected["path"].as_str().unwrap()), Some(key));
        }
    }
}

#[test]
fn trees_are_found_measured_and_verified() {
    assert_eq!(ChipFolder::find(path("kernel-cache")).map(Result::unwrap).count(), 5);
    for (tree, format, _) in trees() {
        let folder = ChipFolder::new(sample(&tree["root"]));
        let index = folder.index().unwrap();
        assert_eq!(tree["index"]["version"], index.compiler_version());
        assert_eq!(tree["index"]["size_counter"], index.size_counter());
        let mut bytes = unhex(&tree["index"]["hex"]);
        if bytes.len() == 16 {
            bytes[4..8].fill(0);
        }
        assert_eq!(index.to_vec(), bytes);
        assert_eq!(folder.formats().unwrap().next(), Some(format));

        let report = folder.verify().unwrap();
        assert_eq!(tree["entry_count"], report.usage.entries);
        assert_eq!(tree["entry_bytes_on_disk"], report.usage.size);
        match &report.findings[..] {
            [] => assert_eq!(index.size_counter(), report.usage.size),
            [only] => assert!(matches!(only.kind, FindingKind::Counter(_)), "{only:?}"),
            more => panic!("{more:?}"),
        }
    }
}

#[test]
fn overwritten_inputs_miss() {
    let mut checked = 0;
    for (tree, format, options) in trees() {
        let store = options.open_read_only(sample(&tree["root"])).unwrap();
        for lost in list(&tree["overwritten"]) {
            let [options, source] = [&lost["options_hex"], &lost["sources"][0]["hex"]].map(unhex);
            let sources = [&source[..]];
            let inputs = Inputs::new(&options, &sources);
            assert!(sample(&lost["path"]).ends_with(format.key(&inputs).path()));
            assert_eq!(store.get(&inputs).unwrap().into_result().unwrap_err(), Miss::Source(0));
            checked += 1;
        }
    }
    assert_eq!(checked, 1);
}

#[test]
fn the_same_inputs_hit_and_give_the_same_files() {
    for (tree, _, options) in trees() {
        let scratch = tempfile::tempdir().unwrap();
        let original = options.open_read_only(sample(&tree["root"])).unwrap();
        let copy = options.open(scratch.path()).unwrap();
        for expected in list(&tree["entries"]) {
            let file = read(sample(&expected["path"]));
            let entry = Entry::parse(&file).unwrap();
            let sources: Vec<_> = entry.sources().collect();
            let inputs = Inputs::new(entry.options(), &sources);
            let hit = original.get(&inputs).unwrap().into_result().unwrap();
            assert_eq!(expected["binary"]["sha256"], sha256(hit.binary()));

            let key = copy.put(&inputs, &hit).unwrap();
            assert!(sample(&expected["path"]).ends_with(key.path()));
            assert_eq!(fs::read(scratch.path().join(key.path())).unwrap(), file);
        }
        assert_eq!(tree["entry_bytes_on_disk"], copy.folder().index().unwrap().size_counter());
        let index = fs::read(scratch.path().join("cacheDir")).unwrap();
        assert_eq!(tree["index"]["file_size"], index.len());
    }
}
