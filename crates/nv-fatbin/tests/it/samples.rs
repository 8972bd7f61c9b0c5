//! Files that nvcc wrote.

use nv_fatbin::{
    Compression, Decoder, ErrorKind, Fatbin, FatbinWriter, Flags, Kind, NewImage, Wrapper,
};
use offkit_testdata::{files, learned_len, read};

use crate::{images, is_same_payload};

fn sample(name: &str) -> Vec<u8> {
    read(format!("cuda/{name}.fatbin"))
}

#[test]
fn copying_the_entries_gives_the_same_bytes() {
    let samples: Vec<_> =
        files("cuda").iter().map(read).filter(|data| Fatbin::sniff(data)).collect();
    assert!(samples.len() >= 9);
    for data in samples {
        let mut writer = FatbinWriter::new();
        Fatbin::parse(&data)
            .unwrap()
            .entries()
            .for_each(|entry| writer.push_entry(&entry.unwrap()));
        assert!(writer.to_vec().unwrap() == data);
        assert_eq!(learned_len(&data, Fatbin::total_len), data.len());
    }
}

#[test]
fn decompressing_gives_the_bytes_that_nvcc_writes_without_compression() {
    for name in ["lz4", "zstd"] {
        let (data, mut writer) = (sample(name), FatbinWriter::new());
        for (image, payload) in images(&data).unwrap() {
            writer.push_image(&image, &payload, Compression::None).unwrap();
        }
        assert!(writer.to_vec().unwrap() == sample("plain"), "{name}");
    }
}

#[test]
fn new_images_are_laid_out_as_nvcc_lays_them_out() {
    let data = sample("plain");
    let (images, mut writer) = (images(&data).unwrap(), FatbinWriter::new());
    for (image, payload) in &images {
        let new = NewImage::new(image.kind(), image.target().unwrap())
            .with_version(image.version())
            .with_flags(image.flags())
            .with_options(image.options().unwrap_or_default());
        writer.push(&new, payload, Compression::None).unwrap();
    }
    assert!(writer.to_vec().unwrap() == data);
}

#[test]
fn the_members_of_groups_can_be_taken_out() {
    let (data, mut writer) = (sample("concat"), FatbinWriter::new());
    let kinds = Fatbin::parse(&data).unwrap().entries().map(|entry| entry.unwrap().kind());
    assert!(kinds.eq([Kind::GROUP; 3]));
    let members = images(&data).unwrap();
    for (image, payload) in &members {
        writer.push_image(image, payload, Compression::Lz4).unwrap();
    }

    let written = writer.to_vec().unwrap();
    assert_eq!(Fatbin::parse(&written).unwrap().entries().count(), 6);
    for ((ours, payload), (theirs, original)) in images(&written).unwrap().iter().zip(&members) {
        assert_eq!((ours.target(), ours.options()), (theirs.target(), theirs.options()));
        assert!(is_same_payload(payload, original));
    }
}

#[test]
fn a_debug_build_names_its_source_and_options() {
    let data = sample("debug");
    let (ptx, _) = images(&data).unwrap()[0];
    assert!(ptx.flags().contains(Flags::DEBUG | Flags::HOST_LINUX));
    assert_eq!(
        (ptx.identifier(), ptx.version().to_string()),
        (Some(&b"fill.cu"[..]), "9.5".into())
    );
    assert!(str::from_utf8(ptx.options().unwrap()).unwrap().contains("-maxrregcount=32"));
}

#[test]
fn an_obfuscated_entry_is_listed_but_neither_decoded_nor_encoded() {
    let data = sample("lto");
    let entry = Fatbin::parse(&data).unwrap().entries().next().unwrap().unwrap();
    assert_eq!((entry.kind(), entry.is_opaque()), (Kind::LTO_IR, true));
    let error = entry.decode(&mut Decoder::default(), &mut Vec::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let image = entry.images().next().unwrap().unwrap();
    assert!(FatbinWriter::new().push_image(&image, b"", Compression::None).is_err());
}

#[test]
fn wrappers_tell_modules_from_the_result_of_a_device_link() {
    let library = read("cuda/librdc.so");
    let records =
        (0..library.len()).step_by(8).filter_map(|at| Wrapper::parse(&library[at..]).ok());
    let mut versions = Vec::new();
    for wrapper in records {
        // GNU ld fills the pointers, and gives the fatbins addresses equal to their offsets.
        Fatbin::parse(&library[wrapper.address as usize..]).unwrap();
        versions.push(wrapper.version);
    }
    assert_eq!(versions, [1, 1, 2]);
}
