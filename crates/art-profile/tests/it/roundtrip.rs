//! What is written reads back the same.

use art_profile::{
    BootProfile, BootProfileBuilder, CallSite, Dex, DexProfile, InlineCache, MethodFlags, Profile,
    ProfileWriter, TypeRef, Version, text,
};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{dex, dex_set, rewrite};

/// A profile that `version` holds without loss.
fn profile(version: Version) -> impl Strategy<Value = Profile> {
    let sectioned = matches!(version, Version::V015 | Version::V016);
    let extras = vec(vec(any::<u8>(), 1..9), if sectioned { 0..3 } else { 0..1 });
    (extras, 0..4_u16).prop_flat_map(move |(extras, count)| {
        let entries: Vec<_> =
            (0..count).map(|at| entry(version, at, count, extras.len() as u16)).collect();
        entries.prop_map(move |entries| {
            let mut profile = Profile::default();
            (profile.version, profile.dex_files) = (Some(version), entries);
            profile.extra_descriptors = extras.clone();
            profile
        })
    })
}

fn entry(
    version: Version,
    at: u16,
    dex_count: u16,
    extras: u16,
) -> impl Strategy<Value = DexProfile> {
    let sectioned = matches!(version, Version::V015 | Version::V016);
    let all_flags = if matches!(version, Version::V012 | Version::V016) { u16::MAX } else { 7 };
    let method_count = prop_oneof![8 => 1..70_u32, 1 => Just(65536)];
    (method_count, 1..60_000_u16).prop_flat_map(move |(method_count, type_count)| {
        let class = 0..type_count + extras;
        let cached = (if sectioned { at..at + 1 } else { 0..dex_count }, class.clone());
        let cache = prop_oneof![
            btree_set(cached.prop_map(|(dex, index)| TypeRef { dex, index }), 0..5)
                .prop_map(InlineCache::Types),
            Just(InlineCache::Megamorphic),
            Just(InlineCache::MissingTypes),
        ];
        let method = (1..=all_flags, btree_map(any::<u16>(), cache, 0..3));
        let methods = btree_map(0..=(method_count - 1) as u16, method, 0..12);
        (any::<u32>(), methods, btree_set(class, 0..9)).prop_map(
            move |(checksum, methods, classes)| {
                let mut entry = DexProfile::new(format!("{checksum}.jar!classes{}.dex", at + 2));
                if version.is_metadata() {
                    (entry.type_count, entry.class_defs) = (Some(type_count.into()), Some(classes));
                    return entry;
                }
                (entry.checksum, entry.method_count) = (Some(checksum), Some(method_count));
                (entry.type_count, entry.classes) =
                    (sectioned.then_some(type_count.into()), classes);
                for (method, (flags, caches)) in methods {
                    entry.methods.insert(method, MethodFlags(flags));
                    let caches = caches.into_iter().filter(|_| flags & 1 != 0);
                    entry
                        .inline_caches
                        .extend(caches.map(|(dex_pc, cache)| (CallSite { method, dex_pc }, cache)));
                }
                entry
            },
        )
    })
}

/// Methods whose names sort differently as UTF-8 and as UTF-16, and share prefixes.
fn methods() -> impl Strategy<Value = Vec<dex::Method>> {
    let word = || {
        vec(select(&["a", "b", "$", "-", "a a", "é", "\u{ff21}", "𝒳"]), 1..3)
            .prop_map(|parts| parts.concat())
    };
    let class = move || word().prop_map(|word| format!("L{word};"));
    let any_type =
        move || prop_oneof![class(), select(&["I", "J", "[I", "[[La;"]).prop_map(String::from)];
    let method =
        (prop_oneof![class(), Just("La;".into())], word(), any_type(), vec(any_type(), 0..3));
    vec(method, 1..30)
}

fn writable() -> impl Strategy<Value = Version> {
    select(&[Version::V010, Version::V012, Version::V015, Version::V016, Version::Metadata002])
}

proptest! {
    #[test]
    fn boot_profiles(
        locations in vec(vec(any::<u8>(), 1..=255), 1..5),
        picks in vec(any::<(Index, u32)>(), 0..50),
    ) {
        let methods: Vec<_> =
            picks.iter().map(|(pick, index)| (pick.get(&locations), *index)).collect();
        let mut builder = BootProfileBuilder::new();
        for (location, index) in &methods {
            builder.add(location, *index).unwrap();
        }
        let bytes = builder.to_vec();
        let loaded = BootProfile::parse(&bytes).unwrap().load(&locations).unwrap();
        let loaded: Vec<_> = loaded.map(|(at, index)| (&locations[at], index)).collect();
        prop_assert_eq!(loaded, methods);
    }

    #[test]
    fn profiles(profile in writable().prop_flat_map(profile)) {
        let writer = ProfileWriter::new(&profile, profile.version.unwrap()).unwrap();
        prop_assert_eq!(writer.losses(), []);
        prop_assert_eq!(Profile::parse(&writer.to_vec()).unwrap(), profile);
    }

    #[test]
    fn version_010_through_015(original in profile(Version::V010)) {
        let mut completed = original.clone();
        completed.dex_files.iter_mut().for_each(|entry| entry.type_count = Some(60_000));
        let writer = ProfileWriter::new(&completed, Version::V015).unwrap();
        let back = rewrite(&Profile::parse(&writer.to_vec()).unwrap(), Version::V010);
        prop_assert_eq!(back == original, writer.losses().is_empty());
        for (back, original) in back.dex_files.iter().zip(&original.dex_files) {
            prop_assert_eq!((&back.methods, &back.classes), (&original.methods, &original.classes));
        }
    }

    #[test]
    fn names(methods in methods()) {
        let data = dex::build(&methods);
        let file = Dex::parse(&data).unwrap();
        for name in methods.iter().map(dex::name) {
            let index = file.find_method(&name).unwrap().unwrap();
            prop_assert_eq!(file.method_name(index).unwrap(), name);
        }
    }

    #[test]
    fn listings(methods in methods()) {
        let set = dex_set("a.jar", dex::build(&methods));
        let mut lines: Vec<_> =
            methods.iter().flat_map(|m| [format!("HP{}", dex::name(m)), m.0.clone()]).collect();
        let listing = lines.join("\n");
        let (profile, _) = text::resolve_profile(listing.as_bytes(), &set, Version::V015).unwrap();
        lines.sort_by_key(|line| line.encode_utf16().collect::<Vec<_>>());
        lines.dedup();
        let reread = rewrite(&profile, Version::V015);
        prop_assert_eq!(text::list_profile(&reread, &set).unwrap(), lines);
    }
}
