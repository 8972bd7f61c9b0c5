//! Bad input: each problem is named, and the rest is still reported.

use offkit_testdata::{path, read};

use crate::ls::{bundle_of, compress};
use crate::run::{Scratch, column, offkit};

#[test]
fn unreadable_inputs_do_not_hide_the_others() {
    let scratch = Scratch::new();
    let inputs = [
        scratch.path("missing"),
        scratch.file("empty", ""),
        scratch.file("notes", "hello"),
        scratch.file("thin.a", "!<thin>\n"),
    ];
    let [missing, empty, foreign, thin] = &inputs;
    let report = offkit!("ls", missing, empty, foreign, thin, path("cuda/zstd.fatbin"), "--json")
        .exits(2)
        .json();
    assert_eq!(column(&report["images"], "arch"), ["sm_80", "sm_120", "sm_75"]);
    assert_eq!(column(&report["problems"], "file"), inputs.map(|path| path.display().to_string()));
    for (message, cause) in column(&report["problems"], "message").iter().zip([
        "os error 2",
        "empty",
        "unknown format",
        "thin archive",
    ]) {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_wrong_hash_fails_verify_and_extract_but_not_ls() {
    let (file, scratch) = (path("offload/bad-hash.hipfb"), Scratch::new());
    offkit!("ls", file).exits(0);
    offkit!("verify", file).exits(1).says("MD5 hash mismatch at offset 0x18");
    offkit!("extract", file, "-o", scratch.path("out")).exits(2).says("hash mismatch");
    assert!(!scratch.path("out").exists());
}

#[test]
fn whole_entries_of_a_cut_container_are_kept() {
    let report = offkit!("ls", path("offload/bad-truncated.hipfb"), "--json")
        .exits(2)
        .says("truncated")
        .json();
    assert_eq!(column(&report["images"], "id"), ["hipv4-amdgcn-amd-amdhsa--gfx1100"]);
    let scratch = Scratch::new();
    let cut = scratch.file("cut", &read("cuda/zstd.fatbin")[..5000]);
    let report = offkit!("verify", cut, "--json").exits(1).says("truncated").json();
    assert_eq!(column(&report["images"], "arch"), ["sm_80", "sm_120"]);
}

#[test]
fn modules_behind_a_damaged_one_are_found() {
    let (scratch, mut library) = (Scratch::new(), read("offload/multi-ccob.so"));
    let offsets =
        column(&offkit!("ls", path("offload/multi-ccob.so"), "--json").json()["images"], "offset");
    let second: usize = offsets[2].parse().unwrap();
    library[second + 4] = 9;
    let report =
        offkit!("ls", scratch.file("lib.so", library), "--json").exits(2).says("version 9").json();
    assert_eq!(column(&report["images"], "offset"), [&offsets[..2], &offsets[4..]].concat());
    assert_eq!(report["problems"][0]["offset"], second + 4);
}

#[test]
fn a_library_that_lost_its_section_table_is_still_searched() {
    let scratch = Scratch::new();
    let cut = scratch.file("cut.so", &read("cuda/libmulti.so")[..40_000]);
    let report = offkit!("ls", cut, "--json").exits(2).says("truncated: the section table").json();
    assert_eq!(column(&report["images"], "container"), ["fatbin"; 6]);
}

#[test]
fn damage_in_a_zip_names_the_member() {
    let (scratch, mut wheel) = (Scratch::new(), read("packed/demo.whl"));
    offkit!("ls", scratch.file("cut.whl", &wheel[..wheel.len() / 2])).exits(2).says("truncated");
    wheel[3000] ^= 0x10;
    let report = offkit!("ls", scratch.file("bad.whl", wheel), "--json").exits(2).json();
    assert_eq!(column(&report["problems"], "member"), ["demo/libcuda_part.so"]);
    assert_eq!(report["images"].as_array().unwrap().len(), 15);
}

#[test]
fn limits_are_named() {
    let scratch = Scratch::new();
    let nest = |depth: usize, wrap: fn(&[u8]) -> Vec<u8>| {
        (1..depth).fold(read("offload/plain-gfx940.hipfb"), |inner, _| wrap(&inner))
    };
    let plain = |inner: &[u8]| bundle_of("hip-amdgcn-amd-amdhsa--gfx906", &[inner]);
    offkit!("verify", scratch.file("eight", nest(8, plain))).exits(0).says("1 image sound");
    offkit!("ls", scratch.file("nine", nest(9, plain)))
        .exits(2)
        .says("nesting depth")
        .says("limit of 8");
    offkit!("ls", scratch.file("streams", nest(40, compress))).exits(2).says("limit of 8");
    for name in ["offload/ccob-v2-zlib.hipfb", "cuda/lz4.fatbin", "packed/demo.whl"] {
        offkit!("verify", path(name), "--max-expanded", "4K").exits(2).says("limit of 4096");
    }
}

#[test]
fn entries_cannot_multiply_one_payload() {
    let mut bundle = bundle_of("hip-amdgcn-amd-amdhsa--gfx906", &[b"a", b"b"]);
    // Both entries now hold the whole bundle, which would fan out at each level of nesting.
    let whole = [0, bundle.len() as u64].map(u64::to_le_bytes).concat();
    bundle[32..48].copy_from_slice(&whole);
    bundle[85..101].copy_from_slice(&whole);
    offkit!("ls", Scratch::new().file("loop", bundle)).exits(2).says("do not overlap");
}
