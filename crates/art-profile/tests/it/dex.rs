//! DEX files and the zips that hold them.

use art_profile::{Container, Dex, DexProfile, DexSet, ErrorKind, Limits, ProfileFile, verify};

use crate::support::{demo, dex_set, made, profile, zip};

fn locations(set: &DexSet<'_>) -> Vec<String> {
    set.iter().map(|file| String::from_utf8_lossy(file.location()).into()).collect()
}

#[test]
fn every_name_leads_back_to_its_index() {
    for set in [demo(), dex_set("c.jar", made("container-041.jar"))] {
        for dex in set.iter().map(|file| file.dex()) {
            for index in 0..dex.method_count() {
                assert_eq!(dex.find_method(&dex.method_name(index).unwrap()), Ok(Some(index)));
            }
            for index in 0..dex.type_count() {
                assert_eq!(dex.find_type(&dex.type_name(index).unwrap()), Ok(Some(index)));
            }
        }
    }
}

#[test]
fn near_misses_are_not_found() {
    let data = made("demo-classes.dex");
    let dex = Dex::parse(&data).unwrap();
    for member in ["add(I)I", "add(III)I", "add(II)J", "add(II)II", "ad(II)I", "addd(II)I", "add"] {
        assert_eq!(
            dex.find_method(&format!("Lcom/example/boot/Main;->{member}")),
            Ok(None),
            "{member}"
        );
    }
}

#[test]
fn abstract_and_native_methods_have_no_code() {
    let data = made("demo-classes.dex");
    let dex = Dex::parse(&data).unwrap();
    assert_eq!(dex.methods_with_code(0).unwrap(), [0_u32; 0]);
    let mut main = dex.methods_with_code(3).unwrap();
    main.sort_unstable();
    assert_eq!(main, [4, 5, 6, 7, 8, 9, 10, 11, 13]);
}

#[test]
fn a_cut_or_foreign_file_is_refused() {
    let mut data = made("demo-classes.dex");
    for len in 0..data.len() {
        assert_eq!(Dex::parse(&data[..len]).unwrap_err().kind(), ErrorKind::Truncated);
    }
    data[4..7].copy_from_slice(b"042");
    assert_eq!(
        Dex::parse(&data).unwrap_err().to_string(),
        "unsupported DEX version 42 at offset 0x4"
    );
    assert_eq!(Dex::parse(b"cdex001\0").unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn multidex_goes_by_number_and_stops_at_a_gap() {
    let dex = made("demo-classes.dex");
    let names = ["classes4.dex", "classes2.dex", "classes1.dex", "lib/classes3.dex", "classes.dex"];
    let set = dex_set("a.apk", zip(&names.map(|name| (name, &dex[..]))));
    assert_eq!(locations(&set), ["a.apk", "a.apk!classes2.dex"]);
}

#[test]
fn a_container_s_members_answer_to_either_checksum() {
    let set = dex_set("c.jar", made("container-041.jar"));
    for checksum in [0xe6a5_d001, 0xe6a5_d002] {
        let mut entry = DexProfile::new("c.jar!1");
        entry.checksum = Some(checksum);
        let file = set.find(&entry).unwrap();
        assert!(file.location() == b"c.jar!classes2.dex" && file.has_checksum(checksum));
    }
}

#[test]
fn a_damaged_member_is_named_and_changes_nothing() {
    let dex = made("demo-classes.dex");
    let mut data = zip(&[("classes.dex", &dex), ("classes2.dex", &dex)]);
    data[3000] ^= 1;
    let mut set = DexSet::new();
    let error = set.add("a.apk", &data, Limits::default()).unwrap_err();
    assert!(error.to_string().starts_with("classes2.dex: CRC-32 mismatch") && set.is_empty());

    let jar = made("demo.jar");
    let error = set.add("a.jar", &jar, Limits::default().with_max_expanded(1000)).unwrap_err();
    assert_eq!(error.error.kind(), ErrorKind::LimitExceeded);
}

#[test]
fn an_apk_has_a_profile_and_its_dex_files() {
    let (dex, prof) = (made("demo-classes.dex"), made("demo-010.prof"));
    let apk = zip(&[("classes.dex", &dex), ("assets/dexopt/baseline.prof", &prof)]);
    let file = ProfileFile::parse(&apk, Limits::default()).unwrap();
    assert!(file.container == Container::Apk && file.compressed_members.is_empty());
    assert!(file.has_same_bytes(&ProfileFile::parse(&prof, Limits::default()).unwrap()));

    let found = verify::profile(&profile("demo-010.prof"), &dex_set("app.apk", apk.clone()));
    assert_eq!(
        found.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["demo.jar!classes2.dex: no DEX file matches"]
    );
}
