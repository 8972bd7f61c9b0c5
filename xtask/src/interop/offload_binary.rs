//! `offload-binary` and LLVM's packagers open each other's files.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use offload_binary::{ImageKind, OffloadBinaryWriter, OffloadKind};

use crate::{peers, workspace};

/// The triple and architecture of each image.
const TARGETS: [(&str, &str); 3] = [
    ("amdgcn-amd-amdhsa", "gfx90a:xnack+"),
    ("amdgcn-amd-amdhsa", "gfx1100"),
    ("nvptx64-nvidia-cuda", "sm_90"),
];

pub(super) fn run() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    let images = [1, 4096, 70_001].map(|len| super::payload(&mut random, len));
    for (tool, version) in [("llvm-offload-binary", 22), ("clang-offload-packager", 19)] {
        let folder = tempfile::tempdir()?;
        they_read_ours(peers::llvm(tool, version)?, folder.path(), &images).context(tool)?;
        we_read_theirs(peers::llvm(tool, version)?, folder.path(), &images).context(tool)?;
        println!("offload-binary: {} images pass both ways with {tool} {version}", images.len());
    }
    Ok(())
}

fn they_read_ours(mut tool: Command, folder: &Path, images: &[Vec<u8>]) -> Result<()> {
    let mut ours = Vec::new();
    for (index, ((triple, arch), image)) in TARGETS.iter().zip(images).enumerate() {
        OffloadBinaryWriter::new(ImageKind::OBJECT, OffloadKind::OPENMP, image)
            .with_string(b"triple", triple.as_bytes())
            .with_string(b"arch", arch.as_bytes())
            .write_to(&mut ours)?;
        tool.arg(format!("--image=file=copy{index},triple={triple},arch={arch},kind=openmp"));
    }
    fs::write(folder.join("ours"), ours)?;
    workspace::output(tool.arg("ours").current_dir(folder))?;
    for (index, image) in images.iter().enumerate() {
        let copy = fs::read(folder.join(format!("copy{index}"))).context("an image was missed")?;
        ensure!(copy == *image, "it extracts other bytes for image {index}");
    }
    Ok(())
}

fn we_read_theirs(mut tool: Command, folder: &Path, images: &[Vec<u8>]) -> Result<()> {
    let mut expected = Vec::new();
    for (index, ((triple, arch), image)) in TARGETS.iter().zip(images).enumerate() {
        fs::write(folder.join(format!("{index}.o")), image)?;
        tool.arg(format!("--image=file={index}.o,triple={triple},arch={arch},kind=openmp"));
        let strings = [Some(triple.as_bytes()), Some(arch.as_bytes())];
        expected.push((ImageKind::OBJECT, OffloadKind::OPENMP, strings, &image[..]));
    }
    workspace::output(tool.args(["-o", "theirs"]).current_dir(folder))?;

    let (theirs, mut found) = (fs::read(folder.join("theirs"))?, Vec::new());
    for binary in offload_binary::find(&theirs) {
        for entry in binary?.value.entries() {
            let entry = entry?;
            let strings = [entry.get(b"triple"), entry.get(b"arch")];
            found.push((entry.image_kind(), entry.offload_kind(), strings, entry.payload()));
        }
    }
    ensure!(found == expected, "we read other images than it was given");
    Ok(())
}
