//! What is written reads back.

use std::collections::HashMap;

use amd_kernel_cache::{
    Entry, EntryWriter, FindingKind, Format, Generation, Index, Inputs, Key, StoreOptions,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn format() -> impl Strategy<Value = Format> {
    select(Format::all().collect::<Vec<_>>())
}

/// Mostly zeros and small numbers, which a reader in the wrong layout takes for lengths.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![3 => Just(0), 1 => 0..8u8, 1 => any::<u8>()], 0..40)
}

proptest! {
    #[test]
    fn entries(
        format in format(),
        (options, mut sources, binary) in (bytes(), vec(bytes(), 0..5), bytes()),
        bitness in prop_oneof![Just(0), any::<u32>()],
    ) {
        if format.layout().generation == Generation::V0 {
            sources.resize(1, Vec::new());
        }
        let sources: Vec<_> = sources.iter().map(Vec::as_slice).collect();
        let inputs = Inputs::new(&options, &sources).with_bitness(bitness);
        let writer = EntryWriter::new(format.layout(), inputs, &binary).unwrap();
        let mut file = Vec::new();
        writer.write_to(&mut file).unwrap();
        prop_assert_eq!((writer.size(), &writer.to_vec()), (file.len() as u64, &file));

        let entry = Entry::parse_as(&file, format.layout()).unwrap();
        prop_assert_eq!((entry.options(), entry.binary()), (&options[..], &binary[..]));
        prop_assert_eq!(&entry.sources().collect::<Vec<_>>(), &sources);
        prop_assert_eq!(entry.compare(&inputs), Ok(()));
        prop_assert!(Entry::parse(&file).is_ok());
        prop_assert!(FindingKind::of_entry(&file, format.key(&inputs)).is_none());
    }

    #[test]
    fn indexes(format in format(), version: u32, size: u32) {
        let index = Index::new(format.layout(), version).with_size_counter(size.into());
        let parsed = Index::parse(&index.to_vec()).unwrap();
        prop_assert_eq!((parsed.compiler_version(), parsed.size_counter()), (version, size.into()));
    }

    #[test]
    fn keys(key in any::<u32>().prop_map(Key)) {
        prop_assert_eq!(key.path().as_str().replace('/', ""), key.to_string());
        prop_assert_eq!(Key::from_path(key.path().as_str()), Some(key));
    }
}

/// The store is slow to set up, so every case goes on from the state that the last one left.
#[test]
fn a_store_gives_the_last_binary_or_none_and_keeps_to_its_limit() {
    let scratch = tempfile::tempdir().unwrap();
    let options = StoreOptions::new(1).with_size_limit(1000).with_sync(false);
    let store = options.open(scratch.path()).unwrap();
    let model = std::cell::RefCell::new(HashMap::new());
    proptest!(|(stored in 0..24u8, binary in bytes(), wanted in 0..24u8)| {
        store.put(&Inputs::new(b"", &[&[stored]]), &binary).unwrap();
        model.borrow_mut().insert(stored, binary);
        for source in [stored, wanted] {
            match store.get(&Inputs::new(b"", &[&[source]])).unwrap().into_result() {
                Ok(hit) => prop_assert_eq!(hit.binary(), &model.borrow()[&source]),
                Err(_) => prop_assert_ne!(source, stored),
            }
        }
        if wanted == 0 {
            let size = store.folder().usage().unwrap().size;
            prop_assert_eq!(store.folder().index().unwrap().size_counter(), size);
            prop_assert!(size <= 1000);
        }
    });
}
