//! NVIDIA fatbins and their wrappers.

use nv_fatbin::{Compression, Entry, Fatbin, FatbinWriter, Image, Kind, Wrapper};

use crate::common::{MAX_ENTRIES, decoder, grown_len, show, sound};

/// Reads `data` as a fatbin, copies its entries, and encodes each image anew.
pub fn run(data: &[u8]) {
    show((Wrapper::parse(data), Fatbin::total_len(data)));
    let Some(fatbin) = sound(Fatbin::parse_partial(data)) else { return };
    assert!(Fatbin::sniff(data));
    fatbin.entries().filter_map(sound).take(MAX_ENTRIES).for_each(|entry| visit(&entry, data));

    let entries = fatbin.entries().collect::<Result<Vec<_>, _>>();
    if let (Ok(whole), Ok(entries)) = (Fatbin::parse(data), entries) {
        assert_eq!(grown_len(whole.as_bytes(), Fatbin::total_len), whole.as_bytes().len());
        let mut writer = FatbinWriter::new();
        entries.iter().for_each(|entry| writer.push_entry(entry));
        assert_eq!(writer.to_vec().unwrap(), whole.as_bytes());
    }
}

fn visit(entry: &Entry<'_>, fatbin: &[u8]) {
    assert!(fatbin[entry.offset() as usize..].starts_with(entry.as_bytes()));
    assert!(fatbin[entry.stored_offset() as usize..].starts_with(entry.stored()));
    let mut buffer = Vec::new();
    let decoded = sound(entry.decode(&mut decoder(), &mut buffer));
    assert!(decoded.is_none_or(|bytes| bytes.len() as u64 == entry.size() && !entry.is_opaque()));

    for image in entry.images().filter_map(sound).take(MAX_ENTRIES) {
        show((description(&image), image.flags(), image.size()));
        if let Some(payload) = decoded.and_then(|decoded| sound(image.payload(decoded))) {
            rewrite(&image, &payload[..payload.len().min(2048)]);
        }
    }
}

/// The length of `payload` picks the codec.
fn rewrite(image: &Image<'_>, payload: &[u8]) {
    let compression = [Compression::None, Compression::Zstd, Compression::Lz4][payload.len() % 3];
    let mut writer = FatbinWriter::new();
    if writer.push_image(image, payload, compression).is_err() {
        return;
    }
    let written = writer.to_vec().unwrap();
    assert_eq!(writer.size(), written.len() as u64);

    let entry = Fatbin::parse(&written).unwrap().entries().next().unwrap().unwrap();
    let copy = entry.images().next().unwrap().unwrap();
    assert_eq!((entry.compression(), description(&copy)), (compression, description(image)));
    let mut buffer = Vec::new();
    let reread = copy.payload(entry.decode(&mut decoder(), &mut buffer).unwrap()).unwrap();
    let padding = reread.strip_prefix(payload).unwrap();
    assert!([0; 7].starts_with(padding) && (padding.is_empty() || image.kind() != Kind::PTX));
}

/// What a rewrite has to keep. Strings are compared by length, as they may overlap the sizes.
fn description(image: &Image<'_>) -> impl PartialEq + std::fmt::Debug + use<> {
    show(image.options().map(<[u8]>::len));
    (image.kind(), image.target(), image.version(), image.identifier().map(<[u8]>::len))
}
