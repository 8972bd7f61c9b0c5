//! `offkit extract`, against what the vendors' tools extract.

use std::collections::HashSet;
use std::fs;

use offkit_testdata::{json, path, read, sha256};
use serde_json::Value;

use crate::run::{Scratch, column, offkit};

/// Extracts every sample of `folder`, and compares each image with `expected.json`.
fn check_samples(folder: &str) {
    for (name, rows) in json(format!("{folder}/expected.json")).as_object().unwrap() {
        let is_image = |row: &&Value| !row["arch"].is_null();
        let expected: Vec<_> = rows.as_array().unwrap().iter().filter(is_image).collect();
        let (file, scratch) = (path(folder).join(name), Scratch::new());
        let run = offkit!("extract", file, "-o", scratch.path(""), "--json");
        let mut images = run.exits(i32::from(expected.is_empty())).json()["images"].take();
        assert_eq!(images.as_array().unwrap().len(), expected.len(), "{name}");

        for (image, row) in images.as_array_mut().unwrap().iter_mut().zip(expected) {
            for field in ["arch", "id", "kind"].into_iter().filter(|field| row.get(field).is_some())
            {
                assert_eq!(image[field], row[field], "{field} in {name}");
            }
            let (declared, size) = (image["size"].as_u64().unwrap(), row["size"].as_u64().unwrap());
            assert!((size..=size + 8).contains(&declared), "{name}");
            match image.as_object_mut().unwrap().remove("path").unwrap() {
                Value::String(written) => {
                    let bytes = read(scratch.path(&written));
                    assert_eq!(bytes.len() as u64, size, "{name}");
                    assert!(row["sha256"].is_null() || row["sha256"] == sha256(bytes), "{name}");
                }
                _ => assert_eq!(name, "lto.fatbin", "only this sample is opaque"),
            }
        }
        assert_eq!(offkit!("ls", file, "--json").exits(0).json()["images"], images, "{name}");
        offkit!("verify", file).exits(0);
    }
}

#[test]
fn amd_samples_give_what_llvm_extracts() {
    check_samples("offload");
}

#[test]
fn nvidia_samples_give_what_cuobjdump_extracts() {
    check_samples("cuda");
}

#[test]
fn names_stay_inside_the_folder_and_apart() {
    let scratch = Scratch::new();
    let out = scratch.path("a/b/out");
    let twin = scratch.file("twin/awkward-names.zip", read("packed/awkward-names.zip"));
    let run = offkit!("extract", path("packed/awkward-names.zip"), twin, "-o", out, "--json");
    let names = column(&run.exits(0).json()["images"], "path");
    assert_eq!(names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>().len(), 36);
    assert_eq!(offkit_testdata::files(scratch.path("a")).len(), 36);
    for name in names {
        assert!(out.join(&name).is_file() && name.len() < 255);
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-@~".contains(c)), "{name}");
    }
}

#[test]
fn an_entry_id_cannot_choose_a_path() {
    let scratch = Scratch::new();
    let id = offload_bundle::EntryId::new(b"hip-amdgcn-amd-amdhsa--gfx/../../../escaped");
    let mut writer = offload_bundle::BundleWriter::new();
    writer.push(id, b"one");
    writer.push(id, b"two");
    offkit!("extract", scratch.file("in", writer.to_vec().unwrap()), "-o", scratch.path("a/b/out"))
        .exits(0);
    let written = offkit_testdata::files(scratch.path("a/b/out"));
    assert_eq!(written.iter().map(read).collect::<Vec<_>>(), [b"one", b"two"]);
}

#[test]
fn existing_files_are_replaced_only_with_force() {
    let (scratch, input) = (Scratch::new(), path("cuda/k.ptx"));
    let existing = scratch.file("k.ptx.0-0.sm_75.ptx", "mine");
    offkit!("extract", input, "-o", scratch.path("")).exits(2).says("--force");
    assert_eq!(read(&existing), b"mine");
    offkit!("extract", input, "-o", scratch.path(""), "--force").exits(0);
    assert_eq!(read(&existing), read(&input));
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_filter_that_matches_nothing_is_a_no() {
    let scratch = Scratch::new();
    offkit!("extract", path("cuda/libmulti.so"), "--arch", "sm_52", "-o", scratch.path("out"))
        .exits(1)
        .says("no image matches");
    assert!(!scratch.path("out").exists());
}

#[test]
fn printed_uris_extract_the_same_bytes() {
    let scratch = Scratch::new();
    let archive = scratch.file("my lib%.a", read("offload/archive-fatbin.a"));
    let uris = column(&offkit!("ls", archive, "--json").json()["images"], "uri");
    assert_eq!(uris[2..], ["null", "null"], "compressed images have no URI");
    offkit!("extract", uris[0], uris[1], "-o", scratch.path("out")).exits(0);
    let expected = column(&json("offload/expected.json")["archive-fatbin.a"], "sha256");
    let written: Vec<_> =
        offkit_testdata::files(scratch.path("out")).iter().map(read).map(sha256).collect();
    assert_eq!(written, expected[1..3]);

    offkit!("extract", format!("{}0000", uris[0]), "-o", scratch.path("past"))
        .exits(2)
        .says("truncated");
    offkit!("extract", "memory://1#offset=0x10&size=4", "-o", scratch.path("none"))
        .exits(2)
        .says("process");
}

#[test]
fn relocation_changes_cubins_only() {
    let scratch = Scratch::new();
    offkit!("extract", path("cuda/plain.fatbin"), "-o", scratch.path("plain")).exits(0);
    offkit!("extract", path("cuda/plain.fatbin"), "--relocate", "-o", scratch.path("moved"))
        .exits(0);
    let [plain, moved] =
        ["plain", "moved"].map(|folder| offkit_testdata::files(scratch.path(folder)));
    let are_equal: Vec<_> = plain.iter().zip(&moved).map(|(a, b)| read(a) == read(b)).collect();
    assert_eq!(are_equal, [false, false, true]);
}
