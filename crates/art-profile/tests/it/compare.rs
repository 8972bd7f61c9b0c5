//! `diff` and `verify`.

use art_profile::{BootProfileBuilder, DexSet, MethodFlags, Profile, Version, diff, text, verify};

use crate::support::{LOCATION, demo, dex, dex_set, made, profile};

fn lines(found: Vec<impl ToString>) -> Vec<String> {
    found.iter().map(ToString::to_string).collect()
}

fn diff_after(edit: impl Fn(&mut Profile), dex_files: &DexSet<'_>) -> Vec<String> {
    let (old, mut new) = (profile("demo-010.prof"), profile("demo-010.prof"));
    edit(&mut new);
    lines(diff::profiles([&old, &new], [dex_files; 2]).unwrap())
}

#[test]
fn positions_of_dex_files_and_descriptors_do_not_count() {
    let found =
        diff::profiles([&profile("demo-015.prof"), &profile("demo-016.prof")], [&DexSet::new(); 2]);
    assert_eq!(
        lines(found.unwrap()),
        ["version 015 -> 016", "the DEX files are listed in another order"]
    );
}

#[test]
fn each_kind_of_change_is_told_apart() {
    let none = DexSet::new();
    assert_eq!(
        diff_after(|p| p.dex_files[0].checksum = Some(1), &none),
        ["demo.jar: checksum a9c04a9b -> 00000001"]
    );
    assert_eq!(
        diff_after(|p| p.dex_files[0].key = "x.apk".into(), &none),
        ["demo.jar: listed as x.apk"]
    );
    let edit = |profile: &mut Profile| {
        let entry = &mut profile.dex_files[0];
        entry.methods.insert(7, MethodFlags::STARTUP);
        entry.classes.clear();
        entry.inline_caches.pop_last();
    };
    let by_index = ["method 7 added (S)", "class 5 removed", "method 13 has other inline caches"];
    assert_eq!(diff_after(edit, &none), by_index.map(|line| format!("demo.jar: {line}")));
    assert_eq!(diff_after(edit, &demo())[1], "demo.jar: class Lcom/example/boot/Main; removed");
}

#[test]
fn indexes_that_shift_between_builds_are_compared_by_name() {
    let build = |names: &[&str]| {
        let method = |name: &&str| ("LA;".into(), name.to_string(), "V".into(), vec![]);
        let set = dex_set("app.apk", dex::build(&names.iter().map(method).collect::<Vec<_>>()));
        (text::resolve_profile(b"HLA;->run()V", &set, Version::V010).unwrap().0, set)
    };
    let ((old, old_dex), (new, new_dex)) = (build(&["run"]), build(&["added", "run"]));
    let causes =
        |sets| diff::profiles([&old, &new], sets).unwrap().iter().map(|d| d.change.cause()).max();
    assert_eq!(causes([&old_dex, &new_dex]), Some(diff::Cause::Build));
    assert_eq!(causes([&old_dex, &old_dex]), Some(diff::Cause::Content));
}

#[test]
fn the_order_of_a_boot_profile_is_its_own_kind_of_change() {
    let build = |indexes: &[u32]| {
        let mut builder = BootProfileBuilder::new();
        indexes.iter().for_each(|&index| builder.add("a", index).unwrap());
        builder
    };
    let compare = |old, new| {
        let (old, new) = (build(old), build(new));
        lines(
            diff::boot_profiles([&old.as_profile(), &new.as_profile()], [&DexSet::new(); 2])
                .unwrap(),
        )
    };
    assert_eq!(
        compare(&[1, 2, 3], &[1, 3, 2]),
        ["the shared methods are in another order after the first 1"]
    );
    assert_eq!(
        compare(&[1, 2, 3], &[1, 3, 3]),
        ["a: method 2 removed", "a: method 3 listed 1 -> 2 times"]
    );
}

#[test]
fn art_s_own_profiles_belong_to_their_jar_under_any_file_name() {
    for name in ["demo-010.prof", "demo-012.prof", "demo-015.prof", "demo-016-flags.prof"] {
        for location in [LOCATION, "renamed.jar"] {
            assert_eq!(verify::profile(&profile(name), &dex_set(location, made("demo.jar"))), []);
        }
    }
    let elsewhere =
        verify::profile(&profile("demo-010.prof"), &dex_set("/x/y.jar", made("demo.jar")));
    assert_eq!(
        lines(elsewhere)[0],
        "demo.jar: ART would not find this key for the DEX file at /x/y.jar"
    );
}

#[test]
fn another_build_is_found_by_name_and_does_not_verify() {
    let found =
        verify::profile(&profile("demo-010.prof"), &dex_set("demo.jar", made("container-041.jar")));
    let expected = [
        "the checksum is a9c04a9b in the profile, but e6a5d001 in the DEX file",
        "the profile counts 20 methods, but the DEX file has 2",
        "index 13 is beyond the DEX file's 2 methods",
        "index 7 is beyond the DEX file's 6 types",
    ];
    assert_eq!(lines(found)[..4], expected.map(|line| format!("demo.jar: {line}")));
}
