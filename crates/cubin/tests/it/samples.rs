//! Every image of every sample, beside what cuobjdump extracts.

use cubin::{Compression, Container, Cubin, Decoder, Found, Ptx};
use nv_fatbin::{Entry, Image, Kind};
use offkit_host::Archive;
use offkit_testdata::{json, read, sha256};
use serde_json::{Value, json};

/// The host files in `data`, each with its offset.
fn hosts(data: &[u8]) -> Vec<(u64, &[u8])> {
    let Ok(archive) = Archive::parse(data) else { return vec![(0, data)] };
    archive.members().map(Result::unwrap).map(|member| (member.offset, member.data)).collect()
}

fn cubin_row(arch: impl ToString, cubin: Cubin<'_>) -> Value {
    let (arch, bytes) = (arch.to_string(), cubin.as_bytes());
    json!({ "kind": "cubin", "arch": arch, "size": bytes.len(), "sha256": sha256(bytes) })
}

fn image_row(entry: Entry<'_>, image: Image<'_>) -> Value {
    let (arch, mut buffer) = (image.target().unwrap().to_string(), Vec::new());
    let decoded = entry.decode(&mut Decoder::default(), &mut buffer);
    assert_eq!(decoded.is_err(), entry.is_opaque());
    let payload = || image.payload(decoded.unwrap()).unwrap();
    let (kind, size, digest) = match image.kind() {
        Kind::CUBIN => return cubin_row(arch, Cubin::parse(payload()).unwrap()),
        Kind::PTX => ("ptx", payload().len() as u64, Some(sha256(payload()))),
        Kind::RELOCATABLE_PTX => ("reloc-ptx", payload().len() as u64, Some(sha256(payload()))),
        Kind::LTO_IR => ("lto-ir", image.size(), None),
        Kind::TILE_IR => ("tile-ir", image.size(), None),
        other => panic!("{other:?}"),
    };
    json!({ "kind": kind, "arch": arch, "size": size, "sha256": digest })
}

/// For each image, its rows of `expected.json` and `details.json`.
fn rows(base: u64, found: Found<'_, Container<'_>>) -> Vec<(Value, Value)> {
    let section = found.section.map(|name| str::from_utf8(name).unwrap());
    let details = |offset: Option<u64>, compression: Compression, grouped: bool| {
        let codec = compression.name();
        json!({ "section": section, "fatbin_offset": offset, "compression": codec, "grouped": grouped })
    };
    let entry_rows = |entry: Entry<'_>| {
        let place =
            details(Some(base + found.offset), entry.compression(), entry.kind() == Kind::GROUP);
        entry
            .images()
            .map(|image| (image_row(entry, image.unwrap()), place.clone()))
            .collect::<Vec<_>>()
    };
    match found.value {
        Container::Fatbin(fatbin) => {
            fatbin.entries().map(Result::unwrap).flat_map(entry_rows).collect()
        }
        Container::Raw(cubin) => {
            vec![(cubin_row(cubin.target(), cubin), details(None, Compression::None, false))]
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_sample_gives_its_expected_images_and_places() {
    let mut details = json("cuda/details.json");
    for (name, expected) in json("cuda/expected.json").as_object().unwrap() {
        let data = read(format!("cuda/{name}"));
        if let Ok(ptx) = Ptx::parse(&data) {
            assert_eq!(expected[0]["arch"], ptx.target().to_string());
            continue;
        }
        let found = hosts(&data).into_iter().flat_map(|(base, host)| {
            cubin::find_containers(host).flat_map(move |found| rows(base, found.unwrap()))
        });
        let (images, places): (Vec<_>, Vec<_>) = found.unzip();
        assert_eq!(&images, expected.as_array().unwrap(), "{name}");

        let expected_places = details[name].as_array_mut().unwrap();
        for place in expected_places.iter_mut() {
            place.as_object_mut().unwrap().remove("cuobjdump");
        }
        assert_eq!(&places, expected_places, "{name}");
    }
}

#[test]
fn find_gives_just_the_cubins() {
    let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
    for (name, expected) in json("cuda/expected.json").as_object().unwrap() {
        let data = read(format!("cuda/{name}"));
        let found = hosts(&data).into_iter().flat_map(|(_, host)| cubin::find(host));
        let rows = found.map(|found| found.unwrap().value).map(|stored| {
            cubin_row(stored.target().unwrap(), stored.decode(&mut decoder, &mut buffer).unwrap())
        });
        let mut expected = expected.as_array().unwrap().clone();
        expected.retain(|row| row["kind"] == "cubin");
        assert_eq!(rows.collect::<Vec<_>>(), expected, "{name}");
    }
}

#[test]
fn each_abi_tells_its_toolkit() {
    for (name, abi, toolkit) in [
        ("cuda121-sm80", 7, Some("12.1")),
        ("cuda129-sm90a", 7, Some("12.9")),
        ("cuda129-sm100a", 8, None),
        ("cuda13-sm120", 8, Some("13.5")),
        ("cuda13-sm90-rel", 8, Some("13.5")),
    ] {
        let data = read(format!("cuda/{name}.cubin"));
        let cubin = Cubin::parse(&data).unwrap();
        assert_eq!((cubin.abi_version(), cubin.is_relocatable()), (abi, name.ends_with("rel")));
        assert_eq!(cubin.toolkit(), toolkit.map(|text| text.parse().unwrap()), "{name}");
    }
}
