//! Kernels, beside what `cuobjdump -res-usage` prints and what the sources declare.

use cubin::{Cubin, Decoder, Kernel};
use offkit_testdata::read;

fn kernels(name: &str) -> Vec<Kernel<'static>> {
    Cubin::parse(read(format!("{name}.cubin")).leak()).unwrap().kernels().unwrap()
}

fn kernel(file: &str, name: &str) -> Kernel<'static> {
    kernels(file).into_iter().find(|kernel| kernel.name == name.as_bytes()).expect(name)
}

fn params(kernel: &Kernel<'_>) -> Vec<(u32, u32)> {
    kernel.params.iter().map(|param| (param.offset, param.size)).collect()
}

#[test]
fn every_toolkit_gives_cuobjdumps_figures() {
    for (name, registers, stack, shared, spills) in [
        ("cuda121-sm80", 27, 0, 512, None),
        ("cuda129-sm90a", 25, 0, 1536, None),
        ("cuda129-sm100a", 25, 0, 1536, None),
        ("cuda13-lineinfo", 32, 64, 512, Some(0)),
        ("cuda13-sm90a", 32, 64, 1536, Some(0)),
        ("cuda13-sm90-rel", 32, 0, 512, Some(0)),
        ("cuda13-sm120", 36, 64, 1536, Some(0)),
    ] {
        let file = format!("cuda/{name}");
        let (tiled, saxpy) = (kernel(&file, "_Z5tiledc3BoxPf"), kernel(&file, "saxpy"));
        assert_eq!(kernels(&file).len(), 2, "{name}");
        let figures = |kernel: &Kernel<'_>| {
            (kernel.registers, kernel.stack, kernel.shared, kernel.spills, kernel.launch_bounds)
        };
        assert_eq!(
            figures(&tiled),
            (registers, Some(stack), shared, spills, Some([128, 1, 1])),
            "{name}"
        );
        assert_eq!(figures(&saxpy), (10, Some(0), 0, spills, None), "{name}");
        assert_eq!(params(&tiled), [(0, 1), (8, 24), (32, 8)], "{name}");
        assert_eq!(params(&saxpy), [(0, 4), (4, 4), (8, 8), (16, 8)], "{name}");
    }
    assert_eq!(kernel("cuda/cuda13-lineinfo", "saxpy").code_size, 384);
}

#[test]
fn wide_parameters_recursion_and_clusters() {
    let kernel = |name| kernel("cuda/cuda13-params", name);
    assert_eq!(params(&kernel("_Z4widei3BigPc")), [(0, 4), (4, 20_000), (20_008, 8)]);
    assert_eq!((kernel("_Z3recPi").stack, kernel("_Z3recPi").registers), (None, 24));
    assert_eq!((kernel("_Z2clPi").cluster, kernel("_Z3texyPf").cluster), (Some([2, 1, 1]), None));
}

#[test]
fn spills_count_their_instructions_and_a_local_array_is_none() {
    let (busy, array) = (kernel("spills/spills", "busy"), kernel("spills/spills", "array"));
    assert_eq!((busy.spills, busy.stack), (Some(64), Some(72)));
    assert_eq!((array.spills, array.stack), (Some(0), Some(16)));
}

#[test]
fn a_cubin_may_have_no_kernel() {
    let (library, mut buffer) = (read("cuda/libmulti.so"), Vec::new());
    let answers = cubin::find(&library)
        .map(|found| found?.value.decode(&mut Decoder::default(), &mut buffer)?.has_kernels());
    assert_eq!(answers.collect::<Vec<_>>(), [true, true, true, true, false].map(Ok));
}
