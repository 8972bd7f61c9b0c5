//! Every sample reads as its `expected.json` says.

use std::path::Path;

use art_profile::{
    BootProfile, Contents, Dex, DexProfile, InlineCache, Limits, MethodFlags, Profile, ProfileFile,
    text,
};
use serde_json::{Map, Value, json};

use crate::support::{demo, dex_set, made, profile};

/// Fields that describe a sample and not its contents.
const NOTES: [&str; 7] =
    ["format", "size", "oracle", "made_from", "text_dump", "jars", "art_accepts"];

#[test]
fn made_profiles() {
    assert_eq!(check_profiles(&offkit_testdata::path("art"), "made/demo"), 8);
}

/// Checks the profiles whose names start with `prefix`, and returns how many there are.
pub fn check_profiles(root: &Path, prefix: &str) -> usize {
    let all = offkit_testdata::json(root.join("expected.json"));
    let mut checked = 0;
    for (name, expected) in
        all.as_object().unwrap().iter().filter(|(name, _)| name.starts_with(prefix))
    {
        let data = offkit_testdata::read(root.join(name));
        let found = match expected["format"].as_str().unwrap() {
            "bprof" => describe_boot(&data),
            "pro" | "prm" => describe(&Profile::parse(&data).unwrap()),
            _ => continue,
        };
        assert_eq!(BootProfile::sniff(&data), expected["format"] == "bprof", "{name}");
        assert_eq!(Profile::sniff(&data), expected["format"] != "bprof", "{name}");
        assert_agrees(&found, expected, name);
        checked += 1;
    }
    checked
}

/// Each expected field must be found; a long list is expected as its count, start and sum.
pub fn assert_agrees(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Array(list), Value::Object(_)) => {
            let sum: u64 = list.iter().map(|index| index.as_u64().unwrap()).sum();
            let summary =
                json!({ "count": list.len(), "first": list[..list.len().min(5)], "sum": sum });
            assert_eq!(&summary, expected, "{place}");
        }
        (Value::Object(_), Value::Object(fields)) if !place.ends_with("inline_caches") => {
            for (field, value) in
                fields.iter().filter(|(field, _)| !NOTES.contains(&field.as_str()))
            {
                assert_agrees(&found[field], value, &format!("{place}: {field}"));
            }
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found
                .iter()
                .zip(expected)
                .for_each(|(found, expected)| assert_agrees(found, expected, place));
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

fn strings<'a>(list: impl IntoIterator<Item = &'a [u8]>) -> Vec<&'a str> {
    list.into_iter().map(|bytes| str::from_utf8(bytes).unwrap()).collect()
}

pub fn describe_boot(data: &[u8]) -> Value {
    let profile = BootProfile::parse(data).unwrap();
    let pairs: Vec<_> = profile.methods().map(|method| [method.slot, method.index]).collect();
    let in_slot = |slot| pairs.iter().filter(|pair| pair[0] as usize == slot).count();
    json!({
        "locations": strings(profile.locations()),
        "method_count": profile.methods().len(),
        "methods_per_location": (0..profile.locations().len()).map(in_slot).collect::<Vec<_>>(),
        "pairs": pairs,
        "first_pairs": pairs[..pairs.len().min(6)],
        "last_pair": pairs.last(),
        "method_index_sum": pairs.iter().map(|pair| u64::from(pair[1])).sum::<u64>(),
        "names": text::list_boot_profile(&profile, &demo()).map(Result::unwrap).collect::<Vec<_>>(),
    })
}

fn describe(profile: &Profile) -> Value {
    json!({
        "version": profile.version.unwrap().digits(),
        "dex": profile.dex_files.iter().enumerate().map(describe_entry).collect::<Vec<_>>(),
        "extra_descriptors": strings(profile.extra_descriptors.iter().map(Vec::as_slice)),
        "extra_descriptor_count": profile.extra_descriptors.len(),
    })
}

fn describe_entry((position, entry): (usize, &DexProfile)) -> Value {
    let with = |flag| entry.methods_with(flag).collect::<Vec<_>>();
    let boot_flags =
        (3..16).map(|bit| (format!("{:#06x}", 1 << bit), json!(with(MethodFlags(1 << bit)))));
    let mut caches = json!({});
    for (site, cache) in &entry.inline_caches {
        caches[site.method.to_string()][site.dex_pc.to_string()] = match cache {
            InlineCache::Types(types) if entry.type_count.is_some() => {
                types.iter().map(|t| t.index).collect()
            }
            InlineCache::Types(types) => types.iter().map(|t| [t.dex, t.index]).collect(),
            InlineCache::Megamorphic => json!("megamorphic"),
            _ => json!("missing_types"),
        };
    }
    json!({
        "profile_index": position,
        "key": str::from_utf8(&entry.key).unwrap(),
        "checksum": entry.checksum.map(|checksum| format!("{checksum:08x}")),
        "num_method_ids": entry.method_count,
        "num_type_ids": entry.type_count,
        "methods": with(MethodFlags::NONE),
        "hot": with(MethodFlags::HOT),
        "startup": with(MethodFlags::STARTUP),
        "post_startup": with(MethodFlags::POST_STARTUP),
        "boot_flags": boot_flags.collect::<Map<_, _>>(),
        "classes": entry.classes,
        "class_defs": entry.class_defs,
        "methods_with_inline_caches": caches.as_object().unwrap().len(),
        "inline_cache_sites": entry.inline_caches.len(),
        "inline_caches": caches,
    })
}

#[test]
fn made_dex_files() {
    let all = offkit_testdata::json("art/expected.json");
    let names = |name: &dyn Fn(u32) -> Option<String>| (0..).map_while(name).collect::<Vec<_>>();
    for name in ["demo.jar", "container-041.jar"] {
        let set = dex_set(&format!("/system/framework/{name}"), made(name));
        let entries = ["classes.dex", "classes2.dex", "classes3.dex"];
        let files = set.iter().zip(entries).map(|(file, entry)| {
            let (dex, checksum) = (file.dex(), format!("{:08x}", file.checksum()));
            json!({
                "entry": entry,
                "version": format!("{:03}", dex.version()),
                "location": str::from_utf8(file.location()).unwrap(),
                "location_checksum": checksum,
                "zip_crc32": checksum,
                "header_adler32": format!("{:08x}", dex.adler32()),
                "num_type_ids": dex.type_count(),
                "methods": names(&|index| file.method_name(index).unwrap()),
                "types": names(&|index| file.type_name(index).unwrap()),
                "class_defs": names(&|index| file.class_def_name(index).unwrap()),
            })
        });
        assert_agrees(&files.collect(), &all[format!("made/{name}")]["dex"], name);
    }
    let bare = made("demo-classes.dex");
    let checksum = dex_set("demo-classes.dex", bare.clone()).iter().next().unwrap().checksum();
    assert_eq!(format!("{checksum:08x}"), all["made/demo-classes.dex"]["profile_checksum"]);
    assert_eq!(
        Dex::parse(&bare).unwrap().method_name(7).unwrap(),
        all["made/demo.jar"]["dex"][0]["methods"][7]
    );
}

#[test]
fn made_dm_file() {
    let data = made("demo.dm");
    let file = ProfileFile::parse(&data, Limits::default()).unwrap();
    assert!(
        matches!(file.contents, Contents::Compilation(found) if found == profile("demo-015.prof"))
    );
}
