//! Cut fatbins, false sizes, and kinds that are not known yet.

use nv_fatbin::{Compression, Decoder, ErrorKind, Fatbin, FatbinWriter, Kind, NewImage};
use offkit_testdata::{patched, read};

use crate::images;

/// Where the first entry starts.
const ENTRY: usize = 16;

#[test]
fn huge_counts_and_sizes_are_errors() {
    let (zstd, group) = (read("cuda/zstd.fatbin"), read("cuda/concat.fatbin"));
    let table = ENTRY + usize::from(group[ENTRY + 0x14]);
    let huge = &(1_u64 << 60).to_le_bytes()[..];
    for (data, field, value, kind) in [
        (&zstd, 8, huge, ErrorKind::Truncated),
        (&zstd, ENTRY + 0x04, &[0; 4], ErrorKind::Malformed),
        (&zstd, ENTRY + 0x08, huge, ErrorKind::Truncated),
        (&zstd, ENTRY + 0x10, &[0xff; 4], ErrorKind::Truncated),
        (&zstd, ENTRY + 0x38, huge, ErrorKind::LimitExceeded),
        (&group, table, &[0xff; 4], ErrorKind::Truncated),
        (&group, table, &[1], ErrorKind::Malformed),
        (&group, table + 8 + 0x04, &[0xff; 4], ErrorKind::Malformed),
        (&group, table + 8 + 0x08, huge, ErrorKind::Malformed),
    ] {
        let error = images(&patched(data, field, value)).unwrap_err();
        assert_eq!(error.kind(), kind, "the field at {field:#x}: {error}");
    }
}

#[test]
fn a_false_decoded_size_fails_without_being_allocated() {
    for name in ["lz4", "zstd"] {
        for (size, cause) in [(8_u64 << 30, "but is 6880"), (100, "past its declared size")] {
            let data =
                patched(&read(format!("cuda/{name}.fatbin")), ENTRY + 0x38, size.to_le_bytes());
            let entry = Fatbin::parse(&data).unwrap().entries().next().unwrap().unwrap();
            let mut buffer = Vec::new();
            let error = entry.decode(&mut Decoder::default(), &mut buffer).unwrap_err();
            assert!(error.to_string().contains(cause), "{name}: {error}");
            assert!(buffer.capacity() <= 1 << 20);
        }
    }
}

#[test]
fn a_cut_fatbin_keeps_its_whole_entries() {
    let data = read("cuda/plain.fatbin");
    let entries = Fatbin::parse_partial(&data[..data.len() - 1]).unwrap().entries();
    assert_eq!(entries.map(|entry| entry.is_ok()).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn an_unknown_kind_is_reported_and_stepped_over() {
    let data = patched(&read("cuda/plain.fatbin"), ENTRY, [0x20]);
    let kinds: Vec<_> = images(&data).unwrap().iter().map(|(image, _)| image.kind()).collect();
    assert_eq!(kinds, [Kind(0x20), Kind::CUBIN, Kind::PTX]);
}

#[test]
fn a_refusal_leaves_the_writer_as_it_was() {
    let mut writer = FatbinWriter::new();
    for (kind, compression) in [(Kind::GROUP, Compression::Zstd), (Kind::PTX, Compression::Zlib)] {
        let image = NewImage::new(kind, "sm_90".parse().unwrap());
        let error = writer.push(&image, b"code", compression).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
    }
    assert_eq!(writer.to_vec().unwrap(), [Fatbin::MAGIC, [0; 8]].concat());
}
