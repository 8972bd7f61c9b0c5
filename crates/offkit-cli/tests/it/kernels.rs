//! `offkit kernels`, against cuobjdump and llvm-readelf.

use offkit_testdata::{json, path};
use serde_json::json;

use crate::run::{column, offkit};

#[test]
fn amd_kernels_agree_with_llvm_readelf() {
    let fields = [
        ("name", ".name"),
        ("registers", ".vgpr_count"),
        ("scalar_registers", ".sgpr_count"),
        ("shared", ".group_segment_fixed_size"),
        ("stack", ".private_segment_fixed_size"),
        ("spills", ".vgpr_spill_count"),
        ("max_threads", ".max_flat_workgroup_size"),
    ];
    for (name, expected) in json("offload/kernels.json").as_object().unwrap() {
        let report = offkit!("kernels", path("offload").join(name), "--json").exits(0).json();
        for (ours, theirs) in fields {
            assert_eq!(
                column(&report["kernels"], ours),
                column(expected, theirs),
                "{ours} in {name}"
            );
        }
    }
}

#[test]
fn a_cubin_agrees_with_cuobjdump() {
    let report = offkit!("kernels", path("cuda/cuda13-sm90a.cubin"), "--name", "^tiled", "--json")
        .exits(0)
        .json();
    let fields = ["demangled", "registers", "stack", "shared", "spills"]
        .map(|field| column(&report["kernels"], field).concat());
    assert_eq!(fields, ["tiled(char, Box, float*)", "32", "64", "1536", "0"]);
    let params =
        json!([{"offset": 0, "size": 1}, {"offset": 8, "size": 24}, {"offset": 32, "size": 8}]);
    assert_eq!(report["kernels"][0]["params"], params);
    let old = offkit!("kernels", path("cuda/cuda121-sm80.cubin"), "--json").json();
    assert_eq!(column(&old["kernels"], "spills"), ["null", "null"]);
}

#[test]
fn sorting_filtering_and_csv() {
    let run = offkit!(
        "kernels",
        path("cuda/libmulti.so"),
        "--arch",
        "80",
        "--sort",
        "Registers",
        "--top",
        "2",
        "--csv"
    )
    .exits(0);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[0].starts_with("file,member,module,arch,name,demangled,code_size,registers,"));
    assert!(
        lines[1].contains(",sm_80,_Z5tiledc3BoxPf,\"tiled(char, Box, float*)\",")
            && lines[1].ends_with(",0:1 8:24 32:8")
    );
    offkit!("kernels", path("cuda/k.ptx"), "--name", "(").exits(2);
}

#[test]
fn ptx_gives_names_when_asked_for() {
    let report =
        offkit!("kernels", path("cuda/zstd.fatbin"), "--kind", "ptx", "--sort", "name", "--json")
            .json();
    assert_eq!(column(&report["kernels"], "name"), ["saxpy", "_Z5tiledc3BoxPf"]);
    assert_eq!(column(&report["kernels"], "registers"), ["null", "null"]);
}
