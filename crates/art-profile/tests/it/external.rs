//! Profiles from Pixel firmware, `profgen` and F-Droid.

use art_profile::diff::{self, Cause};
use art_profile::{BootProfile, BootProfileBuilder, DexSet, Profile, Version};
use offkit_testdata::{external, files, read};

use crate::expected::check_profiles;
use crate::support::{keys, rewrite};

fn public(name: &str) -> Profile {
    Profile::parse(&read(external("art/public").join(name))).unwrap()
}

fn with_extension(extension: &str) -> Vec<Vec<u8>> {
    let all = files(external("art/public")).into_iter();
    all.filter(|path| path.extension().unwrap() == extension).map(read).collect()
}

fn differences(old: &str, new: &str) -> Vec<diff::Difference> {
    diff::profiles([&public(old), &public(new)], [&DexSet::new(); 2]).unwrap()
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn every_file_reads_as_expected() {
    assert_eq!(check_profiles(&external("art"), "public/"), files(external("art/public")).len());
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn boot_profiles_are_rebuilt_byte_for_byte() {
    let all = with_extension("bprof");
    assert_eq!(all.len(), 4);
    for data in all {
        let profile = BootProfile::parse(&data).unwrap();
        let locations: Vec<_> = profile.locations().collect();
        let mut builder = BootProfileBuilder::new();
        for method in profile.methods() {
            builder.add(locations[method.slot as usize], method.index).unwrap();
        }
        assert_eq!(builder.to_vec(), data);
    }
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn profiles_keep_their_content_through_a_rewrite() {
    let all = [with_extension("prof"), with_extension("profm")].concat();
    let mut rewritten = 0;
    for profile in all.iter().map(|data| Profile::parse(data).unwrap()) {
        if let Some(
            version @ (Version::V010 | Version::V015 | Version::V016 | Version::Metadata002),
        ) = profile.version
        {
            assert!(rewrite(&profile, version) == profile, "{:?}", keys(&profile));
            rewritten += 1;
        }
    }
    assert_eq!(rewritten, 16);
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn a_profile_equals_its_009_form() {
    let found =
        differences("profgen-baseline-multidex.prof", "profgen-baseline-multidex-o-mr1.prof");
    assert!(
        !found.is_empty() && found.iter().all(|d| d.change.cause() == Cause::Encoding),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn the_f_droid_pairs_differ_for_their_known_reasons() {
    let lines =
        |old, new| differences(old, new).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(
        lines("fdroid-baseline1.prof", "fdroid-baseline2.prof"),
        [
            "classes4.dex: checksum dbeef917 -> 4caeb193",
            "classes4.dex: count of methods 59256 -> 59255"
        ]
    );
    assert_eq!(
        lines("fdroid-baseline1.profm", "fdroid-baseline2.profm"),
        ["the DEX files are listed in another order"]
    );
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn a_baseline_profile_goes_to_015_and_back() {
    let original = public("nowinandroid-baseline.prof");
    let mut profile = original.clone();
    profile.complete_from_metadata(&public("nowinandroid-baseline.profm"));
    profile.use_keys_for(Version::V015, "base.apk");
    let mut installed = rewrite(&profile, Version::V015);
    assert_eq!(keys(&installed), ["base.apk", "base.apk!classes1000.dex"]);
    assert_eq!(
        installed.dex_files.iter().map(|e| e.type_count.unwrap()).collect::<Vec<_>>(),
        [6717, 713]
    );
    installed.use_keys_for(Version::V010, "base.apk");
    assert!(rewrite(&installed, Version::V010) == original);
}
