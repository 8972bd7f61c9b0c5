//! Compilation profiles that are put together field by field.

use art_profile::{
    CallSite, ErrorKind, InlineCache, Limits, MethodFlags, Profile, TypeRef, Version,
};
use miniz_oxide::deflate::compress_to_vec_zlib;

use crate::support::allocations::allocated_by;
use crate::support::{keys, le16, le32, made, rewrite};

fn compressed(start: &[u8], body: &[u8]) -> Vec<u8> {
    let stream = compress_to_vec_zlib(body, 1);
    [start, &le32(&[body.len() as u32, stream.len() as u32]), &stream].concat()
}

/// A 015 file with one DEX file of 10 types and 12 methods, and these further plain sections.
fn sectioned(sections: &[(u32, &[u8])]) -> Vec<u8> {
    let dex_files = [le16(&[1]), le32(&[7, 10, 12]), le16(&[1]), b"k".into()].concat();
    let sections = [&[(0, &dex_files[..])], sections].concat();
    let (mut file, mut data) =
        ([b"pro\x00015\0".into(), le32(&[sections.len() as u32])].concat(), vec![]);
    for (kind, bytes) in &sections {
        file.extend(le32(&[
            *kind,
            (12 + 16 * sections.len() + data.len()) as u32,
            bytes.len() as u32,
            0,
        ]));
        data.extend(*bytes);
    }
    [file, data].concat()
}

fn methods_section(rest: &[u8]) -> Vec<u8> {
    sectioned(&[(3, &[&le16(&[0])[..], &le32(&[rest.len() as u32]), rest].concat())])
}

fn methods(profile: &Profile, position: usize) -> Vec<String> {
    profile.dex_files[position]
        .methods
        .iter()
        .map(|(index, flags)| format!("{index}{flags}"))
        .collect()
}

#[test]
fn version_001_has_class_defs() {
    let data =
        [b"pro\x00001\0".into(), le16(&[1, 1, 2, 1]), le32(&[7]), b"k".into(), le16(&[3, 5, 2])];
    let profile = Profile::parse(&data.concat()).unwrap();
    assert_eq!(methods(&profile, 0), ["3H", "5H"]);
    assert_eq!(profile.dex_files[0].class_defs, Some([2].into()));
}

#[test]
fn version_005_has_absolute_indexes_and_inline_caches() {
    let records = [le16(&[3, 0, 5, 1, 9]), vec![1, 0, 2], le16(&[4, 6])].concat();
    let head = [le16(&[1, 2]), le32(&[records.len() as u32, 7]), b"k".into()].concat();
    let profile =
        Profile::parse(&[b"pro\x00005\0\x01".into(), head, records, le16(&[2, 8])].concat())
            .unwrap();
    assert_eq!(methods(&profile, 0), ["3H", "5H"]);
    let entry = &profile.dex_files[0];
    assert_eq!(entry.classes, [2, 8].into());
    let types = [4, 6].map(|index| TypeRef { dex: 0, index }).into();
    assert_eq!(entry.inline_caches[&CallSite { method: 5, dex_pc: 9 }], InlineCache::Types(types));
}

#[test]
fn version_009_alternates_heads_and_bodies() {
    let head = |key: u8| [le16(&[1, 0]), le32(&[8, 7, 5]), vec![key]].concat();
    // With five methods, bit 5 is the first of the second plane.
    let body = [le16(&[1, 0, 2, 0]), vec![0b0010_0010, 0b10]].concat();
    let data =
        compressed(b"pro\x00009\0\x02", &[head(b'a'), body.clone(), head(b'b'), body].concat());
    let profile = Profile::parse(&data).unwrap();
    assert_eq!(keys(&profile), ["a", "b"]);
    assert_eq!(methods(&profile, 1), ["0P", "1HS", "3H", "4P"]);
}

#[test]
fn metadata_001_restarts_its_deltas_for_each_dex_file() {
    let body = [le16(&[1, 2]), b"a".into(), le16(&[1, 1]), b"b".into(), le16(&[3, 4, 1])].concat();
    let profile = Profile::parse(&compressed(b"prm\x00001\0\x02", &body)).unwrap();
    let class_defs: Vec<_> =
        profile.dex_files.into_iter().map(|entry| entry.class_defs.unwrap()).collect();
    assert_eq!(class_defs, [[3, 7].into(), [1].into()]);
}

#[test]
fn version_015_has_planes_only_for_the_flags_in_use() {
    let profile = Profile::parse(&methods_section(&le16(&[5, 0b100, 7, 0]))).unwrap();
    assert_eq!(methods(&profile, 0), ["2P", "7H"]);
    assert_eq!(profile.dex_files[0].methods_with(MethodFlags::STARTUP).count(), 0);
}

#[test]
fn unknown_sections_survive_a_rewrite() {
    let profile = Profile::parse(&sectioned(&[(4, b"counts"), (9, b"")])).unwrap();
    assert_eq!(profile.other_sections, [(4, b"counts".to_vec()), (9, vec![])]);
    assert_eq!(rewrite(&profile, Version::V015), profile);
}

#[test]
fn what_art_rejects_is_malformed() {
    for (data, complaint) in [
        (methods_section(&le16(&[1, 12, 0])), "an index within"),
        (methods_section(&le16(&[1, 3, 0, 0, 0])), "do not repeat"),
        (methods_section(&le16(&[9, 0])), "no boot flags"),
        (methods_section(&[le16(&[1, 3, 1, 0]), vec![5]].concat()), "at most four types"),
        (sectioned(&[(2, &le16(&[0, 1, 10]))]), "an index within"),
        (sectioned(&[(2, &le16(&[1, 0]))]), "one of the profile's DEX files"),
        (sectioned(&[(0, &le16(&[0]))]), "one section of DEX files"),
        ([made("demo-010.prof"), vec![0]].concat(), "no more bytes"),
    ] {
        let error = Profile::parse(&data).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Malformed && error.to_string().contains(complaint),
            "{error}"
        );
    }
    assert!(Profile::parse(&[made("demo-015.prof"), vec![0]].concat()).is_ok());
}

#[test]
fn every_cut_is_a_truncation() {
    for name in ["demo-010.prof", "demo-012.prof", "demo-015.prof", "demo-016-flags.prof"] {
        let data = made(name);
        for len in 1..data.len() {
            assert_eq!(
                Profile::parse(&data[..len]).unwrap_err().kind(),
                ErrorKind::Truncated,
                "{name} {len}"
            );
        }
    }
    assert_eq!(Profile::parse(&[]).unwrap(), Profile::default());
}

#[test]
fn other_formats_and_versions_are_told_apart() {
    assert_eq!(Profile::parse(b"\x7fELF....").unwrap_err().kind(), ErrorKind::WrongFormat);
    let error = Profile::parse(b"pro\x00500\0").unwrap_err();
    assert_eq!(error.to_string(), "unsupported profile version 500 at offset 0x4");
}

#[test]
fn a_declared_size_is_not_allocated() {
    let mut data = made("demo-010.prof");
    data[9..13].copy_from_slice(&99_000_000_u32.to_le_bytes());
    let parse = || assert_eq!(Profile::parse(&data).unwrap_err().kind(), ErrorKind::Malformed);
    assert!(allocated_by(parse) < 64 << 10);
    let error = Profile::parse_with_limits(&data, Limits::default().with_max_expanded(1000));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn a_small_file_cannot_list_methods_without_end() {
    let record =
        [le16(&[0]), le32(&[2 + 15 * 8192]), le16(&[0xfffe]), vec![0xff; 15 * 8192]].concat();
    let mut data = sectioned(&[(3, &record.repeat(18))]);
    data[6] = b'6';
    data[54..58].copy_from_slice(&65536_u32.to_le_bytes());
    assert_eq!(Profile::parse(&data).unwrap_err().kind(), ErrorKind::LimitExceeded);
}
