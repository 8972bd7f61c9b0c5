//! Writing one version from another.

use art_profile::{CallSite, InlineCache, Loss, MethodFlags, Profile, ProfileWriter, Version};

use crate::support::{demo, keys, profile, rewrite};

fn losses(profile: &Profile, version: Version) -> Vec<Loss> {
    ProfileWriter::new(profile, version).unwrap().losses().to_vec()
}

fn refusal(profile: &Profile, version: Version) -> String {
    ProfileWriter::new(profile, version).unwrap_err().to_string()
}

#[test]
fn art_s_own_files_keep_their_content() {
    for name in
        ["demo-010.prof", "demo-012.prof", "demo-015.prof", "demo-016.prof", "demo-016-flags.prof"]
    {
        let profile = profile(name);
        let version = profile.version.unwrap();
        assert_eq!((rewrite(&profile, version), losses(&profile, version)), (profile, vec![]));
    }
}

#[test]
fn version_015_needs_type_counts_and_has_no_foreign_types() {
    let mut source = profile("demo-010.prof");
    assert!(
        refusal(&source, Version::V015).starts_with("`demo.jar` needs its DEX file or a .profm")
    );
    source.complete_from_dex(&demo());
    assert_eq!(losses(&source, Version::V015), [Loss::InlineCaches(1)]);
    let entry = &rewrite(&source, Version::V015).dex_files[0];
    assert_eq!((entry.type_count, &entry.methods), (Some(17), &source.dex_files[0].methods));
    assert_eq!(entry.inline_caches[&CallSite { method: 9, dex_pc: 1 }], InlineCache::MissingTypes);
    assert_eq!(entry.inline_caches[&CallSite { method: 13, dex_pc: 1 }], InlineCache::Megamorphic);
}

#[test]
fn version_010_has_no_extra_descriptors_or_boot_flags() {
    let source = profile("demo-015.prof");
    assert_eq!(
        losses(&source, Version::V010),
        [Loss::Classes(2), Loss::InlineCaches(1), Loss::TypeCounts(3)]
    );
    assert_eq!(rewrite(&source, Version::V010).dex_files[1].classes, [4, 5].into());
    assert_eq!(losses(&profile("demo-012.prof"), Version::V010), [Loss::BootFlags(2)]);
}

#[test]
fn metadata_carries_class_defs_and_type_counts() {
    let mut source = profile("demo-010.prof");
    source.complete_from_dex(&demo());
    let metadata = rewrite(&source, Version::Metadata002);
    let found = metadata.dex_files.iter().map(|entry| (entry.type_count, entry.class_defs.clone()));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [(Some(17), Some([3].into())), (Some(12), Some([1].into()))]
    );

    let mut joined = profile("demo-010.prof");
    joined.dex_files.reverse();
    joined.complete_from_metadata(&metadata);
    assert_eq!(joined.dex_files[0].type_count, Some(12));

    let mut classes_only = metadata;
    classes_only.complete_from_dex(&demo());
    assert_eq!(rewrite(&classes_only, Version::V010).dex_files[0].classes, [5].into());
}

#[test]
fn keys_change_sides_between_an_apk_and_a_device() {
    let mut profile = profile("demo-010.prof");
    profile.use_keys_for(Version::V015, "base.apk");
    assert_eq!(keys(&profile), ["demo.jar", "demo.jar!classes2.dex"]);
    profile.use_apk_keys();
    profile.dex_files[1].key = "classes1000.dex".into();
    profile.renumber_keys(&demo());
    profile.use_keys_for(Version::V015, "base.apk");
    assert_eq!(keys(&profile), ["base.apk", "base.apk!classes2.dex"]);
    profile.version = Some(Version::V015);
    profile.use_keys_for(Version::V010, "base.apk");
    assert_eq!(keys(&profile), ["classes.dex", "classes2.dex"]);

    profile.version = Some(Version::V005);
    profile.dex_files[1].key = "base.apk:classes2.dex".into();
    profile.use_keys_for(Version::V010, "base.apk");
    assert_eq!(keys(&profile)[1], "base.apk!classes2.dex");
}

#[test]
fn what_art_would_reject_is_refused() {
    let edited = |edit: fn(&mut Profile)| {
        let mut profile = profile("demo-015.prof");
        edit(&mut profile);
        refusal(&profile, Version::V015)
    };
    assert!(edited(|p| p.dex_files[0].key = "demo.jar".into()).contains("two entries"));
    assert!(edited(|p| p.dex_files[0].key.clear()).contains("1 to 1024 bytes"));
    assert!(edited(|p| _ = p.dex_files[0].methods.insert(8, MethodFlags::HOT)).contains("beyond"));
    assert!(edited(|p| _ = p.dex_files[0].classes.insert(15)).contains("beyond"));
    assert!(edited(|p| _ = p.dex_files[1].methods.remove(&9)).contains("cold method"));
    assert!(refusal(&profile("demo-010.prof"), Version::V009).contains("not written"));

    let mut crowded = Profile::default();
    crowded.dex_files = vec![profile("demo-010.prof").dex_files.remove(1); 256];
    crowded
        .dex_files
        .iter_mut()
        .zip(0..)
        .for_each(|(entry, n)| entry.key = format!("{n}.jar").into());
    assert_eq!(refusal(&crowded, Version::V010), "256 DEX files do not fit this version");
    assert_eq!(rewrite(&crowded, Version::V012).dex_files.len(), 256);
}
