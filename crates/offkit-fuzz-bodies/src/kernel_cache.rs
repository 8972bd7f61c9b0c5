//! The input as a kernel cache entry, as an index and as the path of an entry.

use amd_kernel_cache::{
    Entry, EntryWriter, FindingKind, Format, Generation, Index, Inputs, Key, Layout, WordSize,
};

/// Exercises one input.
pub fn run(data: &[u8]) {
    let readings: Vec<_> =
        Layout::ALL.iter().flat_map(|&layout| Entry::parse_as(data, layout)).collect();
    match Entry::parse(data) {
        Ok(entry) => assert!(Entry::sniff(data) && entry.layout() == readings[0].layout()),
        Err(error) => assert!(readings.is_empty() && error.offset() <= data.len() as u64),
    }
    readings.iter().for_each(|entry| rewrite(entry, data));

    if let Ok(index) = Index::parse(data) {
        assert_eq!(index.to_vec().len(), data.len());
        assert_eq!(Index::parse(&index.to_vec()), Ok(index));
    }
    if let Ok(path) = str::from_utf8(data)
        && let Some(key) = Key::from_path(path)
    {
        assert!(path.replace('\\', "/").ends_with(key.path().as_str()));
    }
}

fn rewrite(entry: &Entry<'_>, data: &[u8]) {
    let sources: Vec<_> = entry.sources().collect();
    assert_eq!(sources.len(), entry.sources().len());
    let inputs = Inputs::new(entry.options(), &sources).with_bitness(entry.bitness().unwrap_or(0));
    assert_eq!(entry.compare(&inputs), Ok(()));

    let mut expected = data.to_vec();
    if entry.layout() == Layout::new(Generation::V0, WordSize::Eight) {
        expected[4..8].fill(0);
    }
    let writer = EntryWriter::new(entry.layout(), inputs, entry.binary()).unwrap();
    assert_eq!((writer.size(), writer.to_vec()), (data.len() as u64, expected));

    for format in Format::all().filter(|format| format.layout() == entry.layout()) {
        let key = format.key(&inputs);
        assert!(entry.hashes_for(key).any(|hash| hash == format.hash()));
        assert!(FindingKind::of_entry(data, key).is_none());
    }
}
