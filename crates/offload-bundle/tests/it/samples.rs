//! Files that LLVM wrote.

use offkit_host::{Archive, Host};
use offkit_testdata::{json, learned_len, patched, read, sha256};
use offload_bundle::{
    Absence, Bundle, BundleWriter, CompressedBundle, Decoder, Entry, Stored, Table, Wrapper,
};
use serde_json::{Value, json};

fn row(entry: Entry<'_>) -> Value {
    let (id, payload) = (entry.id(), entry.payload());
    let arch = id.target().map(|target| target.to_string());
    json!({ "id": id.to_string(), "arch": arch, "size": payload.len(), "sha256": sha256(payload) })
}

fn rows(data: &[u8]) -> Vec<Value> {
    if let Ok(archive) = Archive::parse(data) {
        return archive.members().flat_map(|member| rows(member.unwrap().data)).collect();
    }
    let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
    let rows_of = |stored| match stored {
        Stored::Plain(bundle) => bundle.entries().map(row).collect::<Vec<_>>(),
        Stored::Compressed(compressed) => {
            let decoded = compressed.decode(&mut decoder, &mut buffer).unwrap();
            Bundle::parse(decoded).unwrap().entries().map(row).collect()
        }
        Stored::Sections(entries) => entries.into_iter().map(row).collect(),
        other => panic!("{other:?}"),
    };
    offload_bundle::find(data).map(|found| found.unwrap().value).flat_map(rows_of).collect()
}

fn wrappers(file: &str) -> Vec<Wrapper> {
    let data = read(format!("offload/{file}"));
    let host = Host::parse(&data).unwrap();
    let section = host.sections().iter().find(|section| section.name().starts_with(b".hipFatB"));
    let records = section.unwrap().data().unwrap().chunks(Wrapper::LEN);
    records.map(|record| Wrapper::parse(record).unwrap()).collect()
}

#[test]
fn every_sample_gives_its_expected_entries() {
    for (name, expected) in json("offload/expected.json").as_object().unwrap() {
        // Images without an ID are in other formats.
        let mut expected = expected.as_array().unwrap().clone();
        expected.retain(|row| !row["id"].is_null());
        assert_eq!(rows(&read(format!("offload/{name}"))), expected, "{name}");
    }
}

#[test]
fn bundles_are_found_without_a_section_table() {
    for name in ["bug-mixed-plain-first.so", "bug-magic-in-code.so", "multi-ccob-v1.so"] {
        let data = read(format!("offload/{name}"));
        assert_eq!(rows(&patched(&data, 40, [0; 8])), rows(&data), "{name}");
    }
}

#[test]
fn writing_the_entries_again_gives_llvms_bytes() {
    for (name, alignment) in [
        ("plain-aligned.hipfb", 4096),
        ("plain-spirv-generic.hipfb", 4096),
        ("plain-llvm14.hipfb", 4096),
        ("plain-unaligned-nohost.hipfb", 1),
        ("plain-llvm19-ids.hipfb", 1),
        ("text.hipi", 1),
        ("text.ll", 1),
        ("text.s", 1),
    ] {
        let data = read(format!("offload/{name}"));
        let bundle = Bundle::parse(&data).unwrap();
        let mut writer = BundleWriter::new().with_form(bundle.form()).with_alignment(alignment);
        bundle.entries().for_each(|entry| writer.push_entry(&entry));
        assert!(writer.to_vec().unwrap() == data, "{name}");
        assert_eq!(bundle.alignment() % alignment, 0, "{name}");
    }
}

#[test]
fn a_compressed_bundle_is_listed_from_its_first_bytes() {
    let (data, plain) = (read("offload/ccob-v3-zstd.hipfb"), read("offload/plain-aligned.hipfb"));
    let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
    let mut reader = CompressedBundle::parse(&data).unwrap().reader(&mut decoder).unwrap();
    let table = Table::read(&mut reader, &mut buffer).unwrap();
    assert_eq!(table.bundle_len(), plain.len() as u64);
    assert!(table.rows().eq(Table::parse(&plain).unwrap().rows()));
    assert_eq!(buffer.len(), 4096);
}

#[test]
fn a_wrapper_leads_to_a_bundle_whose_length_can_be_learned() {
    // GNU ld fills the pointers, and gives the bundles addresses equal to their offsets.
    let data = read("offload/multi-llvm14.so");
    let found = offload_bundle::find(&data).map(|found| match found.unwrap() {
        offload_bundle::Found { offset, value: Stored::Plain(bundle), .. } => {
            (offset, bundle.as_bytes().len())
        }
        other => panic!("{other:?}"),
    });
    let learned = wrappers("multi-llvm14.so").into_iter().map(|wrapper| {
        assert_eq!((wrapper.version, wrapper.is_kpack), (1, false));
        (wrapper.address, learned_len(&data[wrapper.address as usize..], Bundle::total_len))
    });
    assert_eq!(learned.collect::<Vec<_>>(), found.collect::<Vec<_>>());
    assert!(Wrapper::parse(&data).is_err());
}

#[test]
fn a_file_without_its_bundles_says_why() {
    let absence = |name| Absence::of(&read(format!("offload/{name}")));
    assert_eq!(absence("kpack-imitation.so"), Some(Absence::Kpack));
    assert_eq!(absence("bug-nobits.debug"), Some(Absence::DebugFile));
    assert_eq!(absence("multi-plain.so"), None);
    assert!(wrappers("kpack-imitation.so")[0].is_kpack);
}
