//! Files that LLVM wrote.

use offkit_testdata::{json, read, sha256};
use offload_binary::{Entry, ImageKind, OffloadKind};
use serde_json::{Value, json};

use crate::first_entry;

fn row(entry: Entry<'_>) -> Value {
    let (arch, payload) = (str::from_utf8(entry.get(b"arch").unwrap()).unwrap(), entry.payload());
    json!({ "id": null, "arch": arch, "size": payload.len(), "sha256": sha256(payload) })
}

#[test]
fn every_sample_gives_its_expected_images() {
    for (name, expected) in json("offload/expected.json").as_object().unwrap() {
        let data = read(format!("offload/{name}"));
        let entries = offload_binary::find(&data).flat_map(|found| found.unwrap().value.entries());
        let rows: Value = entries.map(|entry| row(entry.unwrap())).collect();
        let is_ours = name.starts_with("offloadbinary-");
        assert_eq!(rows, if is_ours { expected.clone() } else { json!([]) }, "{name}");
    }
}

#[test]
fn hip_has_another_number_in_each_llvm() {
    let (old, new) =
        (read("offload/offloadbinary-llvm19.bin"), read("offload/offloadbinary-two.bin"));
    let (old, new) = (first_entry(&old).unwrap(), first_entry(&new).unwrap());
    assert_eq!(old.offload_kind(), OffloadKind::HIP_LLVM19);
    assert_eq!((new.offload_kind(), new.image_kind()), (OffloadKind::HIP, ImageKind::NONE));
    assert_eq!(new.get(b"triple"), Some(&b"amdgcn-amd-amdhsa"[..]));
}
