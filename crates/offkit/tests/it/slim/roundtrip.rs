//! Whatever is slimmed for whichever GPUs, each GPU still loads the same bytes.

use nv_fatbin::{FatbinWriter, Kind, NewImage};
use offkit::slim::Settings;
use offkit::{Compression, Gpu, Image, Input, Options};
use offkit_testdata::{files, read, sha256};
use offload_bundle::{BundleWriter, EntryId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::slimmed;

const GPUS: [&str; 9] =
    ["sm_75", "sm_80", "sm_86", "sm_90", "sm_120", "gfx906", "gfx90a", "gfx90a:xnack+", "gfx1100"];

fn fatbin() -> impl Strategy<Value = Vec<u8>> {
    let compression = select(vec![Compression::None, Compression::Lz4, Compression::Zstd]);
    let entry = (
        select(vec![Kind::CUBIN, Kind::PTX, Kind(0x20)]),
        select(vec![70_u8, 75, 80, 86, 90]),
        compression,
    );
    vec(entry, 0..6).prop_map(|entries| {
        let payload = |(index, &(kind, sm, _)): (usize, &(Kind, u8, _))| {
            let mut cubin = read("cuda/cuda121-sm80.cubin");
            // The low byte of the flags, and padding that tells equal targets apart.
            (cubin[48], cubin[15]) = (sm, index as u8);
            let ptx = format!(".version 7.0\n.target sm_{sm}\n.entry k{index}()\n");
            if kind == Kind::CUBIN { cubin } else { ptx.into_bytes() }
        };
        let payloads: Vec<_> = entries.iter().enumerate().map(payload).collect();
        let mut writer = FatbinWriter::new();
        for (&(kind, sm, compression), payload) in entries.iter().zip(&payloads) {
            writer
                .push(
                    &NewImage::new(kind, format!("sm_{sm}").parse().unwrap()),
                    payload,
                    compression,
                )
                .unwrap();
        }
        writer.to_vec().unwrap()
    })
}

fn bundle() -> impl Strategy<Value = Vec<u8>> {
    let targets = vec!["gfx906", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1100", "gfx11-generic"];
    (subsequence(targets, 1..5).prop_shuffle(), select(vec![1, 8, 100, 4096]), 0..=3_u16).prop_map(
        |(targets, alignment, version)| {
            let ids: Vec<_> =
                targets.iter().map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
            let payloads: Vec<_> = ids
                .iter()
                .map(|id| [&read("offload/co-v4-gfx90a.co"), id.as_bytes()].concat())
                .collect();
            let mut writer = BundleWriter::new().with_alignment(alignment);
            writer.push(EntryId::new(b"host-x86_64-unknown-linux-gnu-"), &[]);
            ids.iter()
                .zip(&payloads)
                .for_each(|(id, payload)| writer.push(EntryId::new(id.as_bytes()), payload));
            let plain = writer.to_vec().unwrap();
            let compressor = compressed_bundle::CompressedBundleWriter::new().with_version(version);
            if version == 0 { plain } else { compressor.to_vec(&plain).unwrap() }
        },
    )
}

fn file() -> impl Strategy<Value = Vec<u8>> {
    let mut samples = [files("cuda"), files("offload")].concat();
    samples.retain(|path| {
        path.extension()
            .is_some_and(|end| ["so", "dll", "a", "o", "obj"].iter().any(|known| end == *known))
    });
    let run = vec(prop_oneof![fatbin(), bundle()], 1..4).prop_map(|modules| modules.concat());
    prop_oneof![run, select(samples).prop_map(read)]
}

/// The hashes of what `gpu` would load, module by module.
fn loaded(data: &[u8], gpu: Gpu) -> Vec<(usize, Option<String>)> {
    let report =
        offkit::visit(&[Input::bytes("file", data)], &Options::default(), |image, bytes| {
            (image.clone(), bytes.map(sha256))
        });
    assert!(report.problems.is_empty(), "{:?}", report.problems);
    let mut chosen = Vec::new();
    for module in
        report.items.chunk_by(|(a, _), (b, _)| (&a.origin, a.module) == (&b.origin, b.module))
    {
        let images: Vec<Image> = module.iter().map(|(image, _)| image.clone()).collect();
        chosen.extend(
            offkit::select(&images, gpu)
                .into_iter()
                .map(|at| (images[at].module, module[at].1.clone())),
        );
    }
    chosen
}

proptest! {
    #[test]
    fn the_kept_gpus_load_what_they_did(file in file(), gpus in subsequence(GPUS.to_vec(), 1..4), flags: [bool; 3]) {
        let gpus = Gpu::parse_list(&gpus.join(",")).unwrap();
        let settings = Settings::new(gpus.clone()).with_compact(flags[0]).with_compress(flags[1]).with_keep_ptx(flags[2]);
        let (output, _) = slimmed(&file, &settings);
        prop_assert!(output.len() <= file.len());
        for gpu in gpus {
            prop_assert_eq!(loaded(&output, gpu), loaded(&file, gpu));
        }
    }
}
