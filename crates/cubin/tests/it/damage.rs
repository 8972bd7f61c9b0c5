//! Cut cubins, false sizes, and false magics.

use cubin::{Cubin, ErrorKind};
use offkit_testdata::{assert_every_cut_is_truncated, files, learned_len, patched, read};

/// Where `cuda13-lineinfo.cubin` has its section table.
const TABLE: usize = 0x2a00;

#[test]
fn every_cubin_is_measured_from_a_prefix() {
    let samples: Vec<_> =
        files("cuda").iter().map(read).filter(|data| Cubin::sniff(data)).collect();
    assert!(samples.len() >= 8);
    for data in samples {
        assert_eq!(learned_len(&data, Cubin::total_len), data.len());
        assert_every_cut_is_truncated(&data, |cut| Cubin::parse(cut).map(drop));
    }
}

#[test]
fn a_search_reports_a_cut_cubin() {
    let data = read("cuda/cuda13-sm90a.cubin");
    let found: Vec<_> = cubin::find(&data[..5000]).collect();
    assert!(matches!(found[..], [Err(error)] if error.kind() == ErrorKind::Truncated), "{found:?}");
}

#[test]
fn extended_numbering_is_followed_but_not_trusted() {
    let data = read("cuda/cuda13-lineinfo.cubin");
    let extended = patched(&patched(&data, 60, [0, 0, 0xff, 0xff]), TABLE + 32, [27]);
    let extended = patched(&extended, TABLE + 40, [1]);
    let kernels = |data| Cubin::parse(data).unwrap().kernels().unwrap();
    assert_eq!(kernels(&extended), kernels(&data));

    for field in [TABLE + 32, TABLE + 64 + 24, TABLE + 64 + 32] {
        let error =
            Cubin::parse(&patched(&extended, field, (1_u64 << 60).to_le_bytes())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Truncated);
    }
}

#[test]
fn unknown_attributes_are_skipped_and_unknown_relocations_refused() {
    // The first attribute of `.nv.info.saxpy`, and the type of the first relocation of `.debug_line`.
    let data = read("cuda/cuda13-lineinfo.cubin");
    let changed = patched(&patched(&data, 0x1e08 + 1, [0xee]), 0x1eb0 + 8, [99]);
    let cubin = Cubin::parse(&changed).unwrap();
    assert_eq!(cubin.kernels(), Cubin::parse(&data).unwrap().kernels());
    let message = cubin.relocate().unwrap_err().to_string();
    assert_eq!(message, "unsupported relocation type 99 at offset 0x1eb0");
}

#[test]
fn magics_alone_are_not_found() {
    let magics = b"?\x50\xed\x55\xba\x01\x00\x10\x00\x7fELF\x28\xb5\x2f\xfd".repeat(1000);
    assert_eq!(cubin::find_containers(&magics).count(), 0);
}
