//! Cubins in bare zstd frames.

use cubin::{Compression, Decoder, Stored};
use offkit_core::codec::zstd::Encoder;
use offkit_testdata::read;

fn frame(bytes: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    Encoder::new(bytes.len() as u64, 1, false).unwrap().push(bytes, true, &mut frame).unwrap();
    frame
}

#[test]
fn only_frames_that_hold_a_cubin_are_found() {
    let cubin = read("cuda/cuda129-sm100a.cubin");
    let others = [&b"data"[..], &frame(&read("cuda/k.ptx")), &frame(&read("cuda/rdc.o"))].concat();
    let data = [&others[..], &frame(&cubin), b"more data"].concat();

    let found = cubin::find(&data).collect::<Result<Vec<_>, _>>().unwrap();
    let [found] = found[..] else { panic!("{found:?}") };
    let Stored::Frame(stored) = found.value else { panic!("{found:?}") };
    assert_eq!((found.offset, stored.as_bytes()), (others.len() as u64, &frame(&cubin)[..]));
    assert_eq!(
        (stored.target().to_string(), stored.size()),
        ("sm_100a".into(), cubin.len() as u64)
    );
    assert_eq!(found.value.compression(), Compression::Zstd);
    assert_eq!(stored.decode(&mut Decoder::default(), &mut Vec::new()).unwrap().as_bytes(), cubin);
}
