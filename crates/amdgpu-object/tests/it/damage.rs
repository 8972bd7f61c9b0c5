//! Cut code objects and crafted metadata.

use amdgpu_object::{CodeObject, ErrorKind, Metadata, Result};
use offkit_testdata::{assert_every_cut_is_truncated, learned_len, patched, read};

/// The kernels' names after `note` is written over the start of a sample's metadata.
fn names_with(note: &[u8]) -> Result<Vec<Vec<u8>>> {
    let data = read("offload/co-v4-gfx90a.co");
    let [Metadata::MessagePack(map)] = CodeObject::parse(&data)?.metadata()?[..] else { panic!() };
    let data = patched(&data, map.as_ptr().addr() - data.as_ptr().addr(), note);
    Ok(CodeObject::parse(&data)?.kernels()?.iter().map(|kernel| kernel.name.to_vec()).collect())
}

#[test]
fn a_code_object_is_measured_from_a_prefix() {
    for name in ["co-v2-gfx906.co", "co-v6-gfx11-generic.co"] {
        let data = read(format!("offload/{name}"));
        assert_eq!(learned_len(&data, CodeObject::total_len), data.len());
        assert_every_cut_is_truncated(&data, |cut| CodeObject::parse(cut).map(drop));
        let found = amdgpu_object::find(&data[..3000]).next().unwrap();
        assert_eq!(found.unwrap_err().kind(), ErrorKind::Truncated);
    }
}

/// The count would be read from behind the end that the program headers give.
#[test]
fn an_extended_section_count_of_zero_is_malformed() {
    let data = patched(&read("offload/co-v4-gfx90a.co"), 60, [0, 0]);
    assert_eq!(CodeObject::parse(&data).unwrap_err().kind(), ErrorKind::Malformed);
}

#[test]
fn unknown_keys_are_skipped_however_deep_they_nest() {
    let kernels = b"\xaeamdhsa.kernels\x91\x81\xa5.name\xa1k";
    let note = [&b"\x82\xa3new"[..], &[0x91; 400], b"\xc0", kernels].concat();
    assert_eq!(names_with(&note), Ok(vec![b"k".to_vec()]));
}

#[test]
fn huge_counts_are_errors() {
    let kernels = &b"\x81\xaeamdhsa.kernels"[..];
    for rest in [&b"\xdd\xff\xff\xff\xff"[..], b"\x91\x81\xa5.args\xdd\xff\xff\xff\xff"] {
        let error = names_with(&[kernels, rest, b"\xc0"].concat()).unwrap_err();
        assert!(error.to_string().starts_with("expected a MessagePack map"), "{error}");
    }
}

#[test]
fn other_elf_files_are_another_format() {
    let error = CodeObject::parse(&read("cuda/cuda13-sm90a.cubin")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongFormat);
}
